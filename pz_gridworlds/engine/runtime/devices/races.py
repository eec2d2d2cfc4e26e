"""Finding what would go wrong on a GPU, where a kernel's threads run at once.

Two threads race if both use a byte and one of them writes it. Running them in another order
seldom shows that, so every byte has a note of who has read it and who has written it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from ...core.compiler import bind
from ...core.diagnosis import RaceError
from ...core.fields import Constant, Record, Shared, Wide
from ...core.kernels import kernel
from ...core.spans import Span
from ...core.storage import Table
from ..device import Region

LOAD, STORE = 0, 1
_RACE, _MISALIGNED = 1, 2


class Ledger(Record):
    """A thread is known by `first` plus its number, so that earlier launches' notes are void."""

    first: Constant[Wide]
    starts: Shared[Span[Wide]]  # of the regions, in order
    offsets: Shared[Span[Wide]]  # where each region's notes begin, and where the last one's end
    writers: Shared[Span[Wide]]
    readers: Shared[Span[Wide]]  # negative for a byte that several have read
    fault: Wide
    region: Wide
    offset: Wide


class RaceCheck:
    def __init__(self) -> None:
        self._loop = bind(_note, {"open_ledger": Ledger})
        self._notes, self._first = np.zeros((2, 0), np.int64), 1

    @contextmanager
    def watching(self, memory: Iterable[Region], threads: int) -> Iterator[tuple[int, int]]:
        """Around one launch. Gives the addresses of `_note` and of its ledger."""
        regions = sorted(memory, key=lambda region: region.address)
        offsets = np.cumsum([0, *(region.size for region in regions)])
        if offsets[-1] > self._notes.shape[1]:
            self._notes = np.zeros((2, offsets[-1]), np.int64)
        setup = {"first": self._first, "starts": [r.address for r in regions], "offsets": offsets}
        table = Table(Ledger, 1, setup | {"writers": self._notes[0], "readers": self._notes[1]})
        self._first += threads
        yield self._loop.address, int(table.addresses[0])
        if (ledger := table[0]).fault:
            place = regions[ledger.region].name_of(ledger.offset)
            if ledger.fault == _MISALIGNED:
                raise RaceError(f"A thread uses {place} at an address that a GPU would refuse")
            raise RaceError(
                f"Two threads of a GPU would race for {place}: one writes it while the other "
                "uses it. All agents are observed at once, so a sensor may write only its own "
                "output and the world's Scratch spans."
            )


open_ledger: Callable[[int], Ledger]


def _note(at: int, thread: int, address: int, size: int, kind: int, alignment: int) -> None:
    ledger = open_ledger(at)
    region = _region_of(ledger, address)
    offset, start = address - ledger.starts[region], ledger.offsets[region]
    room = ledger.offsets[region + 1] - start - offset
    if ledger.fault or offset < 0 or room <= 0:  # outside them all lie only stacks and constants
        return
    ledger.region, ledger.offset = region, offset
    if address % alignment:
        ledger.fault = _MISALIGNED
    for byte in range(min(size, room)):
        if not ledger.fault and _races(ledger, start + offset + byte, ledger.first + thread, kind):
            ledger.fault, ledger.offset = _RACE, offset + byte


@kernel
def _region_of(ledger: Ledger, address: int) -> int:
    low, high = 0, len(ledger.starts)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if ledger.starts[middle] <= address else (low, middle)
    return low


@kernel
def _races(ledger: Ledger, byte: int, thread: int, kind: int) -> bool:
    writer, reader = ledger.writers[byte], ledger.readers[byte]
    others_read = abs(reader) >= ledger.first and reader != thread
    if kind == STORE:
        ledger.writers[byte] = thread
    else:
        ledger.readers[byte] = -thread if others_read else thread
    return (writer >= ledger.first and writer != thread) or (kind == STORE and others_read)
