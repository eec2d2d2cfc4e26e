"""Version 0 of foraging. Its manual is docs/games/foraging.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.foraging import GAME as GAME
from .games.foraging import rules as rules
from .games.foraging.state import ForagingOptions

__all__ = ["batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(ForagingOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(ForagingOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
