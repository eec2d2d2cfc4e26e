"""The options, actions and state of the warehouse."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from pz_gridworlds.engine import (
    MAX_MAP_SIDE,
    Carrier,
    Constant,
    Event,
    Fixed,
    GridOptions,
    GridWorld,
    IntList,
    PerStep,
    Range,
    Small,
    Span,
    StepLimit,
    setting,
)

# The kinds. Aisles are floor. A shelf on the ground is parked, and a carried one is `holding`.
BAY, GOAL, SHELF, REQUESTED = range(3, 7)
FLOOR_OPTIONS = ("shelf_rows", "shelf_columns", "column_height")  # `map` takes their place
Count = Fixed[Annotated[int, Range(1, MAX_MAP_SIDE)]]


class Action(IntEnum):
    STAY = 0
    FORWARD = 1
    TURN_LEFT = 2
    TURN_RIGHT = 3
    TOGGLE_LOAD = 4


@dataclass(frozen=True, kw_only=True)
class WarehouseOptions(GridOptions):
    """The options of the warehouse."""

    max_cycles: StepLimit = 500
    shelf_rows: Count = setting(1, "The blocks of shelves from top to bottom")
    shelf_columns: Count = setting(3, "The blocks from left to right, which are odd in number")
    column_height: Count = setting(8, "The rows of a block")
    num_requests: Fixed[Annotated[int | None, Range(1, MAX_MAP_SIDE**2)]] = setting(
        None, "How many shelves are requested at a time. None means one for each robot"
    )
    sight: Fixed[Annotated[int, Range(1, 64)]] = setting(
        1, "The radius of the square that a robot sees"
    )
    two_stage: bool = setting(
        False, "Whether half of a delivery's pay waits until the shelf is parked"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shelf_columns % 2 == 0:
            raise ValueError(f"shelf_columns must be odd, not {self.shelf_columns}")
        for name in FLOOR_OPTIONS if self.map is not None else ():
            if getattr(self, name) != getattr(type(self), name):
                raise ValueError(
                    f"{name}={getattr(self, name)} and map both set the floor. Leave one out"
                )

    @property
    def requests(self) -> int:
        return self.num_requests or self.num_agents


class Robot(Carrier, managed=True):
    owed: bool
    queue: PerStep[Small]  # the longest line of movers that it leads, itself included
    advances: PerStep[bool]

    delivered: Event[int]
    lifted: Event[int]


class Warehouse(GridWorld, managed=True):
    options: WarehouseOptions
    agents: Span[Robot]
    bays: IntList  # in reading order
    goals: IntList  # likewise
    requests: Constant[int]
