"""The options, actions and state of soccer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

from pz_gridworlds.engine import (
    AgentCount,
    Event,
    Fixed,
    PerAgent,
    PerStep,
    Range,
    Role,
    Scratch,
    Shaping,
    Span,
    setting,
)
from pz_gridworlds.engine.plane import Arena, PlaneAgent, PlaneOptions, PlaneWorld

PITCH = Arena(31, 15, corner_radius=3)
BALL_RADIUS, TOP_BALL_SPEED, TOP_RUN_SPEED = 0.62, 20.0, 10.0

STRIKER = {"run_speed": 6, "kick_speed": 14, "radius": 0.5, "home": 3}
MIDFIELDER = {"run_speed": 7, "kick_speed": 9, "radius": 0.5, "home": 6.5}
BACK = {"run_speed": 5, "kick_speed": 12, "radius": 0.65, "home": 10}
GOALIE = {"run_speed": 4, "kick_speed": 10, "radius": 0.9, "home": 13.5}
KEEPERS_HOME = 12.0  # a role whose home is this deep keeps the goal
_SETTINGS = {"striker": STRIKER, "midfielder": MIDFIELDER, "back": BACK, "goalie": GOALIE}


def role(name: str, count: int = 1, team: int | None = None) -> Role:
    """One of the four built-in roles."""
    return Role(name, count, None, None, team=team, **_SETTINGS[name])


class Action(IntEnum):
    NOOP = 0
    TURN_RIGHT = 1
    TURN_LEFT = 2
    FORWARD = 3
    BACK = 4
    STEP_RIGHT = 5
    STEP_LEFT = 6
    KICK = 7
    FORWARD_TURN_RIGHT = 8
    FORWARD_TURN_LEFT = 9


@dataclass(frozen=True, kw_only=True)
class SoccerOptions(PlaneOptions):
    """The options of soccer. The built-in roles set their own speeds, radius and home."""

    num_agents: AgentCount = 8
    roles: Fixed[Sequence[Role] | None] = tuple(map(role, _SETTINGS))
    num_teams: Fixed[int | None] = 2
    action_mode: PerAgent[Fixed[Literal["continuous", "discrete"]]] = setting(
        "continuous", "`continuous` or `discrete`"
    )
    goal_width: Annotated[float, Range(2, 9)] = setting(8.5, "The metres between the posts")
    progress_reward: Shaping[float] = setting(
        0.0, "The reward for moving the ball the length of the pitch"
    )
    zone_cost: Shaping[PerAgent[float]] = setting(
        0.0, "What a player pays in a step for each metre outside its role's zone"
    )
    save_reward: Shaping[PerAgent[float]] = setting(
        0.0, "The reward for kicking away a shot on target"
    )
    run_speed: PerAgent[Annotated[float, Range(1, TOP_RUN_SPEED)]] = setting(
        6.0, "A player's top speed"
    )
    kick_speed: PerAgent[Annotated[float, Range(0, TOP_BALL_SPEED)]] = setting(
        14.0, "The speed that a player's kick adds to the ball"
    )
    radius: PerAgent[Fixed[Annotated[float, Range(0.4, 1)]]] = setting(0.5, "A player's radius")
    home: PerAgent[Annotated[float, Range(3, 13.5)]] = setting(
        3.0, "The metres behind the centre line at which a player starts"
    )

    _refused = ("dt", "map", "legend", "map_cells", "map_resolution", "lossy_map")

    def __post_init__(self) -> None:
        if self.num_teams != 2:
            raise ValueError(f"Soccer has two teams, so num_teams cannot be {self.num_teams}")
        super().__post_init__()
        for name in self._refused:
            value, usual = getattr(self, name), getattr(PlaneOptions, name)
            if type(value) is not type(usual) or value != usual:
                raise ValueError(
                    f"Soccer has one pitch and one length of step, and takes no {name}"
                )


class Player(PlaneAgent, managed=True):
    options: SoccerOptions
    steered: bool  # a bot gives the four numbers, whatever the action mode
    push_x: float  # while contacts are added up
    push_y: float
    jostled: bool
    has_saved: PerStep[bool]

    kicked: Event[bool]
    scored: Event[bool]  # its team did


class Pitch(PlaneWorld, managed=True):
    """Its one prop is the ball."""

    options: SoccerOptions
    agents: Span[Player]
    targets: Scratch[Span[int]]  # what each ray of a fan has met
