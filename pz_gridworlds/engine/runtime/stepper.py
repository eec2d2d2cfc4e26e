"""A batch's step on the processor: one compiled call for each thread."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from ..core.stages import Chain, Link
from .plan import Plan
from .simulation import Simulation
from .threads import in_parallel

Call = Callable[[], int]


class Stepper:
    """Its calls work on the arrays of `plan`, and give how many worlds are done.

    It holds for one set of options and modes. Each call is compiled when it is first needed.
    """

    def __init__(
        self,
        sim: Simulation,
        plan: Plan,
        autoreset: bool,
        with_state: bool,
        ask_policies: Callable[[], None] | None = None,
    ) -> None:
        """`ask_policies` has those that run in Python write their actions."""
        self._sim, self._plan, self._with_state = sim, plan, with_state
        self._autoreset, self._ask_policies = autoreset, ask_policies

    def run(self) -> int:
        """One step."""
        if not self._ask_policies:
            return self.step()
        self.check()
        self._ask_policies()
        return self._play()

    def run_in_halves(self, before_restarts: Callable[[], None]) -> None:
        """One step, with a pause once the worlds have played."""
        if self._ask_policies:
            self._ask_policies()
        play, restart = self._halves
        play()
        before_restarts()
        restart()

    @cached_property
    def step(self) -> Call:
        """A wrong action raises before anything has changed."""
        if self._sim.num_threads == 1:
            return self._whole.over(0, self._sim.num_worlds)
        check, play = self.check, self._play
        return lambda: (check(), play())[1]

    @property
    def chain(self) -> Chain | None:
        """If a single one does all that `run` does."""
        return None if self._ask_policies or self._sim.num_threads > 1 else self._whole

    @cached_property
    def _whole(self) -> Chain:
        return self._sim.chain(self._plan.arrays, self._links, self._plan.taking(writes=False))

    @cached_property
    def check(self) -> Call:
        chain = self._sim.chain(self._plan.arrays, self._plan.taking(writes=False))
        return chain.over(0, self._sim.num_worlds)

    @cached_property
    def observe(self) -> Call:
        return self._call(self._plan.observing(self._with_state))

    @cached_property
    def _play(self) -> Call:
        return self._call(self._links)

    @cached_property
    def _halves(self) -> tuple[Call, Call]:
        return self._call(self._plan.playing(self._with_state)), self._call(self._observing)

    @property
    def _links(self) -> list[Link]:
        return [*self._plan.playing(self._with_state), *self._observing]

    @property
    def _observing(self) -> list[Link]:
        return self._plan.observing(self._with_state, restart=self._autoreset)

    def _call(self, links: Sequence[Link]) -> Call:
        chain, shares = self._sim.chain(self._plan.arrays, links), self._sim.shares
        if len(shares) == 1:
            return chain.over(0, self._sim.num_worlds)
        return lambda: sum(in_parallel(_run_share, len(shares), chain, shares))


def _run_share(thread: int, chain: Chain, shares: list[range]) -> int:
    return chain.run(shares[thread].start, shares[thread].stop, thread)
