"""Version 0 of treasure hunt. Its manual is docs/games/treasure_hunt.md."""

from .environments.factories import Factories
from .games.treasure_hunt import GAME as GAME
from .games.treasure_hunt import rules as rules

__all__ = ["batch_env", "env", "parallel_env"]

_factories = Factories(GAME.id)
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
