"""A stage is one kernel's pass over a batch of worlds, and a chain is several in one call.

The kernel is `work(w, job, part, array)`. Its `job` is a record of whatever else it needs, and
`array` is the caller's, whole. A world may have several parts, such as its agents' views.
"""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .compiler import Loop, bind, call_loop
from .diagnosis import RulesError
from .fields import Byte, Constant, Record, Shared, Wide
from .kernels import kernel
from .machine_code import error_at
from .mistakes import ActionError, Source
from .primitives import address_of, forget_suspects, span_opener, thread_index
from .spans import Span
from .storage import Table

Work = Callable[[Any, Any, int, Any], None]
Addresses: TypeAlias = "ctypes.Array[ctypes.c_int64]"
NO_ARRAY, DONE = 0, 1  # a chain's first arrays: none at all, and which worlds are done
_LINK_WORDS = 4
_BLOCK_BYTES = 2**15  # which whoever keeps one small array keeps alive


class Job(Record):
    """What a stage works with. Each of the processor's threads has its own."""

    worlds: Shared[Span[Byte]]
    world_size: Constant[Wide]
    parts: Constant[Wide]  # of each world
    array_length: Constant[Wide]


class Stage:
    """`setup` fills the job's fields, as for a `Table`. A world's row of the array has `shape`.

    `unchecked` and `suspects` are as for `bind`. With checks, `audit(w)` ends each world's work.
    """

    def __init__(
        self,
        worlds: Table,
        work: Work,
        job: type[Job] = Job,
        setup: Mapping[str, Any] | None = None,
        *,
        parts: int = 1,
        shape: tuple[int, ...] = (0,),
        dtype: DTypeLike = np.uint8,
        threads: int = 1,
        compiled: bool = True,
        on_device: bool = False,
        unchecked: bool = False,
        suspects: tuple[Source, ...] = (),
        audit: Callable[[Any], None] | None = None,
    ) -> None:
        self.worlds = worlds
        self.shape, self.dtype, self.parts = (len(worlds.rows), *shape), np.dtype(dtype), parts
        usual = {
            "worlds": worlds.rows.view(np.uint8),
            "world_size": worlds.layout.size,
            "parts": parts,
            "array_length": np.prod(self.shape),
        }
        self.jobs = Table(job, threads, {**(setup or {}), **usual}, np.arange(threads))
        self.loop = bind(
            thread_by_thread if on_device else world_by_world,
            {"open_job": job, "open_world": worlds.layout.cls},
            compiled=compiled,
            unchecked=unchecked,
            suspects=suspects,
            if_checked={"audit": audit or _no_audit},
            audit=_no_audit,
            work=work,
            open_array=span_opener(np.ctypeslib.as_ctypes_type(self.dtype)),  # type: ignore[arg-type]
        )
        self._jobs, self._all = self.jobs.addresses.tolist(), range(len(worlds.rows))

    def run(
        self,
        array: NDArray[Any] | None = None,
        mask: NDArray[np.bool_] | None = None,
        worlds: range | None = None,
        thread: int = 0,
    ) -> None:
        """On the worlds of `mask` among `worlds`. The array has a row for each of `worlds`."""
        worlds = self._all if worlds is None else worlds
        start = 0 if array is None else data_address(array) - worlds.start * array.strides[0]
        chosen = 0 if mask is None else data_address(mask)
        refuse_broken(self.worlds)
        try:
            self.loop(self._jobs[thread], start, chosen, worlds.start, worlds.stop)
        except Exception as error:
            note_error(self.worlds, error)
            raise

    def read(self) -> NDArray[Any]:
        """A new array, as this stage fills it."""
        self.run(array := np.empty(self.shape, self.dtype))
        return array


def note_error(worlds: Table, error: BaseException) -> None:
    """A stage that fails leaves its work half done, and stages without checks must not see that."""
    if not isinstance(error, ActionError | RulesError):
        worlds.is_broken = True


def refuse_broken(worlds: Table) -> None:
    if worlds.is_broken:
        raise RuntimeError("An error in the game has cut its episodes short. Call reset() first")


@kernel
def _no_audit(w: Any) -> None:
    pass


open_job: Callable[[int], Job]
open_world: Callable[[int], Any]
open_array: Callable[[int, int], Span[Any]]
open_flags = span_opener(ctypes.c_bool)
work: Work
audit: Callable[[Any], None]


def world_by_world(job_address: int, array: int, mask: int, first: int, last: int) -> None:
    job = open_job(job_address)
    items, is_chosen = open_array(array, job.array_length), open_flags(mask, last)
    for index in range(first, last):
        if mask == 0 or is_chosen[index]:
            w = open_world(address_of(job.worlds) + index * job.world_size)
            for part in range(job.parts):
                work(w, job, part, items)
            audit(w)
            forget_suspects()


