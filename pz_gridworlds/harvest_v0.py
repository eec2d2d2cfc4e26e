"""Version 0 of harvest. Its manual is docs/games/harvest.md."""

from .environments.factories import Factories
from .games.commons.sensors import InView, LastActions
from .games.harvest import GAME as GAME
from .games.harvest import rules as rules

__all__ = ["InView", "LastActions", "batch_env", "env", "parallel_env"]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
