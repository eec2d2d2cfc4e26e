"""Version 0 of matrix. Its manual is docs/games/matrix.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.matrix import GAME as GAME
from .games.matrix import rules as rules
from .games.matrix.senses import InteractionInventories
from .games.matrix.state import MatrixOptions

__all__ = ["InteractionInventories", "batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(MatrixOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(MatrixOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
