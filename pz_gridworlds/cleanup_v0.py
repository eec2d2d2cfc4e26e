"""Version 0 of cleanup. Its manual is docs/games/cleanup.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.cleanup import GAME as GAME
from .games.cleanup import rules as rules
from .games.cleanup.rules import CleanupOptions
from .games.commons.sensors import InView, LastActions

__all__ = ["InView", "LastActions", "batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(CleanupOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(CleanupOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
