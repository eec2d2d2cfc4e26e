"""Version 0 of soccer. Its manual is docs/games/soccer.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.soccer import GAME as GAME
from .games.soccer import rules as rules
from .games.soccer.state import SoccerOptions

__all__ = ["batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(SoccerOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(SoccerOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
