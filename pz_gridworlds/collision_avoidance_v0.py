"""Version 0 of collision avoidance. Its manual is docs/games/collision_avoidance.md."""

from .engine.plane import Laser, Occupancy
from .environments.factories import Factories
from .games.collision_avoidance import GAME as GAME
from .games.collision_avoidance import generate_cases
from .games.collision_avoidance import rules as rules
from .games.collision_avoidance.cases import Cases

__all__ = [
    "Cases",
    "Laser",
    "Occupancy",
    "batch_env",
    "env",
    "generate_cases",
    "parallel_env",
]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
