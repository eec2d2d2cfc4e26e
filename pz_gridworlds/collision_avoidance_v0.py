"""Version 0 of collision avoidance. Its manual is docs/games/collision_avoidance.md."""

from dataclasses import dataclass

from .environments.factories import BatchKeywords, Factories, Keywords, taking
from .games.collision_avoidance import GAME as GAME
from .games.collision_avoidance import generate_cases
from .games.collision_avoidance import rules as rules
from .games.collision_avoidance.cases import Cases
from .games.collision_avoidance.state import CollisionOptions

__all__ = [
    "Cases",
    "batch_env",
    "env",
    "generate_cases",
    "parallel_env",
]


@dataclass(frozen=True)
class _Single(CollisionOptions, Keywords): ...


@dataclass(frozen=True)
class _Batch(CollisionOptions, BatchKeywords): ...


_factories = Factories(GAME.id)
parallel_env = taking(_Single, _factories.parallel_env)
env = taking(_Single, _factories.env)
batch_env = taking(_Batch, _factories.batch_env)
