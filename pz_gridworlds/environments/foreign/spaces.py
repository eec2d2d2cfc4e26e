"""An environment's spaces as a network takes them, found by making it once and playing a step."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from ...foundation import checks
from ...policies.agent_spaces import MASK, AgentSpaces, Part, array_input, part_of
from ...policies.specs import MOST_OUTPUTS, Input


@dataclass(frozen=True)
class ForeignRole:
    """Agents with equal spaces, whose names differ only in a last number."""

    name: str
    seats: list[int]
    agents: list[str]


@dataclass(frozen=True)
class Layout:
    """All that is known of an environment before it plays.

    Attributes:
        title: What it calls itself.
        ids: Its `possible_agents`, which may be no strings.
        spaces: Each one's.
        state: How to read its `state()`, or None if it has none.
        max_cycles: Its step limit, if it follows PettingZoo's custom of showing one.
        first_reward: That of all agents together, in one first step.
    """

    title: str
    ids: list[Hashable]
    spaces: list[AgentSpaces]
    state: Part | None
    max_cycles: int | None
    first_reward: float

    @property
    def agents(self) -> list[str]:
        return [str(agent) for agent in self.ids]

    @cached_property
    def roles(self) -> list[ForeignRole]:
        """Where agents with like names have unequal spaces, each is a role of its own."""
        agents, by_name = self.agents, dict[str, list[int]]()
        for seat, agent in enumerate(agents):
            by_name.setdefault(re.sub(r"[_ -]?\d+$", "", agent) or "agent", []).append(seat)
        roles = []
        for name, seats in by_name.items():
            are_alike = all(self.facts(seat) == self.facts(seats[0]) for seat in seats)
            own = {name: seats} if are_alike else {agents[seat]: [seat] for seat in seats}
            roles += [ForeignRole(k, each, [agents[s] for s in each]) for k, each in own.items()]
        return roles

    def facts(self, seat: int) -> dict[str, Any]:
        """All that a network takes for granted about a seat."""
        return {"environment": self.title} | self.spaces[seat].facts

    @property
    def state_input(self) -> Input:
        """Without a `state()`, all agents' observations stand in for it."""
        parts = (part for own in self.spaces for part in own.parts.values())
        size = sum(math.prod(part.input.shape) for part in parts)
        return self.state.input if self.state else Input("numbers", (size,))


class SpaceError(ValueError):
    """An environment has a space, or a form, that cannot be trained on."""


def layout_of(env: Any) -> Layout:
    ids = list(env.possible_agents)
    if not 1 <= len({*map(str, ids)}) == len(ids) <= checks.MAX_AGENTS:
        raise SpaceError(
            f"its possible_agents must be 1 to {checks.MAX_AGENTS} different names, "
            f"not {checks.shown(ids)}"
        )
    actions = {agent: _checked_actions(agent, env.action_space(agent)) for agent in ids}
    observed = {agent: env.observation_space(agent) for agent in ids}
    for agent, space in observed.items():
        _check_observations(agent, space)

    observations, infos = first_observations(env, seed=0)
    state = _state_of(env)
    first = {a: _some_action(actions[a], observations.get(a), infos.get(a)) for a in env.agents}
    _, rewards, _, _, later = env.step(first)
    later = later or {}  # some give their first mask only now
    infos_have_masks = any(MASK in (own or ()) for own in (*infos.values(), *later.values()))

    inner = getattr(env, "unwrapped", env)
    limit = getattr(inner, "max_cycles", None)
    return Layout(
        str(getattr(env, "metadata", {}).get("name") or type(inner).__name__),
        ids,
        [_agent_spaces(a, observed[a], actions[a], infos_have_masks) for a in ids],
        state,
        limit if type(limit) is int and 1 <= limit <= checks.MAX_STEPS else None,
        float(sum(map(np.sum, rewards.values()))),
    )


def first_observations(env: Any, seed: int) -> tuple[Mapping[Any, Any], Mapping[Any, Any]]:
    result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2):
        raise SpaceError("its reset must return observations and infos, as from PettingZoo 1.23 on")
    if not env.agents:
        raise SpaceError("it has no agents after a reset")
    return result[0], result[1] or {}


def _checked_actions(agent: Hashable, space: Any) -> spaces.Discrete[Any] | spaces.Box:
    is_continuous = isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)
    if not (is_continuous or isinstance(space, spaces.Discrete)):
        raise SpaceError(
            f"the actions of {agent} are {checks.shown(space)}. They must be Discrete, or a Box "
            "of floats. Convert them in a wrapper"
        )
    if not 1 <= (count := spaces.flatdim(space)) <= MOST_OUTPUTS:
        raise SpaceError(f"{agent} has {count:,} actions, and the limit is {MOST_OUTPUTS:,}")
    return space  # type: ignore[no-any-return]


def _check_observations(agent: Hashable, space: Any) -> None:
    if isinstance(space, spaces.Dict | spaces.Tuple) and len(space):
        for each in space.values() if isinstance(space, spaces.Dict) else space:
            _check_observations(agent, each)
    elif not isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        raise SpaceError(
            f"the observations of {agent} hold {checks.shown(space)}. They must be arrays or "
            "numbers of a fixed shape, such as a Box, or a Dict of those. Convert them in a wrapper"
        )


def _agent_spaces(
    agent: Hashable, observed: Any, actions: Any, infos_have_masks: bool
) -> AgentSpaces:
    is_discrete, is_dict = isinstance(actions, spaces.Discrete), isinstance(observed, spaces.Dict)
    is_observed = is_discrete and is_dict and MASK in observed.spaces
    is_in_infos = is_discrete and infos_have_masks and not is_observed
    if is_observed and observed[MASK].shape != (actions.n,):
        raise SpaceError(
            f"the {MASK} of {agent} is shaped {observed[MASK].shape}, for {actions.n} actions"
        )
    own = AgentSpaces(observed, actions, is_observed or is_in_infos, is_in_infos)
    if not own.inputs:
        raise SpaceError(f"the observations of {agent} are empty")
    return own


def _state_of(env: Any) -> Part | None:
    """Many environments have a state, but declare no space for it."""
    try:
        state = env.state() if callable(getattr(env, "state", None)) else None
    except NotImplementedError:
        return None
    if isinstance(declared := getattr(env, "state_space", None), spaces.Dict | spaces.Tuple):
        return part_of(declared)
    if state is None or isinstance(state, Mapping):
        return None
    array = np.asarray(state)
    return Part(array_input(array.shape, array.dtype))


def _some_action(space: Any, observation: Any, info: Any) -> Any:
    if isinstance(space, spaces.Box):
        return np.zeros(space.shape).clip(space.low, space.high).astype(space.dtype)
    masks = (each.get(MASK) for each in (observation, info) if isinstance(each, Mapping))
    return int(space.start + next((np.argmax(mask) for mask in masks if mask is not None), 0))
