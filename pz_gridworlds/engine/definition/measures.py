"""How a game asks to be evaluated: which of the reusable kinds of measure, over which infos."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

FOCAL = None


@dataclass(frozen=True, kw_only=True)
class Measures:
    """Each agent's return, with the policies sharing the seats in turn.

    Attributes:
        events: Infos that reports and training logs add up over each episode.
        episodes: How many each seating of policies plays, unless the caller says.
        training_only: Options that evaluation does not take from a checkpoint.
        lower_is_better: Those of its figures of which a study takes less to be better.
    """

    events: Sequence[str] = ()
    episodes: int = 100
    training_only: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()

    @property
    def infos(self) -> list[str]:
        """All that these measures read."""
        return list(self.events)


@dataclass(frozen=True, kw_only=True)
class CrossPlay(Measures):
    """Everyone with everyone: tables of returns, and the joint policy correlation."""


@dataclass(frozen=True, kw_only=True)
class Competition(CrossPlay):
    """Cross-play between two sides, with win rates and Elo ratings."""


@dataclass(frozen=True, kw_only=True)
class SocialDilemma(Measures):
    """Efficiency, equality, sustainability and peace, and Schelling diagrams.

    Equality is of the info `resource`, or else of the returns. `rates` and `totals` add
    figures of the game's own: each name's info, summed over the agents, for each step or
    for the whole episode. `defector` is the bot that a Schelling diagram sets against the policy.
    """

    defector: str | None = None
    resource: str | None = None
    rates: Mapping[str, str] = field(default_factory=dict)
    totals: Mapping[str, str] = field(default_factory=dict)

    @property
    def infos(self) -> list[str]:
        named = (*self.events, self.resource, *self.rates.values(), *self.totals.values())
        return list(dict.fromkeys(filter(None, named)))


@dataclass(frozen=True, kw_only=True)
class Navigation(Measures):
    """Success, collisions and extra time, with one policy in every seat.

    `shortest_time(agents, options)` gets the agents' records at the start, as a
    structured array, and gives the seconds that each would need if it were alone.

    `arrived` and `collided` name the infos that tell those events.
    """

    arrived: str
    collided: str
    shortest_time: Callable[[Any, Any], Any]

    @property
    def infos(self) -> list[str]:
        return [*self.events, self.arrived, self.collided]


@dataclass(frozen=True)
class Scenario:
    """A policy among unfamiliar players, or on a map that it has not seen.

    A name is a promise. To change a scenario, add it again under the next version.

    Attributes:
        about: A few words on what it tests.
        seats: For each, the name of one of the game's `bots` or `strangers`, or FOCAL for the
            policy under test.
        options: The game's options.
        measure: The info whose sum is scored, over the focal agents.
        yardsticks: The bots whose best result scores 1. By default, all of the game's.
    """

    about: str
    seats: Sequence[str | None]
    options: Mapping[str, Any] = field(default_factory=dict)
    measure: str = "unshaped_reward"
    yardsticks: Sequence[str] | None = None
