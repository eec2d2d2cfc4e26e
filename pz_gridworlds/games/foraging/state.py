"""The options, actions and state of foraging."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

from pz_gridworlds.engine import (
    MAX_MAP_SIDE,
    Constant,
    Event,
    Fixed,
    GridAgent,
    GridOptions,
    GridWorld,
    PerStep,
    Range,
    Record,
    Small,
    Span,
    StepLimit,
    setting,
)

FOOD = 3
MAX_LEVEL = 1000  # of an agent. Food goes up to three times the option
Side = Fixed[Annotated[int, Range(3, MAX_MAP_SIDE)]]


class Action(IntEnum):
    STAY = 0
    NORTH = 1
    SOUTH = 2
    WEST = 3
    EAST = 4
    LOAD = 5


@dataclass(frozen=True, kw_only=True)
class ForagingOptions(GridOptions):
    """The options of foraging."""

    max_cycles: StepLimit = 50
    height: Side = setting(8, "The field's rows")
    width: Side = setting(8, "The field's columns")
    num_food: Fixed[Annotated[int, Range(1, 1000)]] = setting(2, "The pieces of food")
    max_agent_level: Fixed[Annotated[int, Range(1, MAX_LEVEL)]] = setting(
        2, "Agents' levels are drawn from 1 up to this"
    )
    sight: Fixed[Annotated[int | None, Range(1, MAX_MAP_SIDE)]] = setting(
        None, "How far an agent sees. None shows everything"
    )
    force_coop: bool = setting(
        False, "Whether every piece needs the three weakest agents, or all if there are fewer"
    )
    food_levels: Literal["2021", "2024"] = setting(
        "2021", "Whether levels are drawn as in lbforaging of `2021`, or of `2024`"
    )


class Piece(Record, managed=True):
    cell: int
    level: int


class SavedForager(GridAgent):
    """Its fields that a scene holds."""

    level: Annotated[Small, Range(1, MAX_LEVEL)]


class Forager(SavedForager, managed=True):
    aim: int  # for bots: the piece that it is heading for
    lifting: PerStep[int]  # the cell that it works on
    loaded: Event[bool]


class ForagingWorld(GridWorld, managed=True):
    options: ForagingOptions
    agents: Span[Forager]
    pieces: Span[Piece]  # the first `food_count` of them, by row and then column
    sight: Constant[int]  # the option; or with none, more than any field
    food_count: int
    food_total: int  # the levels placed at the start, which all rewards are shares of
