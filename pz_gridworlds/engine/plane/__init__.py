"""What a game of discs is written with: geometry, walls, rays and drawing."""

from ...foundation.checks import MAX_COORDINATE
from .discs import (
    FAN,
    LARGEST,
    SMALLEST,
    Arena,
    Body,
    Distance,
    PlaneAgent,
    PlaneOptions,
    PlaneWorld,
    Positive,
    Prop,
)
from .game import FAR, PlaneGame
from .geometry import ahead_and_left, bounce, capped, direction_to, distance, gap, wrap
from .motion import advance, keep_inside, spawn
from .ray_sensor import Rays
from .rays import (
    HIT_NOTHING,
    HIT_OPPONENT,
    HIT_TEAM_MATE,
    HIT_WALL,
    aim_fan,
    cast_fan,
    cast_ray,
    fan_ray,
)
from .scanners import Laser, Occupancy
from .scenes import DISC_RANGES, disc_numbers
from .view import POSE_NUMBERS, in_view, show_discs, show_spot, show_walls, write_pose
from .walls import beyond_arena, covers_wall, is_wall, map_row_col

__all__ = [
    "DISC_RANGES",
    "FAN",
    "FAR",
    "HIT_NOTHING",
    "HIT_OPPONENT",
    "HIT_TEAM_MATE",
    "HIT_WALL",
    "LARGEST",
    "MAX_COORDINATE",
    "POSE_NUMBERS",
    "SMALLEST",
    "Arena",
    "Body",
    "Distance",
    "Laser",
    "Occupancy",
    "PlaneAgent",
    "PlaneGame",
    "PlaneOptions",
    "PlaneWorld",
    "Positive",
    "Prop",
    "Rays",
    "advance",
    "ahead_and_left",
    "aim_fan",
    "beyond_arena",
    "bounce",
    "capped",
    "cast_fan",
    "cast_ray",
    "covers_wall",
    "direction_to",
    "disc_numbers",
    "distance",
    "fan_ray",
    "gap",
    "in_view",
    "is_wall",
    "keep_inside",
    "map_row_col",
    "show_discs",
    "show_spot",
    "show_walls",
    "spawn",
    "wrap",
    "write_pose",
]
