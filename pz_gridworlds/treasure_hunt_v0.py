"""Version 0 of treasure hunt. Its manual is docs/games/treasure_hunt.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.treasure_hunt import GAME as GAME
from .games.treasure_hunt import rules as rules
from .games.treasure_hunt.rules import TreasureOptions

__all__ = ["batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(TreasureOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(TreasureOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
