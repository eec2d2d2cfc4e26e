"""Version 0 of the kitchen. Its manual is docs/games/kitchen.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.kitchen import GAME as GAME
from .games.kitchen import rules as rules
from .games.kitchen.senses import KitchenPlanes
from .games.kitchen.state import KitchenOptions

__all__ = ["KitchenPlanes", "batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(KitchenOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(KitchenOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
