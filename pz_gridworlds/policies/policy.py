"""The one policy interface."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeGuard

import numpy as np

from ..engine.definition.game import Game
from ..engine.definition.options import Options, name_of
from ..engine.definition.roster import Group
from ..engine.runtime.simulation import Simulation
from .talk import Talk


class WithMemory(Protocol):
    """A policy that remembers. Its caller keeps a row of state for each seat of each world."""

    def initial_state(self, count: int) -> Any:
        """An array or a tensor led by `count`, or a tuple or dict of them."""

    def act(self, observations: Any, state: Any) -> tuple[Any, Any]:
        """The actions and the new state. All are led by the same rows."""


# Takes observations led by one axis, and gives an action for each.
Actor = Callable[[Any], Any] | WithMemory


def has_memory(policy: object) -> TypeGuard[WithMemory]:
    return hasattr(policy, "initial_state") and hasattr(policy, "act")


@dataclass(frozen=True)
class Seat:
    """Where a policy is to play."""

    game: Game
    options: Options
    group: Group  # of this one agent
    rng: np.random.Generator
    team_size: int = 1  # of a joint policy: the seats that it plays together, this one included

    @property
    def agent(self) -> str:
        return self.group.agents[0]


class PolicyError(RuntimeError):
    """A policy raised, or gave something that is no action."""


class Policy:
    name: str

    @property
    def options(self) -> dict[str, Any]:
        """The game's options that it was made for."""
        return {}

    def has_trained_beside(self, name: str) -> bool:
        """Whether the policy of that name was among its partners or bots."""
        return False

    def as_played_in(self, game: Game, options: Options) -> Policy:
        """Itself, or the part of it that was trained for these options."""
        return self

    def trained_with(self, game: Game) -> dict[str, Any] | None:
        """If it was trained: those options, with any schedule at its end."""
        return None

    def match_options(self, game: Game) -> dict[str, Any] | None:
        """Those that it brings to a match, if it brings any."""
        return None

    @property
    def missing_bots(self) -> dict[str, str]:
        """The Python policies that it trained beside, by seat. A file cannot hold them."""
        return {}

    @property
    def is_joint(self) -> bool:
        """Whether it plays all the seats of a team together, and cannot be split."""
        return False

    @property
    def draws_once(self) -> bool:
        """Whether one draw among its candidates holds for all its seats in a world."""
        return False

    @property
    def acts_row_by_row(self) -> bool:
        """Whether one call for several seats gives the valid actions that a call for each would."""
        return False

    def trained_beside(self, agent: str) -> bool:
        """Whether a bot held this seat in its training."""
        return False

    def is_same(self, other: Policy | None) -> bool:
        return other is self

    def mixed(self) -> Policy:
        """For a scenario, whose seats are not those of training: any member may take any."""
        return self

    def candidates(self, seat: Seat) -> list[Policy]:
        """Who may play a seat for it. Each episode draws one."""
        return [self]

    def checked_for(self, game: Game) -> Policy:
        """Itself, unless it was made for another game."""
        return self

    def sensors(self, seat: Seat) -> tuple[Any, dict[str, Any]]:
        """What it observes with, and its own values for any of the game's `sensor_options`."""
        return seat.group.observation, {}

    def actor(self, seat: Seat) -> Actor:
        """What plays one seat. Raises if the policy does not fit it."""
        raise NotImplementedError


@dataclass(frozen=True)
class Bot(Policy):
    """Compiled, and run by the engine itself."""

    name: str


@dataclass(frozen=True)
class Function(Policy):
    name: str
    function: Callable[[Any], Any]
    takes_batches: bool = False

    def __call__(self, observation: Any) -> Any:
        return self.function(observation)

    def actor(self, seat: Seat) -> Actor:
        def one_by_one(observations: Any) -> list[Any]:
            if isinstance(observations, dict):
                rows = zip(*observations.values(), strict=True)
                observations = [dict(zip(observations, row, strict=True)) for row in rows]
            return [self.function(observation) for observation in observations]

        return self.function if self.takes_batches else one_by_one


@dataclass(frozen=True)
class Remembering(Policy):
    name: str
    policy: WithMemory

    def actor(self, seat: Seat) -> Actor:
        return self.policy


class TextSeats(Protocol):
    """All the seats of a simulation that text policies hold."""

    def consult(self) -> bool:
        """Take the replies that have come, and ask where needed. Gives whether any is awaited."""

    def act(self, *, waits: bool) -> None:
        """Write their next actions. Unless it `waits`, it asks nobody."""

    def restart(self) -> None:
        """The worlds have been reset."""


class TextPolicy(Policy):
    """It reads what its seat may know as text, and replies when it can. `text/` has the one."""

    def take_seats(
        self, sim: Simulation, policies: Mapping[str, Policy], talks: Sequence[Talk]
    ) -> TextSeats:
        """For all the text policies among these. `talks` has one for each world."""
        raise NotImplementedError

    def actor(self, seat: Seat) -> Actor:
        raise TypeError(f"{self.name!r} reads text, so it cannot be given observations")


PolicySpec = Policy | str | os.PathLike[str] | Actor


def batched(function: Callable[[Any], Any]) -> Function:
    """Mark a `function` that takes many observations at once, and gives an action for each.

    Returns:
        A policy, for `evaluate` or `bots=`.
    """
    return Function(name_of(function), function, takes_batches=True)
