"""Version 0 of harvest. Its manual is docs/games/harvest.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.commons.sensors import InView, LastActions
from .games.harvest import GAME as GAME
from .games.harvest import rules as rules
from .games.harvest.rules import HarvestOptions

__all__ = ["InView", "LastActions", "batch_env", "env", "parallel_env"]


@dataclass(frozen=True)
class _Single(HarvestOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(HarvestOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
