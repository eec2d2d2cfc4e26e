"""Launching stages on a device, and raising their errors without waiting for it."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from ...core.compiler import CompiledLoop
from ...core.fields import Mark
from ...core.machine_code import error_from
from ...core.mistakes import blamed_on_site
from ...core.stages import Addresses, Link, Stage, note_error, refuse_broken
from ...core.storage import Table
from ...definition.roster import Group
from ..device import Device, Region
from .kernel_ir import (
    BLOCK,
    ERROR_BYTES,
    FATAL,
    HARMLESS,
    HAS_FAILED,
    SITE,
    SIZE,
    STATUS_WORDS,
    TAG,
    THREAD,
)
from .memory import DeviceMemory

PACE = 40  # steps. The host runs at most twice this far ahead of the device
_MOST_THREADS = 2**30

Start = Callable[[int, int], None]  # takes the addresses of an array and of a mask


class Launcher:
    """A kernel that fails says so in the host's memory, where every step looks."""

    def __init__(self, device: Device, memory: DeviceMemory, worlds: Table) -> None:
        self._device, self._memory, self._worlds = device, memory, worlds
        self.takers: dict[Stage, Group] = {}  # the stages that take actions, and whose
        self._lock = torch.zeros(1, dtype=torch.int32, device=device.torch_device)
        self._status = device.host_memory(8 * STATUS_WORDS + ERROR_BYTES)
        self._words = self._status.numpy().view(np.int64)
        self._starts: dict[Stage, Start] = {}  # a stage's place among them is its tag
        self._steps = 0

    def start_of(self, stage: Stage) -> Start:
        """Compiles a stage, and copies its job to the device, if that has not been done."""
        if stage not in self._starts:
            self._starts[stage] = self._prepare(stage, tag=len(self._starts))
        return self._starts[stage]

    def before_step(self) -> None:
        self._steps += 1
        if self._steps % PACE == 0:
            self._device.keep_pace()
        if self._words[HAS_FAILED]:
            self.synchronize()

    def synchronize(self) -> None:
        """Wait for all queued work, and raise its first error."""
        self._device.wait()
        if not self._words[HAS_FAILED]:
            return
        stage, thread = list(self._starts)[self._words[TAG]], int(self._words[THREAD])
        pickled = self._words[STATUS_WORDS:].tobytes()[: self._words[SIZE]]
        self._words[HAS_FAILED] = 0
        self._lock.zero_()
        try:
            error = error_from(pickled)
        except (pickle.UnpicklingError, EOFError):
            error = RuntimeError("The rules raised an error whose message is too long for a GPU")
        if group := self.takers.get(stage):  # each of its threads has one agent of one world
            world, slot = divmod(thread, len(group.seats))
            who = f"The action of {group.agents[slot]} in world {world}"
            error = ValueError(f"{who} must be {group.actions.rule}. It was taken for 0")
        else:
            blamed_on_site(error, int(self._words[SITE]), stage.loop.sources)
            note_error(self._worlds, error)
        error.add_note(f"This happened in an earlier call, on {self._device.name}.")
        raise error

    def _prepare(self, stage: Stage, tag: int) -> Start:
        assert isinstance(stage.loop, CompiledLoop)
        launch, worlds = self._device.load(stage.loop), len(self._worlds.rows)
        threads = min(worlds * stage.parts, _MOST_THREADS)
        for table in (self._worlds, stage.jobs):
            if stage.loop.names.intersection(table.layout.marked(Mark.SCRATCH)):
                threads = min(threads, self._memory.threads_of(table))
        job, blocks = self._memory.address_of(stage.jobs), math.ceil(threads / BLOCK)
        gravity = HARMLESS if stage in self.takers else FATAL
        rest = threads, worlds, self._lock.data_ptr(), self._status.data_ptr(), tag, gravity

        def regions(array: int) -> list[Region]:
            size = math.prod(stage.shape) * stage.dtype.itemsize
            return [*self._memory.regions(), Region(array, size, lambda _: "its output")]

        return lambda array, mask: launch(
            blocks, (job, array, mask, *rest), partial(regions, array)
        )


class Launches:
    """A device's `Chain`: one launch for each link."""

    def __init__(self, launcher: Launcher, arrays: Addresses, links: Sequence[Link]) -> None:
        self.arrays, self._worlds = arrays, links[0].stage.worlds
        self._links = [(launcher.start_of(stage), array, mask) for stage, array, mask in links]

    def run(self, *worlds: int) -> int:
        """On all worlds. How many are done is not known yet."""
        refuse_broken(self._worlds)
        for start, array, mask in self._links:
            start(self.arrays[array], self.arrays[mask])
        return 0

    def over(self, *worlds: int) -> Callable[[], int]:
        return self.run
