"""The options, actions and state of the kitchen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Annotated, Any, Self

from pz_gridworlds.engine import (
    Byte,
    Carrier,
    Event,
    GridOptions,
    GridWorld,
    Pool,
    Range,
    Record,
    Shaping,
    Small,
    Span,
    StepLimit,
    setting,
)

# The kinds. A pot's kind shows its contents, and an item on a counter takes the counter's place.
COUNTER, ONIONS, DISHES, HATCH = range(3, 7)
POT, POT_1, POT_2, POT_3, POT_COOKING, POT_READY = range(7, 13)
ONION, DISH, SOUP_1, SOUP_2, SOUP = range(13, 18)
FULL = 3  # onions in a pot
STARTS = "123456789"  # in a map: where each cook starts


class Action(IntEnum):
    NORTH = 0
    SOUTH = 1
    EAST = 2
    WEST = 3
    STAY = 4
    INTERACT = 5


@dataclass(frozen=True, kw_only=True)
class KitchenOptions(GridOptions):
    """The options of the kitchen."""

    max_cycles: StepLimit = 400
    cook_time: Annotated[int, Range(1, 255)] = setting(20, "The steps that a soup takes")
    soup_reward: float = setting(20.0, "What every cook earns for a soup")
    auto_cook: bool = setting(True, "Whether a pot lights itself at its third onion")
    subgoal_weight: Shaping[float] = setting(
        0.0, "What a cook earns for each of its own subgoal points"
    )
    random_start: bool = setting(False, "Whether cooks start anywhere that they could walk to")

    _map_decides_agents = False

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        options = super().from_keywords(keywords)
        options._set("_map_decides_agents", "num_agents" not in keywords and not options.roles)
        return options

    def with_map(self, resolved: Any) -> Self:
        """A map of one's own has a cook on each start, unless the caller says how many."""
        options = super().with_map(resolved)
        if not self._map_decides_agents:
            return options
        if len(counts := options._starts) > 1:
            raise ValueError(
                f"The pool's maps have {' or '.join(map(str, counts))} starts. Set num_agents"
            )
        return replace(options, num_agents=counts[0] or self.num_agents)

    def _keywords(self) -> dict[str, object]:
        """Even the default number of cooks is stated, where the map would give another."""
        is_implied = self._starts == [self.num_agents]
        return super()._keywords() | ({} if is_implied else {"num_agents": self.num_agents})

    @property
    def _starts(self) -> list[int]:
        """The numbers of starts that its maps have. The game's own are for its default number."""
        members = self.map.maps if isinstance(self.map, Pool) else [self.map]
        usual = type(self).num_agents
        return sorted({count_starts(m) if isinstance(m, tuple) else usual for m in members})


def count_starts(rows: Sequence[str]) -> int:
    return sum(letter in STARTS for row in rows for letter in row)


class Pot(Record, managed=True):
    cell: int
    onions: Small
    cooked: Small
    is_lit: bool


class Cook(Carrier, managed=True):
    errand: Small  # for bots: what it is heading for
    bound_for: int  # for bots: the cell that it last tried to enter
    has_waited: int  # for bots: the steps for which soup has been ready in a pot

    served: Event[int]
    subgoal_points: Event[int]
    unshaped_reward: Event[float]  # the engine writes it


class Kitchen(GridWorld, managed=True):
    options: KitchenOptions
    agents: Span[Cook]
    pots: Span[Pot]  # the first `num_pots` of them, in reading order
    num_pots: int
    rooms: Span[Byte]  # for bots: which of the floor's separate parts a cell is in, from 1
