"""What a game is written with. This interface is provisional: see docs/own_game.md."""

from .core.fields import Byte, Event, Info, PerStep, Scratch, Shared, Small
from .core.kernels import kernel
from .core.spans import IntList, Span
from .game import Game
from .grid.beams import cast_beam, clear_marks, mark
from .grid.cells import (
    DOWN,
    LEFT,
    NOBODY,
    NOWHERE,
    RIGHT,
    UNDECIDED,
    UP,
    GridAgent,
    GridWorld,
    cell_at,
    is_free,
    is_given,
    is_wall,
    neighbour,
    occupant,
    pick,
    place,
    remove,
    row_col,
    spawn,
    turned,
)
from .grid.game import GridGame, GridOptions
from .grid.map_files import Legend
from .grid.moves import move, move_together
from .grid.paths import way_to
from .grid.view import POSE_NUMBERS, write_pose
from .look import FLOOR, OUTSIDE, WALL, Kind, Look, basic_kinds
from .options import AgentCount, StepLimit
from .randomness import below, chance, failures, insert_at_random, random, uniform
from .settings import Fixed, PerAgent, Probability, Range
from .world import Numbers, terminate, truncate

__all__ = [
    "DOWN",
    "FLOOR",
    "LEFT",
    "NOBODY",
    "NOWHERE",
    "OUTSIDE",
    "POSE_NUMBERS",
    "RIGHT",
    "UNDECIDED",
    "UP",
    "WALL",
    "AgentCount",
    "Byte",
    "Event",
    "Fixed",
    "Game",
    "GridAgent",
    "GridGame",
    "GridOptions",
    "GridWorld",
    "Info",
    "IntList",
    "Kind",
    "Legend",
    "Look",
    "Numbers",
    "PerAgent",
    "PerStep",
    "Probability",
    "Range",
    "Scratch",
    "Shared",
    "Small",
    "Span",
    "StepLimit",
    "basic_kinds",
    "below",
    "cast_beam",
    "cell_at",
    "chance",
    "clear_marks",
    "failures",
    "insert_at_random",
    "is_free",
    "is_given",
    "is_wall",
    "kernel",
    "mark",
    "move",
    "move_together",
    "neighbour",
    "occupant",
    "pick",
    "place",
    "random",
    "remove",
    "row_col",
    "spawn",
    "terminate",
    "truncate",
    "turned",
    "uniform",
    "way_to",
    "write_pose",
]
