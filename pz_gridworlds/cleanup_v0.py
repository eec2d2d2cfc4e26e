"""Version 0 of cleanup. Its manual is docs/games/cleanup.md."""

from .environments.factories import Factories
from .games.cleanup import GAME as GAME
from .games.cleanup import rules as rules
from .games.commons.sensors import InView, LastActions

__all__ = ["InView", "LastActions", "batch_env", "env", "parallel_env"]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
