"""What a trainer must know of a game with its options, before it has any worlds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from ..engine.definition.game import Game
from ..engine.definition.measures import Competition
from ..engine.definition.options import Options
from ..engine.definition.roster import Roster
from ..engine.runtime.device import Device
from ..engine.sensors.observer import sensor_bytes
from ..policies.partners import Partner, line_ups
from ..policies.specs import Input, NetworkSpec, interface, spec_for, state_input
from .any_game import AnyGame
from .foreign.game import ForeignGame, ForeignOptions
from .foreign.worlds import ForeignWorlds
from .partnered_worlds import PartneredWorlds
from .tensor_worlds import TensorWorlds
from .worlds import Worlds


class RoleSeats(Protocol):
    """The learners of one role."""

    @property
    def name(self) -> str: ...
    @property
    def seats(self) -> list[int]: ...
    @property
    def agents(self) -> list[str]: ...


class WorldSpec:
    """The seats, the spaces and the worlds of a `game` with its `options`.

    Attributes:
        roles: Those that have learners.
        teams: Each seat's.
        competes: Whether agents without teams play against each other.
        episode_steps: Over how many steps the worlds' first episodes may be staggered.
    """

    game: AnyGame
    options: Options
    roles: Sequence[RoleSeats]
    teams: Sequence[int]
    competes = False
    episode_steps = 0

    @property
    def state(self) -> Input:
        raise NotImplementedError

    @property
    def state_bytes(self) -> int:
        return _bytes_of(self.state)

    def observation_bytes(self, role: str) -> int:
        """Of one agent, before and after a step."""
        raise NotImplementedError

    def facts(self, role: str) -> dict[str, Any]:
        """All that a network takes for granted about a seat."""
        raise NotImplementedError

    def network(self, role: str, central: bool, **sizes: Any) -> NetworkSpec:
        raise NotImplementedError

    def bot_number(self, name: str) -> int:
        raise NotImplementedError

    def check_partners(self, partners: Sequence[Partner]) -> None:
        """Refuse those that do not fit."""

    def worlds(
        self,
        groups: Sequence[Sequence[RoleSeats]],
        *,
        partners: Sequence[Partner],
        device: Device,
        processes: int,
        **sizes: Any,
    ) -> Worlds:
        """Each of `groups` lists roles with equal spaces. `sizes` are those of `Worlds`."""
        raise NotImplementedError


def world_spec(game: AnyGame, options: Any) -> WorldSpec:
    return _OfGame(game, options) if isinstance(game, Game) else _OfForeign(game, options)


class _OfGame(WorldSpec):
    game: Game

    def __init__(self, game: Game, options: Options) -> None:
        roster = Roster(game, options)
        self.game, self.options, self.roles, self.teams = game, options, roster.groups, roster.teams
        self._groups = {group.name: group for group in roster.groups}
        self.competes = isinstance(game.measures, Competition) and not options.collective_reward
        self.episode_steps = 0 if game.episodes.always_ends else options.max_cycles or 0

    @property
    def state(self) -> Input:
        return state_input(self.game, self.options)

    @property
    def state_bytes(self) -> int:
        space = self.game.state_space(self.options)
        return math.prod(space.shape) * np.dtype(space.dtype).itemsize

    def observation_bytes(self, role: str) -> int:
        return sensor_bytes(self._groups[role].observation, self.game, self.options)

    def facts(self, role: str) -> dict[str, Any]:
        return interface(self.game, self.options, self._groups[role])

    def network(self, role: str, central: bool, **sizes: Any) -> NetworkSpec:
        return spec_for(self.game, self.options, self._groups[role], central, **sizes)

    def bot_number(self, name: str) -> int:
        return self.game.bot_number(name)

    def check_partners(self, partners: Sequence[Partner]) -> None:
        line_ups(self.game, self.options, partners)

    def worlds(
        self,
        groups: Sequence[Sequence[RoleSeats]],
        *,
        partners: Sequence[Partner],
        device: Device,
        processes: int,
        **sizes: Any,
    ) -> Worlds:
        game, options = self.game, self.options
        seated = line_ups(game, options, partners)
        make = partial(PartneredWorlds, partners=seated) if partners else TensorWorlds
        own = [[self._groups[role.name] for role in group] for group in groups]
        return make(game, options, own, device=device, **sizes)


class _OfForeign(WorldSpec):
    """PettingZoo has no teams, so each agent is its own."""

    game: ForeignGame
    options: ForeignOptions

    def __init__(self, game: ForeignGame, options: ForeignOptions) -> None:
        self.game, self.options, self._layout = game, options, options.layout
        self.roles = roles = self._layout.roles
        self.teams = range(options.num_agents)
        self._seats = {role.name: role.seats[0] for role in roles}  # one stands for all

    @property
    def state(self) -> Input:
        return self._layout.state_input

    def observation_bytes(self, role: str) -> int:
        return 2 * sum(map(_bytes_of, self._layout.spaces[self._seats[role]].inputs.values()))

    def facts(self, role: str) -> dict[str, Any]:
        return self._layout.facts(self._seats[role])

    def network(self, role: str, central: bool, **sizes: Any) -> NetworkSpec:
        own = self._layout.spaces[self._seats[role]]
        return NetworkSpec(
            inputs=own.inputs,
            outputs=own.outputs,
            ranges=own.ranges,
            state=self.state if central else None,
            agents=self.options.num_agents * central,
            **sizes,
        )

    def worlds(
        self,
        groups: Sequence[Sequence[RoleSeats]],
        *,
        partners: Sequence[Partner],
        device: Device,
        processes: int,
        **sizes: Any,
    ) -> Worlds:
        seats = [sorted(seat for role in group for seat in role.seats) for group in groups]
        sizes |= {"device": device.torch_device, "processes": processes}
        return ForeignWorlds(self.game, self.options, seats, **sizes)


def _bytes_of(given: Input) -> int:
    return math.prod(given.shape) * int(np.dtype(given.dtype).itemsize)
