"""Multi-agent reinforcement learning games as PettingZoo environments, on one compiled engine."""

from .engine.definition.options import Role
from .engine.formats.maps import Maze, NpyPool, Pool
from .engine.plane import Laser, Occupancy, Rays
from .engine.sensors.images import Camera, Overhead
from .engine.sensors.masks import ActionMask
from .engine.sensors.numbers import Vector
from .environments.factories import announce, register
from .evaluation import evaluate, rollouts
from .policies import batched, load_policy
from .registry import BUILT_IN_GAMES
from .testing import check_game

__version__ = "0.4.0"
__all__ = [
    "ActionMask",
    "Camera",
    "Laser",
    "Maze",
    "NpyPool",
    "Occupancy",
    "Overhead",
    "Pool",
    "Rays",
    "Role",
    "Vector",
    "batched",
    "check_game",
    "evaluate",
    "load_policy",
    "register",
    "rollouts",
]

for _name, _version in BUILT_IN_GAMES:
    announce(_name, _version)
