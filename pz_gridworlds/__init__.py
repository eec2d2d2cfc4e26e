"""Five multi-agent games as PettingZoo environments, on one compiled engine."""

from .engine.grid.maps import Maze, NpyPool, Pool
from .engine.options import Role
from .engine.sensors.images import Camera, Overhead
from .engine.sensors.numbers import Vector
from .factories import announce, register
from .registry import BUILT_IN

__version__ = "0.1.0"
__all__ = ["Camera", "Maze", "NpyPool", "Overhead", "Pool", "Role", "Vector", "register"]

for _name in BUILT_IN:
    announce(_name)
