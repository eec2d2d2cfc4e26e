"""The stages of a step in their order, and the arrays that they read and write."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core.stages import DONE, Link, Stage, blank_addresses
from .simulation import REPORT, Simulation

T = TypeVar("T")


class Output(NamedTuple):
    """A sensor's stages, or the state's, and the shape, type and numbers of its two arrays."""

    stages: list[Stage]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    now: int
    final: int  # in which the worlds that are done have their last reading


class Plan:
    """The same on every device. `arrays` holds the address of each array, by its number."""

    def __init__(self, sim: Simulation) -> None:
        self._sim, numbers = sim, count(REPORT + 1)
        self.actions = [next(numbers) for _ in sim.roster.groups]
        self.sensors = [
            _output(reader.stages, next(numbers), next(numbers))
            for observer in sim.observers
            for reader in observer.readers
        ]
        self._state_arrays = next(numbers), next(numbers)
        self.arrays = blank_addresses(next(numbers))

    def outputs(self, with_state: bool) -> list[Output]:
        """The sensors', and then the state's."""
        if not with_state:
            return self.sensors
        return [*self.sensors, _output([self._sim.state_stage], *self._state_arrays)]

    def by_role(self, values: Sequence[T]) -> list[list[T]]:
        """From a value for each sensor."""
        remaining = iter(values)
        return [list(islice(remaining, len(each.readers))) for each in self._sim.observers]

    def taking(self, *, writes: bool = True) -> list[Link]:
        groups = zip(self._sim.roster.groups, self.actions, strict=True)
        return [Link(self._sim.taking(group, writes=writes), array) for group, array in groups]

    def playing(self, with_state: bool) -> list[Link]:
        """From the actions to the last readings of the worlds that end."""
        outputs = self.outputs(with_state)
        endings = (Link(stage, each.final, DONE) for each in outputs for stage in each.stages)
        return [*self.taking(), *self._sim.playing_links, *endings]

    def observing(self, with_state: bool, *, restart: bool = False) -> list[Link]:
        restarts = [Link(self._sim.restarting, mask=DONE)] if restart else []
        outputs = self.outputs(with_state)
        return [*restarts, *(Link(stage, each.now) for each in outputs for stage in each.stages)]


def _output(stages: list[Stage], now: int, final: int) -> Output:
    return Output(stages, stages[-1].shape, stages[-1].dtype, now, final)
