"""Version 0 of lasertag. Its manual is docs/games/lasertag.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.lasertag import GAME as GAME
from .games.lasertag import rules as rules
from .games.lasertag.rules import LaserTagOptions

__all__ = ["batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(LaserTagOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(LaserTagOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
