"""Who sits where: agents' names, roles, teams and bots."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from .actions import ActionSet, Controls
from .game import Game
from .observations import Sensors, fitted
from .options import Options, Role
from .world import CALLER, EXTERNAL


@dataclass(frozen=True)
class Group:
    """Agents of one role. In `Roster.groups`, all of them that no bot has replaced."""

    name: str
    seats: list[int]
    agents: list[str]
    observation: Sensors
    actions: ActionSet

    @cached_property
    def columns(self) -> NDArray[np.intp]:
        """`seats`, for arrays."""
        return np.array(self.seats, np.intp)

    @cached_property
    def action_shape(self) -> tuple[int, ...]:
        return (len(self.seats), *self.actions.shape)

    def converted(self, actions: Any, num_worlds: int) -> NDArray[Any]:
        """A copy of the right shape and type, whose values are yet to be checked."""
        shape = (num_worlds, *self.action_shape)
        try:
            actions = np.asarray(actions)
        except ValueError:
            raise ValueError(f"The actions must be an array shaped {shape}, not ragged") from None
        if actions.shape != shape:
            raise ValueError(
                f"The actions of {self.name} must be shaped {shape}, not {actions.shape}"
            )
        return self.actions.converted(actions)

    def checked(self, actions: Any, is_ignored: NDArray[np.bool_]) -> NDArray[Any]:
        """A wrong one raises with its agent and world. `is_ignored` is for all worlds and seats."""
        self.converted(actions, len(is_ignored))
        return self.actions.check_many(
            np.asarray(actions), self.agents, lambda: is_ignored[:, self.seats]
        )


class Roster:
    names: list[str]
    teams: list[int]
    role_of: list[int]

    def __init__(self, game: Game, options: Options) -> None:
        self.roles = options.all_roles
        self.names, self.teams, self.role_of = map(list, zip(*options.all_seats, strict=True))

        self.bots = [CALLER] * len(self.names)
        for agent, bot in (options.bots or {}).items():
            self.bots[self.seat_of(agent)] = game.bot_number(bot) if game.has_bot(bot) else EXTERNAL

        self.action_sets = [_action_set(game, options, role) for role in self.roles]
        self.sensors = [
            fitted(_first_given(role.observation, options.observation, game.observation), actions)
            for role, actions in zip(self.roles, self.action_sets, strict=True)
        ]
        self.num_controls = [sum(self.action_sets[role].shape) for role in self.role_of]
        free = [seat for seat, bot in enumerate(self.bots) if bot == CALLER]
        by_role = ([s for s in free if self.role_of[s] == role] for role in range(len(self.roles)))
        self.groups = [self.group_of(seats) for seats in by_role if seats]

    def seat_of(self, agent: str) -> int:
        return self.names.index(checks.one_of("agent", agent, self.names))

    def control_ranges(self, controls: int) -> NDArray[np.float64]:
        """Shaped (seats, controls, 2), with zeros for the controls that a seat lacks."""
        ranges = np.zeros((len(self.roles), controls, 2))
        for rows, actions in zip(ranges, self.action_sets, strict=True):
            if isinstance(actions, Controls):
                rows[: len(actions.names)] = actions.ranges
        return ranges[self.role_of]

    def group_of(self, seats: list[int]) -> Group:
        role, agents = self.role_of[seats[0]], [self.names[seat] for seat in seats]
        return Group(
            self.roles[role].name, seats, agents, self.sensors[role], self.action_sets[role]
        )


def _first_given(*values: Any) -> Any:
    return next(value for value in values if value is not None)


def _action_set(game: Game, options: Options, role: Role) -> ActionSet:
    actions = game.action_set(options.for_role(role))
    if actions.shape and not game.has_controls:
        raise TypeError(
            f"For continuous actions, the agents of {game.name} must be ContinuousAgent"
        )
    if role.actions is None or isinstance(role.actions, str):
        return actions
    return actions.only(role.actions, role.name)
