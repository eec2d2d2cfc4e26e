"""Python policies in the seats of a simulation, each with its own sensors and memory."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.observations import select
from ..engine.runtime.simulation import Simulation
from ..engine.runtime.viewpoint import Viewpoint
from .memory import Memory
from .policy import Policy, PolicyError, Seat


class Players:
    """They draw from one generator, role by role and seat by seat."""

    def __init__(self, sim: Simulation, policies: Mapping[str, Policy]) -> None:
        self._sim, self._rng = sim, np.random.default_rng()
        roster = sim.roster
        seats = sorted(map(roster.seat_of, policies), key=lambda s: (roster.role_of[s], s))
        self._players = [
            _Player(sim, policies[roster.names[seat]], seat, self._rng) for seat in seats
        ]

    def seed(self, seed: int | None) -> None:
        self._rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state

    def act(self) -> None:
        """Write every player's next action into the worlds."""
        playing, starting = self._sim.playing(), self._sim.starting()
        for player in self._players:
            player.act(playing, starting)

    def snapshot(self) -> Any:
        return self._rng.bit_generator.state, [player.snapshot() for player in self._players]

    def restore(self, snapshot: Any) -> None:
        self._rng.bit_generator.state, own = snapshot
        for player, state in zip(self._players, own, strict=True):
            player.restore(state)


class _Player:
    """One seat. In each episode, one of its policy's candidates plays it."""

    def __init__(
        self, sim: Simulation, policy: Policy, index: int, rng: np.random.Generator
    ) -> None:
        self._sim, self._index, self._group, self._rng = (
            sim,
            index,
            sim.roster.group_of([index]),
            rng,
        )
        seat = Seat(sim.game, sim.options, self._group, rng)
        self._who = f"The policy {policy.name!r} in the seat of {seat.agent}"
        candidates = policy.candidates(seat)
        self._actors = [each.actor(seat) for each in candidates]
        self._views = [Viewpoint(sim, index, *each.sensors(seat)) for each in candidates]
        self._memories = [Memory(sim.num_worlds) for _ in candidates]
        self._drawn = np.zeros(sim.num_worlds, int)

    def act(self, playing: NDArray[np.bool_], starting: NDArray[np.bool_]) -> None:
        if len(self._actors) > 1:
            self._drawn[starting] = self._rng.integers(len(self._actors), size=starting.sum())
        shape = self._group.actions.shape
        actions = np.zeros((len(playing), 1, *shape), float if shape else int)
        for number, (view, memory) in enumerate(zip(self._views, self._memories, strict=True)):
            memory.renew(starting)
            observations = view.read()
            if len(worlds := np.flatnonzero(playing[:, self._index] & (self._drawn == number))):
                actions[worlds] = self._ask(number, worlds, select(observations, (worlds, 0)))
        self._sim.write_actions(self._group, actions)

    def snapshot(self) -> Any:
        return self._drawn, self._memories, [view.observer.state() for view in self._views]

    def restore(self, snapshot: Any) -> None:
        self._drawn, self._memories, stacks = snapshot
        for view, frames in zip(self._views, stacks, strict=True):
            for name, array in view.observer.state().items():
                array[...] = frames[name]

    def _ask(self, number: int, worlds: NDArray[np.intp], observations: Any) -> NDArray[Any]:
        """Checked actions, led by (worlds, 1)."""
        try:
            answer = self._memories[number].act(self._actors[number], worlds, observations)
        except Exception as error:
            raise PolicyError(f"{self._who} raised {error!r}") from error
        allowed, count = self._group.actions, len(worlds)
        try:
            actions = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
            if actions.shape != (wanted := (count, *allowed.shape)):
                raise ValueError(
                    f"its {count} actions are shaped {actions.shape}, not {wanted}. "
                    "A function gets one observation at a time, unless it is marked with @batched."
                )
            nobody_is_ignored = np.zeros((count, 1), bool).copy
            return allowed.check_many(actions[:, None], self._group.agents, nobody_is_ignored)
        except (TypeError, ValueError, RuntimeError) as error:
            raise PolicyError(f"{self._who} gave a wrong action: {error}") from error
