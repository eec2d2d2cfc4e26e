"""The options, actions and state of the kitchen."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from pz_gridworlds.engine import (
    Byte,
    Carrier,
    Event,
    GridOptions,
    GridWorld,
    Range,
    Record,
    Shaping,
    Small,
    Span,
    StepLimit,
)

# The kinds. A pot's kind shows its contents, and an item on a counter takes the counter's place.
COUNTER, ONIONS, DISHES, HATCH = range(3, 7)
POT, POT_1, POT_2, POT_3, POT_COOKING, POT_READY = range(7, 13)
ONION, DISH, SOUP_1, SOUP_2, SOUP = range(13, 18)
FULL = 3  # onions in a pot


class Action(IntEnum):
    NORTH = 0
    SOUTH = 1
    EAST = 2
    WEST = 3
    STAY = 4
    INTERACT = 5


@dataclass(frozen=True, kw_only=True)
class KitchenOptions(GridOptions):
    """The options of the kitchen.

    Attributes:
        cook_time: The steps that a soup takes.
        soup_reward: What every cook earns for a soup.
        auto_cook: Whether a pot lights itself at its third onion.
        subgoal_weight: What a cook earns for each of its own subgoal points.
        random_start: Whether cooks start anywhere that they could walk to.
    """

    max_cycles: StepLimit = 400
    cook_time: Annotated[int, Range(1, 255)] = 20
    soup_reward: float = 20.0
    auto_cook: bool = True
    subgoal_weight: Shaping[float] = 0.0
    random_start: bool = False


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
