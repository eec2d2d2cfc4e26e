"""Version 0 of matrix. Its manual is docs/games/matrix.md."""

from .environments.factories import Factories
from .games.matrix import GAME as GAME
from .games.matrix import rules as rules
from .games.matrix.senses import InteractionInventories

__all__ = ["InteractionInventories", "batch_env", "env", "parallel_env"]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
