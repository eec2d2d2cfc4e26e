"""Version 0 of soccer. Its manual is docs/games/soccer.md."""

from .environments.factories import Factories
from .games.soccer import GAME as GAME
from .games.soccer import rules as rules

__all__ = ["batch_env", "env", "parallel_env"]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
