"""Version 0 of collision avoidance. Its manual is docs/games/collision_avoidance.md."""

from .engine.plane import Laser, Occupancy
from .environments.factories import Factories
from .games.collision_avoidance import generate_cases
from .games.collision_avoidance.cases import Cases

__all__ = ["Cases", "Laser", "Occupancy", "batch_env", "env", "generate_cases", "parallel_env"]

_factories = Factories("collision_avoidance_v0")
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
