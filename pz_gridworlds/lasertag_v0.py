"""Version 0 of lasertag. Its manual is docs/games/lasertag.md."""

from .environments.factories import Factories

__all__ = ["batch_env", "env", "parallel_env"]

_factories = Factories("lasertag_v0")
parallel_env, env, batch_env = _factories.parallel_env, _factories.env, _factories.batch_env
