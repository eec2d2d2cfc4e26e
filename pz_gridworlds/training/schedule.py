"""Settings of the recipe and options of the game that move linearly during a run."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeVar

from ..engine.definition.options import Options
from ..foundation import checks
from ..foundation.settings import Scope, Settings
from .recipes import CommonRecipe

R = TypeVar("R", bound=CommonRecipe)
_LAST_RATE = 0.05  # of the first


def check_schedule(recipe: CommonRecipe, options: Options) -> None:
    """Every key names a number that may change, and both of its ends are allowed."""
    for key in recipe.schedule or ():
        checks.one_of("key of schedule:", key, [*_movable(recipe), *_movable(options)])
    for steps in (0, 2**53):
        options.changed(scheduled(recipe, options, steps, 1)[1])


def scheduled(recipe: R, options: Options, steps: int, total: int) -> tuple[R, dict[str, Any]]:
    """After so many agent steps: the recipe, and the options that have moved."""
    settings: dict[str, Any] = {
        "learning_rate": recipe.learning_rate * max(1 - steps / total, _LAST_RATE)
    }
    changes: dict[str, Any] = {}
    for key, (first, last, length) in (recipe.schedule or {}).items():
        owner, values = (recipe, settings) if key in recipe.names() else (options, changes)
        share = min(steps / length, 1)
        value = (1 - share) * first + share * last
        values[key] = round(value) if isinstance(getattr(owner, key), int) else value
    changes = {key: value for key, value in changes.items() if value != getattr(options, key)}
    return dataclasses.replace(recipe, **settings), changes


def _movable(settings: Settings) -> list[str]:
    numbers = (name for name in settings.names() if type(getattr(settings, name)) in (int, float))
    return [name for name in numbers if name not in settings.names(Scope.FIXED)]
