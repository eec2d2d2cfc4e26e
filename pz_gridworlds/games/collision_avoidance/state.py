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
    num_agents: AgentCount = 4
    max_cycles: StepLimit = None
    dt: Positive = 0.2
    time_ratio: Annotated[float, Range(0, 1e6)] = 2.0
    end_mode: Literal["learners", "all", "first"] = "learners"
    initial_heading: Literal["random", "goal"] = "random"
    goal_radius: Distance = 0.2

    action_mode: PerAgent[Fixed[Literal["discrete", "continuous", "command"]]] = "discrete"
    discrete_turn: PerAgent[Angle] = math.pi / 6
    continuous_turn: PerAgent[Angle] = math.pi / 3
    max_command_speed: PerAgent[Fixed[Positive]] = 5.0
    dynamics: PerAgent[Literal["unicycle", "max_turn_rate", "external"]] = "unicycle"
    turn_rate_limit: PerAgent[Distance] = 3.0

    goal_reward: PerAgent[float] = 1.0
    collision_reward: PerAgent[float] = -0.25
    step_reward: PerAgent[float] = 0.0
    wiggle_reward: PerAgent[float] = 0.0
    wiggle_threshold: PerAgent[Unbounded] = math.inf
    closeness: PerAgent[Literal["corrected", "legacy"]] = "corrected"
    close_gap: Distance = 0.2
    close_reward: PerAgent[float] = -0.1
    close_slope: PerAgent[float] = 0.5

    max_observed: Annotated[Fixed[int | None], Range(0, MAX_AGENTS)] = None  # all the others
    order: PerAgent[Literal["closest_first", "closest_last", "time_to_impact"]] = "closest_first"
    sensing_horizon: PerAgent[Unbounded] = math.inf

    cases: Fixed[Any] = None
    generator: Literal["mixed", "random", "circle", "swap"] = "mixed"
    circle_share: Probability = 0.15
    swap_share: Probability = 0.15
    start_gap: Distance = 0.2
    min_radius: PerAgent[Positive] = 0.2
    max_radius: PerAgent[Positive] = 0.8
    min_speed: PerAgent[Positive] = 0.5
    max_speed: PerAgent[Positive] = 2.0

    min_agents: Annotated[int, Range(0, MAX_AGENTS)] = 0  # 0: always all of them
    noncoop_share: Probability = 0.0
    static_share: Probability = 0.0
    orca_share: Probability = 0.0

    orca_time_horizon: PerAgent[Positive] = 5.0
    orca_radius_scale: PerAgent[Positive] = 1.05
    orca_effort: PerAgent[Probability] = 0.5
    orca_max_turn: PerAgent[Angle] = math.pi / 6

    def __post_init__(self) -> None:
        super().__post_init__()
        for low, high in (
            ("min_radius", "max_radius"),
            ("min_speed", "max_speed"),
            ("min_agents", "num_agents"),
        ):
            if getattr(self, low) > getattr(self, high):
                raise ValueError(f"{low} must not exceed {high}, {getattr(self, high)}")
        for shares in (("circle", "swap"), SHARING_BOTS):
            names = [f"{share}_share" for share in shares]
            if sum(getattr(self, name) for name in names) > 1 + 1e-9:
                raise ValueError(f"{' and '.join(names)} must not add up to more than 1")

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
