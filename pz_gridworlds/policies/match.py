"""Policies seated in a batch of worlds: what evaluation, `run` and `play` all step."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import checks
from ..engine.game import Game, Scene
from ..engine.roster import Group, Roster
from ..engine.sensors.observer import select
from ..engine.simulation import Simulation
from .policy import Actor, Bot, Policy, PolicyError


class Match:
    """`policies` has one for each seat, save that the option `bots` keeps its seats.

    Worlds do not restart: one that has finished stands still until the next `reset`.
    """

    def __init__(
        self,
        game: Game,
        options: Any,
        policies: Sequence[Policy],
        num_worlds: int = 1,
        seed: int | None = None,
    ) -> None:
        names = Roster(game, options).names
        seated = dict(zip(names, policies, strict=True))
        seated |= {agent: Bot(bot) for agent, bot in (options.bots or {}).items()}
        bots = {agent: policy.name for agent, policy in seated.items() if isinstance(policy, Bot)}
        options = dataclasses.replace(options, bots=bots, fixed_roster=False)
        self.policies = seated
        self.sim = Simulation(game, options, num_worlds, play_out=True)
        self._seed = None if seed is None else checks.whole_number("seed", seed, 0, np.inf)
        rng = np.random.default_rng(seed)
        self._actors = {
            agent: seated[agent].actor(game, options, group, agent, rng)
            for group in self.sim.roster.groups
            for agent in group.agents
        }

    @property
    def players(self) -> dict[str, str]:
        """The name of each agent's policy."""
        return {agent: policy.name for agent, policy in self.policies.items()}

    def reset(self, scenes: Sequence[Scene] | None = None) -> None:
        """The first reset takes the seed, and later ones go on from there."""
        self.sim.reset(None if self.sim.started else self._seed, scenes=scenes, allow_ended=True)

    @property
    def done(self) -> NDArray[np.bool_]:
        return self.sim.worlds.rows["done"] | self.sim.agents["finished"].all(axis=1)  # type: ignore[no-any-return]

    def step(self) -> None:
        sim = self.sim
        for group, observer in zip(sim.roster.groups, sim.observers, strict=True):
            observations = observer.pack(observer.read(sim.addresses))
            playing = ~sim.ignored()[:, group.seats]
            dtype = float if group.actions.shape else int
            actions = np.zeros((*playing.shape, *group.actions.shape), dtype)
            for slot, agent in enumerate(group.agents):
                worlds = np.flatnonzero(playing[:, slot])
                if len(worlds):
                    seen = select(observations, (worlds, slot))
                    actions[worlds, slot] = self._ask(group, agent, seen, len(worlds))
            sim.write_actions(group, actions)
        sim.step(sim.addresses)

    def _ask(self, group: Group, agent: str, observations: Any, count: int) -> NDArray[Any]:
        who = f"The policy {self.policies[agent].name!r} in the seat of {agent}"
        actor: Actor = self._actors[agent]
        try:
            answer = actor(observations)
        except Exception as error:
            raise PolicyError(f"{who} raised {error!r}") from error
        try:
            actions, wanted = np.asarray(answer), (count, *group.actions.shape)
            if actions.shape != wanted:
                raise ValueError(
                    f"its {count} actions are shaped {actions.shape}, not {wanted}. "
                    "A function gets one observation at a time, unless it is marked with @batched."
                )
            nobody_is_ignored = np.zeros((count, 1), bool).copy
            return group.actions.check_many(actions[:, None], [agent], nobody_is_ignored)[:, 0]
        except (TypeError, ValueError, RuntimeError) as error:
            raise PolicyError(f"{who} gave a wrong action: {error}") from error
