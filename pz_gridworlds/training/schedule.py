"""Settings of the recipe and options of the game that move linearly during a run."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any, TypeVar

from ..engine.definition.options import Options
from ..foundation import checks
from .recipes import CommonRecipe

R = TypeVar("R", bound=CommonRecipe)
_LAST_RATE = 0.05  # of the first


def check_keys(keys: Iterable[str], recipe: type[CommonRecipe], options: type[Options]) -> None:
    """Each names one number that may change."""
    for key in keys:
        checks.one_of("key of schedule:", key, [*recipe._movable(), *options._movable()])
        if key in recipe.names() and key in options.names():
            raise ValueError(f"The schedule's {key} is both a setting and an option. Rename one")


def check_ends(recipe: CommonRecipe, options: Options) -> None:
    """Both ends of every move are allowed."""
    for steps in (0, 2**53):
        options.changed(scheduled(recipe, options, steps, 1)[1])


def scheduled(recipe: R, options: Options, steps: int, total: int) -> tuple[R, dict[str, Any]]:
    """After so many agent steps: the recipe, and the options that have moved."""
    settings: dict[str, Any] = {
        "learning_rate": recipe.learning_rate * max(1 - steps / total, _LAST_RATE)
    }
    settings |= recipe._scheduled(recipe.schedule, steps)
    moves = {k: move for k, move in (recipe.schedule or {}).items() if k not in recipe.names()}
    values = options._scheduled(moves, steps)
    changes = {key: value for key, value in values.items() if value != getattr(options, key)}
    return dataclasses.replace(recipe, **settings), changes
