"""Version 0 of snake. Its manual is docs/games/snake.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.snake import GAME as GAME
from .games.snake import rules as rules
from .games.snake.rules import SnakeOptions

__all__ = ["batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(SnakeOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(SnakeOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
