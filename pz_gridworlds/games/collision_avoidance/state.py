"""The options, actions and state of collision avoidance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any, Literal, TypeAlias

from pz_gridworlds.engine import (
    MAX_AGENTS,
    AgentCount,
    Constant,
    Event,
    Fixed,
    IntList,
    PerAgent,
    Probability,
    Range,
    Scratch,
    Shared,
    Span,
    StepLimit,
    setting,
)
from pz_gridworlds.engine.plane import Distance, PlaneAgent, PlaneOptions, PlaneWorld, Positive

SHARING_BOTS = ("noncoop", "static", "orca")  # each may take a share of the seats

Unbounded: TypeAlias = Annotated[float, Range(0, math.inf)]
Angle: TypeAlias = Annotated[float, Range(0, math.pi)]
Status: TypeAlias = Literal["active", "goal", "collision", "timeout", "absent"]


class Action(IntEnum):
    HARD_RIGHT = 0
    RIGHT = 1
    STRAIGHT = 2
    LEFT = 3
    HARD_LEFT = 4
    SLOW_RIGHT = 5
    SLOW_STRAIGHT = 6
    SLOW_LEFT = 7
    STOP_RIGHT = 8
    STOP = 9
    STOP_LEFT = 10


@dataclass(frozen=True, kw_only=True)
class CollisionOptions(PlaneOptions):
    """The options of collision avoidance."""

    num_agents: AgentCount = 4
    max_cycles: StepLimit = None
    dt: Positive = 0.2
    time_ratio: Annotated[float, Range(0, 1e6)] = setting(
        2.0, "A disc is truncated after this many times its straight-line time"
    )
    end_mode: Literal["learners", "all", "first"] = setting(
        "learners",
        "Whether an episode ends with the `learners`, with `all` discs, or with the `first`",
    )
    initial_heading: Literal["random", "goal"] = setting(
        "random", "Whether discs start with a `random` heading, or facing their `goal`"
    )
    goal_radius: Distance = setting(0.2, "The distance from its goal at which a disc has arrived")

    action_mode: PerAgent[Fixed[Literal["discrete", "continuous", "command"]]] = setting(
        "discrete", "`discrete`, `continuous`, or a `command` of a turn and a speed"
    )
    discrete_turn: PerAgent[Angle] = setting(
        math.pi / 6, "The greatest turn of a discrete action, in radians"
    )
    continuous_turn: PerAgent[Angle] = setting(
        math.pi / 3, "The greatest turn of a continuous action"
    )
    max_command_speed: PerAgent[Fixed[Positive]] = setting(5.0, "The greatest speed of a command")
    dynamics: PerAgent[Literal["unicycle", "max_turn_rate", "external"]] = setting(
        "unicycle", "`unicycle`, `max_turn_rate`, or `external` for discs that you place yourself"
    )
    turn_rate_limit: PerAgent[Distance] = setting(
        3.0, "With `max_turn_rate`, the radians that a disc can turn in a second"
    )

    goal_reward: PerAgent[float] = setting(1.0, "The reward for arriving")
    collision_reward: PerAgent[float] = setting(-0.25, "The reward for touching a disc or a wall")
    step_reward: PerAgent[float] = setting(0.0, "The reward for any other step")
    wiggle_reward: PerAgent[float] = setting(0.0, "The reward for a sharp turn")
    wiggle_threshold: PerAgent[Unbounded] = setting(
        math.inf, "The radians above which a turn is sharp"
    )
    closeness: PerAgent[Literal["corrected", "legacy"]] = setting(
        "corrected", "Whether the penalty for closeness is `corrected`, or the original's `legacy`"
    )
    close_gap: Distance = setting(0.2, "The gap below which discs are close")
    close_reward: PerAgent[float] = setting(-0.1, "The reward for being close")
    close_slope: PerAgent[float] = setting(0.5, "What each metre of the gap adds to that reward")

    max_observed: Annotated[Fixed[int | None], Range(0, MAX_AGENTS)] = setting(
        None, "How many other discs the vector lists. None means all"
    )
    order: PerAgent[Literal["closest_first", "closest_last", "time_to_impact"]] = setting(
        "closest_first", "How the vector sorts the other discs"
    )
    sensing_horizon: PerAgent[Unbounded] = setting(
        math.inf, "The distance beyond which other discs are not seen"
    )

    cases: Fixed[Any] = setting(None, "A suite of starts and goals, or the path of its CSV file")
    generator: Literal["mixed", "random", "circle", "swap"] = setting(
        "mixed", "How cases are drawn without a suite"
    )
    circle_share: Probability = setting(0.15, "The share of `mixed` cases that cross a circle")
    swap_share: Probability = setting(
        0.15, "The share of `mixed` cases in which two discs exchange places"
    )
    start_gap: Distance = setting(0.2, "The least gap between starts, and between goals")
    min_radius: PerAgent[Positive] = setting(0.2, "The least radius of a disc")
    max_radius: PerAgent[Positive] = setting(0.8, "The greatest radius of a disc")
    min_speed: PerAgent[Positive] = setting(0.5, "The least preferred speed")
    max_speed: PerAgent[Positive] = setting(2.0, "The greatest preferred speed")

    min_agents: Annotated[int, Range(0, MAX_AGENTS)] = setting(
        0, "Above 0, each episode has from this many discs to `num_agents`"
    )
    noncoop_share: Probability = setting(
        0.0, "The chance that the bot `noncoop` takes a seat for an episode"
    )
    static_share: Probability = setting(0.0, "The chance that the bot `static` does")
    orca_share: Probability = setting(0.0, "The chance that the bot `orca` does")

    orca_time_horizon: PerAgent[Positive] = setting(5.0, "The seconds that ORCA looks ahead")
    orca_radius_scale: PerAgent[Positive] = setting(1.05, "The factor by which ORCA enlarges radii")
    orca_effort: PerAgent[Probability] = setting(0.5, "ORCA's share of the avoiding")
    orca_max_turn: PerAgent[Angle] = setting(math.pi / 6, "The turn above which ORCA stops to turn")

    def __post_init__(self) -> None:
        super().__post_init__()
        for low, high in (
            ("min_radius", "max_radius"),
            ("min_speed", "max_speed"),
            ("min_agents", "num_agents"),
        ):
            if getattr(self, low) > getattr(self, high):
                raise ValueError(f"{low} must not exceed {high}, {getattr(self, high)}")
        if self.cases and self.generator != type(self).generator:
            raise ValueError("generator would have no effect, since cases are given. Keep one")
        for shares in (("circle", "swap"), SHARING_BOTS):
            names = [f"{share}_share" for share in shares]
            if sum(getattr(self, name) for name in names) > 1 + 1e-9:
                raise ValueError(f"{' and '.join(names)} must not add up to more than 1")

    def _idle(self) -> dict[str, str]:
        is_mixed = self.generator == "mixed" and not self.cases
        shares = () if is_mixed else ("circle_share", "swap_share")
        return super()._idle() | dict.fromkeys(shares, "cases are not drawn by the mixed generator")

    @property
    def observed_rows(self) -> int:
        return self.num_agents - 1 if self.max_observed is None else self.max_observed


class Disc(PlaneAgent, managed=True):
    options: CollisionOptions
    gx: float
    gy: float
    pref_speed: float
    time_left: float
    status: Status
    turn: float  # the command: a change of heading,
    speed: float  # and a speed
    steered: bool  # a bot has set the command itself,
    was_steered: bool  # or did so for the last step
    has_start: bool  # during a reset: what is settled so far
    has_goal: bool
    has_heading: bool
    has_budget: bool
    rank: int  # its place in `by_x`
    smallest_gap: float
    at_goal: Event[bool]
    collided: Event[bool]
    timed_out: Event[bool]
    is_learning: Event[bool]


class Plane(PlaneWorld, managed=True):
    options: CollisionOptions
    agents: Span[Disc]
    by_x: IntList  # those present, from west to east, so that neighbours are quick to find
    largest_radius: float
    scripted: bool  # a scene has listed the agents
    case: int  # which of `cases`, counting from 1; 0 until drawn
    noncoop_bot: Constant[int]  # as values of `Agent.bot`
    static_bot: Constant[int]
    orca_bot: Constant[int]
    cases: Shared[Span[float]]
    nearest: Scratch[Span[int]]
    sightings: Scratch[Span[float]]
    sort_keys: Scratch[Span[int]]
    lines: Scratch[Span[float]]
    clearance: Shared[Span[float]]  # for the navigator: each map cell's distance to a wall
    hops: Scratch[Span[int]]  # zero between uses
    frontier: Scratch[Span[int]]
