"""Stepping a batch straight into fixed memory, for a caller that has checked that memory once."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.core.stages import DONE
from ..engine.runtime.plan import Plan
from ..engine.runtime.simulation import REPORT, simulation_of
from .batch import BatchEnv


class DirectSteps:
    """Each of `plan.outputs` has an array now and a final one, which are given by address."""

    def __init__(self, batch: BatchEnv) -> None:
        self._batch, self._sim = batch, simulation_of(batch)
        self.plan = Plan(self._sim)
        self.outputs = self.plan.outputs(batch.return_state)
        self.follow_options()

    def observe(self, now: Sequence[int]) -> None:
        self._point(now, [0] * len(now))
        self.plan.arrays[DONE] = 0
        self._stepper.observe()

    def step(
        self, actions: Sequence[int], report: int, now: Sequence[int], final: Sequence[int]
    ) -> None:
        sim, arrays = self._sim, self.plan.arrays
        if sim.options is not self._options:
            self.follow_options()
        for number, address in zip(self.plan.actions, actions, strict=True):
            arrays[number] = address
        arrays[REPORT], arrays[DONE] = report, report + sim.done_at
        self._point(now, final)
        self._stepper.run()

    def _point(self, now: Sequence[int], final: Sequence[int]) -> None:
        for output, *addresses in zip(self.outputs, now, final, strict=True):
            self.plan.arrays[output.now], self.plan.arrays[output.final] = addresses

    def follow_options(self) -> None:
        self._options, self._stepper = self._sim.options, self._batch._stepper_for(self.plan)