def thread_by_thread(job_address: int, array: int, mask: int, threads: int, worlds: int) -> None:
    """A GPU's thread takes one part of one world, and more if there are too few threads."""
    job = open_job(job_address)
    items, is_chosen = open_array(array, job.array_length), open_flags(mask, worlds)
    place = thread_index()
    while place < worlds * job.parts:  # a range would first divide, to find its length
        index = place // job.parts
        if mask == 0 or is_chosen[index]:
            w = open_world(address_of(job.worlds) + index * job.world_size)
            work(w, job, place - index * job.parts, items)
            audit(w)
            forget_suspects()
        place += threads


class Link(NamedTuple):
    """A stage in a chain, with the numbers of its array and of any mask among the chain's."""

    stage: Stage
    array: int = NO_ARRAY
    mask: int = NO_ARRAY


def blank_addresses(count: int) -> Addresses:
    return (ctypes.c_int64 * count)()


class Chain:
    """Stages that are compiled apart, and run in one call.

    Before `run`, put each array's address into `arrays`. The `checks` come first for all
    worlds, so that an error in one changes nothing. The `links` then take `stretch` worlds at
    a time, which are still in the processor's cache from one stage to the next.
    """

    def __init__(
        self, arrays: Addresses, links: Sequence[Link], checks: Sequence[Link], stretch: int
    ) -> None:
        self.arrays, self._links = arrays, [*checks, *links]
        self._worlds = links[0].stage.worlds
        self._sources = [each for link in self._links for each in link.stage.loop.sources]
        self._loop = _chain_loop(type(links[0].stage.loop) is not Loop)
        head = [ctypes.addressof(self.arrays), len(self.arrays), stretch, len(checks), len(links)]
        self._plans = [
            np.array(head + [word for link in self._links for word in _words(link, thread)])
            for thread in range(len(links[0].stage.jobs.rows))
        ]
        self._addresses = list(map(data_address, self._plans))

    def run(self, first: int, last: int, thread: int = 0) -> int:
        """Gives how many of these worlds are done, if the array DONE is there."""
        try:
            if (done := self._loop.entry(self._addresses[thread], first, last)) < 0:
                raise self._error_at(-done)
        except Exception as error:
            note_error(self._worlds, error)
            raise
        return done

    def over(self, first: int, last: int) -> Callable[[], int]:
        """`run` for these worlds, as a quicker call. It refuses worlds that are broken."""
        entry, worlds = self._loop.entry_with(self._addresses[0], first, last), self._worlds

        def run() -> int:
            if worlds.is_broken:
                refuse_broken(worlds)
            try:
                if (done := entry()) < 0:
                    raise self._error_at(-done)
            except Exception as error:
                note_error(worlds, error)
                raise
            return done

        return run

    def as_call(self, first: int, last: int) -> tuple[int, int, int, int] | None:
        """The loop and arguments with which other machine code can `run` it, if it is compiled."""
        refuse_broken(self._worlds)
        is_compiled = type(self._loop) is not Loop
        return (self._loop.address, self._addresses[0], first, last) if is_compiled else None

    def fail(self, result: int) -> NoReturn:
        """For the negative result of such a call."""
        note_error(self._worlds, error := self._error_at(-result))
        raise error

    def _error_at(self, address: int) -> BaseException:
        return error_at(address, self._sources)


def _words(link: Link, thread: int) -> tuple[int, ...]:
    return link.stage.loop.address, int(link.stage.jobs.addresses[thread]), link.array, link.mask


@cache
def _chain_loop(compiled: bool) -> Loop:
    return bind(_run_chain, compiled=compiled)


open_words = span_opener(ctypes.c_int64)


def _run_chain(plan: int, first: int, last: int) -> int:
    head = open_words(plan, 5)
    arrays = open_words(head[0], head[1])
    stretch, checks, count = head[2], head[3], head[3] + head[4]
    words = open_words(plan + 8 * len(head), _LINK_WORDS * count)
    start, link = first, 0
    while start < last:
        at, stop = _LINK_WORDS * link, last if link < checks else min(start + stretch, last)
        array, mask = arrays[words[at + 2]], arrays[words[at + 3]]
        failure = call_loop(words[at], words[at + 1], array, mask, start, stop)
        if failure < 0:
            return failure
        link += 1
        if link == count:
            start, link = stop, checks
    done, is_done = 0, open_flags(arrays[DONE], last)
    for index in range(first, last if arrays[DONE] else 0):
        done += is_done[index]
    return done


def data_address(array: NDArray[Any]) -> int:
    """`array.ctypes.data`, in a third of the time. It must be writable and contiguous."""
    return ctypes.addressof(_no_bytes(array))  # type: ignore[arg-type]


def blank_arrays(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Iterator[tuple[int, Any]]:
    """New arrays without end, each after its address. Small ones are made several at a time."""
    size = math.prod(shape) * dtype.itemsize
    count = min(max(_BLOCK_BYTES // max(size, 1), 1), 16)

    def block() -> Iterator[tuple[int, Any]]:
        arrays = np.empty((count, *shape), dtype)
        return zip(itertools.count(data_address(arrays), size), arrays, strict=False)

    return itertools.chain.from_iterable(iter(block, None))


_no_bytes = (ctypes.c_char * 0).from_buffer
