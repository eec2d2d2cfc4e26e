"""How a game asks to be evaluated: which of the reusable kinds of measure, over which infos."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

FOCAL = None


@dataclass(frozen=True, kw_only=True)
class Measures:
    """Each agent's return, with the policies sharing the seats in turn.

    `events` are infos, which reports and training logs add up over each episode.
    """

    events: Sequence[str] = ()
    episodes: int = 100  # of each line-up, unless the caller says
    training_only: Sequence[str] = ()  # options that evaluation does not take from a checkpoint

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
    for the whole episode.
    """

    defector: str | None = None  # the bot that a Schelling diagram sets against the policy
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
    """

    arrived: str
    collided: str
    shortest_time: Callable[[Any, Any], Any]

    @property
    def infos(self) -> list[str]:
        return [*self.events, self.arrived, self.collided]


@dataclass(frozen=True)
class Scenario:
    """A policy among unfamiliar bots, or on a map that it has not seen.

    A name is a promise. To change a scenario, add it again under the next version.
    """

    about: str
    seats: Sequence[str | None]  # a bot, or FOCAL for the policy under test
    options: Mapping[str, Any] = field(default_factory=dict)
    measure: str = "unshaped_reward"  # the info whose sum is scored, over the focal agents
    # The bots whose best result scores 1. By default, all of the game's.
    yardsticks: Sequence[str] | None = None
