"""A batch as the trainer sees it: rewards and flags shaped (worlds, agents), whatever the roles."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.game import Game
from ..engine.runtime.simulation import simulation_of
from ..environments.batch import BatchEnv
from ..environments.protocols import world_infos
from ..policies.specs import by_name

Arrays = dict[str, NDArray[Any]]
# From a step's rewards and infos, to the rewards to learn from.
RewardFunction = Callable[[NDArray[np.float32], Arrays], Any]


class Step(NamedTuple):
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    infos: Arrays
    last_seen: dict[str, Arrays]  # like `Worlds.obs`, with a row for each world that is done


class Worlds:
    """The agents are the batch's `possible_agents`. A slot is `world * agents + agent`."""

    def __init__(
        self, game: Game, options: Any, count: int, with_state: bool, reward: RewardFunction | None
    ) -> None:
        self.batch = BatchEnv(game, options, num_worlds=count, return_state=with_state)
        self._sim, self._reward = simulation_of(self.batch), reward
        self.agents, self.groups = self.batch.possible_agents, self._sim.roster.groups
        self.shape = count, len(self.agents)
        self.seats = np.array([self._sim.roster.seat_of(agent) for agent in self.agents])
        self.teams = np.array([self.batch.team_of(agent) for agent in self.agents])
        self.columns = {g.name: [self.agents.index(a) for a in g.agents] for g in self.groups}
        self._order = np.argsort(np.concatenate(list(self.columns.values())))

    def reset(self, seed: int, head_starts: NDArray[np.int64]) -> None:
        """Each world's first episode is shorter by its head start."""
        self._look(*self.batch.reset(seed), np.ones(self.shape[0], bool))
        self._sim.skip_ahead(head_starts)

    def step(self, actions: Arrays) -> Step:
        """`actions` are by role."""
        has_roles = self.batch.options.roles is not None
        observations, *results, infos = self.batch.step(actions if has_roles else actions["agent"])
        last_seen = self._by_role_and_sensor(infos.pop("final_obs"))
        if has_roles:
            by_world = world_infos(self.batch)
            infos = {k: v if k in by_world else self._merged(v) for k, v in infos.items()}
        rewards, terminated, truncated = map(self._merged, results)
        self._look(observations, infos, infos["world_done"])
        if self._reward:
            rewards = self._checked(self._reward(rewards, infos))
        return Step(rewards, terminated, truncated, infos, last_seen)

    def _look(self, observations: Any, infos: Arrays, starting: NDArray[np.bool_]) -> None:
        self.obs, self.state = self._by_role_and_sensor(observations), infos.get("state")
        self.playing, self.starting = self._merged(self.batch.playing), starting

    def _by_role_and_sensor(self, observations: Any) -> dict[str, Arrays]:
        by_role = observations if self.batch.options.roles else {"agent": observations}
        return {role: by_name(arrays) for role, arrays in by_role.items()}

    def _merged(self, values: Any) -> NDArray[Any]:
        if not isinstance(values, dict):
            return values  # type: ignore[no-any-return]
        return np.concatenate(list(values.values()), axis=1).take(self._order, axis=1)

    def _checked(self, rewards: Any) -> NDArray[np.float32]:
        array = np.asarray(rewards, np.float32)
        if array.shape != self.shape:
            raise ValueError(f"The reward function gave {array.shape}, not {self.shape}")
        return array
