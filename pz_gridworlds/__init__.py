"""Multi-agent reinforcement learning games as PettingZoo environments, on one compiled engine."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from . import registry

if TYPE_CHECKING:
    from .datasets import load_recordings
    from .engine.definition.options import Role
    from .engine.formats.maps import Maze, NpyPool, Pool
    from .engine.plane import Laser, Occupancy, Rays
    from .engine.sensors.images import Camera, Overhead
    from .engine.sensors.masks import ActionMask
    from .engine.sensors.numbers import Vector
    from .environments.factories import register
    from .evaluation.evaluate import evaluate
    from .evaluation.rollouts import rollouts
    from .policies import batched, load_policy
    from .testing import check_game
    from .web.watching import watch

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
    "load_recordings",
    "register",
    "rollouts",
    "watch",
]

# These need the engine, and so Numba. Each is imported when it is first asked for.
_MODULES = {
    "ActionMask": "engine.sensors.masks",
    "Camera": "engine.sensors.images",
    "Laser": "engine.plane",
    "Maze": "engine.formats.maps",
    "NpyPool": "engine.formats.maps",
    "Occupancy": "engine.plane",
    "Overhead": "engine.sensors.images",
    "Pool": "engine.formats.maps",
    "Rays": "engine.plane",
    "Role": "engine.definition.options",
    "Vector": "engine.sensors.numbers",
    "batched": "policies",
    "check_game": "testing",
    "evaluate": "evaluation",
    "load_policy": "policies",
    "load_recordings": "datasets",
    "register": "environments.factories",
    "rollouts": "evaluation",
    "watch": "web.watching",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


for _name, _version in registry.BUILT_IN_GAMES:
    registry.announce(_name, _version)
