"""The options, actions and state of games in the matrix."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any, Literal

from pz_gridworlds.engine import (
    Constant,
    Event,
    Fixed,
    GridAgent,
    GridOptions,
    GridWorld,
    Probability,
    Range,
    Record,
    Shared,
    Small,
    Span,
    StepLimit,
    Wide,
    checks,
    setting,
)

RESOURCE, BEAM = 3, 6  # kinds. Resource k is the kind RESOURCE + k
PLAIN, READY, FROZEN = range(3)  # poses. From FROZEN on, they go by the coming reward
FROZEN_POSES = 4
COOLDOWN = 2  # the steps between two beams
MOST = 1_000_000  # of any delay, and of one resource in a scene
Delay = Annotated[int, Range(0, MOST)]


class Action(IntEnum):
    STAY = 0
    FORWARD = 1
    BACKWARD = 2
    STEP_LEFT = 3
    STEP_RIGHT = 4
    TURN_LEFT = 5
    TURN_RIGHT = 6
    INTERACT = 7


@dataclass(frozen=True, kw_only=True)
class MatrixOptions(GridOptions):
    """The options of the games in the matrix."""

    max_cycles: StepLimit = 5000
    colour_mode: Literal["fixed", "random", "relative"] = "relative"
    payoffs: Fixed[Any] = setting(
        ((3.0, 0.0), (5.0, 1.0)), "The row player's matrix, 2 × 2 or 3 × 3"
    )
    column_payoffs: Fixed[Any] = setting(
        None, "The column player's. By default, the row player's transposed"
    )
    fixed_sides: bool = setting(False, "Whether the first half of the players always take the row")
    regrowth_prob: Probability = setting(0.02, "The chance in each later step that it regrows")
    regrowth_delay: Delay = setting(10, "The steps for which a site stays empty")
    respawn_delay: Delay = setting(
        5, "The steps between a payment and the player's return, less one"
    )
    freeze_steps: Delay = setting(16, "The steps between a hit and its payment, less one")
    refill: bool = setting(True, "Whether all sites refill while nobody is on the board")
    end_prob: Probability = setting(
        0.1, "The chance of an ending in step 1,099, and in every 100th after it"
    )
    one_shot: bool = setting(False, "Whether the episode ends after the first payment")
    allow_missing_sites: Fixed[bool] = setting(
        False, "Whether the map may lack sites for some resource"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        size = len(checks.sequence("payoffs", self.payoffs))
        if size not in (2, 3):
            raise ValueError(f"payoffs must be 2 × 2 or 3 × 3, but its number of rows is {size}")
        self._set("payoffs", _square("payoffs", self.payoffs, size))
        if self.column_payoffs is not None:
            self._set("column_payoffs", _square("column_payoffs", self.column_payoffs, size))


def _square(name: str, given: Any, size: int) -> tuple[tuple[float, ...], ...]:
    rows = (
        checks.sequence(f"A row of {name}", r, size) for r in checks.sequence(name, given, size)
    )
    return tuple(
        tuple(checks.real_number(f"An entry of {name}", entry, -1e9, 1e9) for entry in row)
        for row in rows
    )


class Site(Record, managed=True):
    cell: int
    resource: Small
    damage: Small
    ripe_at: Wide  # the first `clock` at which it may be full again


class SavedPlayer(GridAgent):
    """Its fields that a scene holds as they are."""

    cooldown: Annotated[Small, Range(0, COOLDOWN)]
    frozen: Annotated[int, Range(0, MOST + 1)]  # steps until it is paid
    away: Annotated[int, Range(0, MOST + 1)]  # steps until it returns


class Player(SavedPlayer, managed=True):
    inventory: Span[int]
    pose: Small
    due: float  # what it will be paid
    partner: Small  # in its last interaction

    partner_played: Small  # for bots: the resource that its last partner held most of
    was_betrayed: bool  # for bots: some partner has held most of another than the first
    wanted: Small  # for bots: the resource that it is gathering

    interacted: Event[bool]
    took_0: Event[bool]  # it picked up that resource
    took_1: Event[bool]
    took_2: Event[bool]


class MatrixWorld(GridWorld, managed=True):
    options: MatrixOptions
    agents: Span[Player]
    sites: Span[Site]
    num_sites: int  # a pool's maps may differ
    clock: Wide  # steps begun, counted from any scene
    payoffs: Shared[Span[float]]  # the row player's matrix, and then the column player's
    lowest_payoff: Constant[float]
    highest_payoff: Constant[float]
