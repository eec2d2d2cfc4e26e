"""Version 0 of foraging. Its manual is docs/games/foraging.md."""

from .environments.factories import Factories
from .games.foraging import GAME as GAME
from .games.foraging import rules as rules

__all__ = ["batch_env", "env", "parallel_env"]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
