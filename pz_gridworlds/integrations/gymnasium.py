"""Gymnasium's two interfaces: a `VectorEnv` over a batch, and an `Env` for one agent or for all."""

from __future__ import annotations

from dataclasses import replace
from operator import attrgetter
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from .. import registry
from ..engine.definition.observations import select
from ..engine.definition.roster import Roster
from ..environments.parallel import GameEnv
from ..environments.protocols import Batch
from ..foundation import checks
from ..policies import PolicySpec
from .slots import Slots


def vector_env(
    batch: Batch, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP
) -> BatchVectorEnv:
    """Take over a `batch`, whose worlds then restart as Gymnasium's `autoreset_mode` says.

    Returns:
        A vector environment, in which number `world * agents + agent` is one agent.
    """
    return BatchVectorEnv(batch, AutoresetMode(autoreset_mode))


def _forwarded(path: str) -> Any:
    """A setting of the inner environment, which would be lost if it were set on the adapter."""
    inner, _, name = path.partition(".")
    return property(
        attrgetter(path), lambda self, value: setattr(getattr(self, inner), name, value)
    )


class BatchVectorEnv(VectorEnv[Any, Any, Any]):
    """The agents of a world end together: one that finishes early waits, with `alive` false."""

    def __init__(self, batch: Any, mode: AutoresetMode) -> None:
        self._mode, self._slots = mode, Slots(batch, autoreset=mode is AutoresetMode.SAME_STEP)
        self.batch, self.num_envs = self._slots.batch, self._slots.count
        self.metadata = {**batch.metadata, "autoreset_mode": mode}
        self.single_observation_space = self.batch.single_observation_space
        self.single_action_space = self.batch.single_action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.batch.num_worlds, bool)  # and not yet restarted

    render_mode = _forwarded("batch.render_mode")
    max_cycles = _forwarded("batch.max_cycles")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options["reset_mask"]` has an entry for each slot, and must cover whole worlds."""
        if isinstance(seed, list | tuple):
            raise TypeError("seed must be one number, from which each world takes its own stream")
        options, worlds = dict(options or {}), np.ones_like(self._ended)
        if "reset_mask" in options:
            worlds = options["reset_mask"] = self._whole_worlds(np.asarray(options["reset_mask"]))
        observations = self._slots.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._ended &= ~worlds
        return observations, {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        waiting = self._ended
        if self._mode is AutoresetMode.DISABLED and waiting.any():
            raise RuntimeError('Some worlds have ended: call reset(options={"reset_mask": ...})')
        step = self._slots.step(actions)
        observations, ended = step.observations, step.terminated | step.truncated
        stepped = ~waiting.repeat(self._slots.shape[1])
        infos = _masked(step.infos, stepped)
        if self._mode is not AutoresetMode.SAME_STEP:
            self._ended = ended.reshape(self._slots.shape)[:, 0].copy()
            if waiting.any():  # they stood still through this step
                observations = self._slots.reset(None, {"reset_mask": waiting})
        elif ended.any():
            finals = np.full(self.num_envs, None, object)
            for row, slot in enumerate(np.flatnonzero(ended)):
                finals[slot] = select(step.final_observations, row)
            last = {"final_obs": finals, "final_info": _masked(step.infos, ended)}
            infos = _masked(step.infos, ~ended) | _masked(last, ended)
        return observations, step.rewards, step.terminated, step.truncated, infos

    def render(self) -> Any:
        """A frame for each slot, which shows its world. `batch.render()` tiles the worlds."""
        return self.batch.render() if self.render_mode == "human" else tuple(self._slots.frames())

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "batch"):  # `__del__` calls this even if `__init__` has raised
            self.batch.close()

    def _whole_worlds(self, mask: NDArray[Any]) -> NDArray[np.bool_]:
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be {self.num_envs} bools, one for each slot")
        by_world = mask.reshape(self._slots.shape)
        if (by_world != by_world[:, :1]).any():
            raise ValueError("reset_mask must choose all the agents of a world, or none of them")
        return by_world[:, 0]


def _masked(values: dict[str, Any], mask: NDArray[np.bool_]) -> dict[str, Any]:
    return values | {f"_{name}": mask.copy() for name in values}


def make_env(game: str, agent: str | None = None, **keywords: Any) -> gymnasium.Env[Any, Any]:
    """What `gymnasium.make` calls."""
    if agent == "all":
        return AllAgentsEnv(game, **keywords)
    return SingleAgentEnv(game, agent, **keywords)


class _OverParallelEnv(gymnasium.Env[Any, Any]):
    parallel_env: GameEnv
    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 8}  # noqa: RUF012
    render_mode = _forwarded("parallel_env.render_mode")
    max_cycles = _forwarded("parallel_env.max_cycles")

    def render(self) -> Any:
        return self.parallel_env.render()

    def close(self) -> None:
        self.parallel_env.close()


class SingleAgentEnv(_OverParallelEnv):
    """One seat of a game, as a Gymnasium environment.

    Args:
        game: A game or its name.
        agent: The seat. By default, the first.
        opponent: The policy for the seats that `bots=` leaves open.
        render_mode: `human`, `rgb_array` or `ansi`.
        **options: The game's options.
    """

    def __init__(
        self,
        game: str,
        agent: str | None = None,
        opponent: PolicySpec | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        found = registry.find(game)
        chosen = found.make_options(**options)
        free = [name for group in Roster(found, chosen).groups for name in group.agents]
        self._agent = checks.one_of("free seat", agent or next(iter(free), None), free)
        bot = next(iter(found.all_bots)) if opponent is None else opponent
        bots = {name: bot for name in free if name != self._agent} | (chosen.bots or {})
        self.parallel_env = GameEnv(found, replace(chosen, bots=bots), render_mode)
        self.metadata = self.parallel_env.metadata
        self.observation_space = self.parallel_env.observation_space(self._agent)
        self.action_space = self.parallel_env.action_space(self._agent)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self.parallel_env.reset(seed, options)[0][self._agent], {}

    def step(self, action: Any) -> Any:
        return tuple(
            result[self._agent] for result in self.parallel_env.step({self._agent: action})
        )


class AllAgentsEnv(_OverParallelEnv):
    """All seats that no bot holds, with an entry and a reward for each, as EPyMARL expects.

    An agent that finishes early stays listed, and the episode ends for all at once.

    Args:
        game: A game or its name.
        render_mode: `human`, `rgb_array` or `ansi`.
        **options: The game's options.
    """

    def __init__(self, game: str, render_mode: str | None = None, **options: Any) -> None:
        if "opponent" in options:
            raise TypeError('agent="all" leaves no seat for an opponent. Seat one with bots=')
        found = registry.find(game)
        chosen = replace(found.make_options(**options), fixed_roster=True)
        self.parallel_env = env = GameEnv(found, chosen, render_mode)
        self.metadata, self.agents = env.metadata, env.possible_agents
        self.n_agents = len(self.agents)  # the name that EPyMARL reads
        self.observation_space = spaces.Tuple(map(env.observation_space, self.agents))
        self.action_space = spaces.Tuple(map(env.action_space, self.agents))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._in_order(self.parallel_env.reset(seed, options)[0]), {}

    def step(self, action: Any) -> Any:
        """The info is empty, since EPyMARL would add up whatever it held."""
        env = self.parallel_env
        chosen = checks.sequence("The actions, one for each agent,", action, self.n_agents)
        seen, rewards, _, truncations, _ = env.step(dict(zip(self.agents, chosen, strict=True)))
        is_truncated = not env.agents and any(truncations.values())
        is_terminated = not (env.agents or is_truncated)
        return self._in_order(seen), [*self._in_order(rewards)], is_terminated, is_truncated, {}

    def _in_order(self, by_agent: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(by_agent[agent] for agent in self.agents)
