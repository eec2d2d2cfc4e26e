"""Version 0 of lasertag. Its manual is docs/games/lasertag.md."""

from .environments.factories import Factories
from .games.lasertag import GAME as GAME
from .games.lasertag import rules as rules

__all__ = ["batch_env", "env", "parallel_env"]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
