"""A batch as one flat row of agents: what vector environments of any library expect."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from numpy.typing import NDArray

from ..engine.definition.observations import Observation, each, select
from ..environments.protocols import Batch, WholeBatch, require_arrays, world_infos
from ..foundation import checks


class MergedRoles:
    """A batch with roles, as if it had none: arrays are (worlds, agents) in seat order."""

    def __init__(self, batch: WholeBatch) -> None:
        self._batch = batch
        self.agent_names = batch.possible_agents
        by_role = [agent for agents in batch.agent_names.values() for agent in agents]
        self._order = [by_role.index(agent) for agent in self.agent_names]
        self.single_observation_space = _common(batch.single_observation_space, "observation")
        self.single_action_space = _common(batch.single_action_space, "action")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._batch, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("max_cycles", "render_mode", "autoreset"):
            setattr(self._batch, name, value)
        else:
            super().__setattr__(name, value)

    @property
    def playing(self) -> Any:
        return self._merge(self._batch.playing)

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, infos = self._batch.reset(seed, options)
        return self._merge(observations), infos

    def step(self, actions: NDArray[Any]) -> tuple[Any, ...]:
        by_role = {
            role: actions[:, [self.agent_names.index(agent) for agent in agents]]
            for role, agents in self._batch.agent_names.items()
        }
        *arrays, infos = self._batch.step(by_role)
        merged = {
            k: v if k in world_infos(self._batch) else self._merge(v) for k, v in infos.items()
        }
        return *map(self._merge, arrays), merged

    def _merge(self, by_role: dict[str, Any]) -> Any:
        return each(lambda *parts: np.concatenate(parts, axis=1)[:, self._order], *by_role.values())


def without_roles(batch: Batch) -> Batch:
    if not hasattr(batch, "num_worlds"):
        raise TypeError(f"This takes a batch_env(), not a {type(batch).__name__}")
    has_roles = isinstance(batch.agent_names, dict)
    return cast(Batch, MergedRoles(cast(WholeBatch, batch))) if has_roles else batch


def _common(spaces: dict[str, Any], what: str) -> Any:
    (first_role, first), *others = spaces.items()
    for role, space in others:
        if space != first:
            raise ValueError(
                f"One shared policy needs one {what} space, but {first_role!r} has {first} and "
                f"{role!r} has {space}. Give the roles equal spaces, seat bots= in all but one "
                "role, or train a policy for each with `pz-gridworlds train`."
            )
    return first


class Step(NamedTuple):
    observations: Observation
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    infos: dict[str, NDArray[Any]]
    world_done: NDArray[np.bool_]  # for each slot
    final_observations: Observation  # a row for each slot whose world is done


class Slots:
    """Slot `world * agents + agent`.

    A slot can restart only with its world. So, as with `fixed_roster`, the flag of an
    agent that finishes early waits for the world's end.
    """

    def __init__(self, batch: Batch, *, autoreset: bool) -> None:
        require_arrays(batch, "A vector environment")
        self.batch: Any = without_roles(batch)
        if "state" in world_infos(batch):
            raise ValueError("A vector environment has no place for states: drop return_state")
        batch.autoreset = autoreset
        self.shape = (self.batch.num_worlds, len(self.batch.agent_names))
        self.count = self.shape[0] * self.shape[1]
        self._has_terminated = np.zeros(self.shape, bool)

    def reset(self, seed: int | None, options: Any = None) -> Observation:
        observations, _ = self.batch.reset(seed, options)
        mask = (options or {}).get("reset_mask")
        which = slice(None) if mask is None else mask
        self._has_terminated[which] = ~self.batch.playing[which]
        return each(_flat, observations)  # type: ignore[no-any-return]

    def frames(self) -> list[Any]:
        """For each slot, its world as `render_mode` shows it."""
        return [frame for frame in self.batch.render_worlds() for _ in range(self.shape[1])]

    def by_world(self, what: str, by_slot: Any) -> list[Any]:
        """Values that were given for each slot, but that only a whole world can take."""
        by_slot, agents = checks.sequence(what, by_slot, self.count), self.shape[1]
        for slot, value in enumerate(by_slot):
            first = by_slot[slot - slot % agents]
            if value is not first and not data_equivalence(value, first, exact=True):
                raise ValueError(f"{what} must choose all the agents of a world alike")
        return list(by_slot[::agents])

    def step(self, actions: Any) -> Step:
        actions = np.asarray(actions)
        wanted = (self.count, *self.batch.single_action_space.shape)
        if actions.shape != wanted:
            raise ValueError(f"The actions must be shaped {wanted}, not {actions.shape}")
        observations, rewards, terminated, truncated, infos = self.batch.step(
            actions.reshape(*self.shape, *wanted[1:])
        )
        done, final = infos.pop("world_done"), infos.pop("final_obs")
        ended_now = done[:, None] & (terminated | truncated).any(axis=1, keepdims=True)
        self._has_terminated |= terminated
        terminated = ended_now & self._has_terminated
        truncated = ended_now & ~self._has_terminated
        if done.any():
            self._has_terminated[done] = ~self.batch.playing[done]
        return Step(
            each(_flat, observations),
            rewards.ravel(),
            terminated.ravel(),
            truncated.ravel(),
            {name: values.ravel() for name, values in infos.items()},
            done.repeat(self.shape[1]),
            each(_flat, final),
        )


def last_observation(step: Step, slot: int, rows: NDArray[np.intp]) -> Observation:
    """What a slot saw before any restart. `rows` is `step.world_done.cumsum() - 1`."""
    if step.world_done[slot]:
        return select(step.final_observations, rows[slot])
    return select(step.observations, slot)


def _flat(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])
