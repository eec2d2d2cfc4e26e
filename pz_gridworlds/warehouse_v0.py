"""Version 0 of the warehouse. Its manual is docs/games/warehouse.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.warehouse import GAME as GAME
from .games.warehouse import rules as rules
from .games.warehouse.state import WarehouseOptions

__all__ = ["batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(WarehouseOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(WarehouseOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
