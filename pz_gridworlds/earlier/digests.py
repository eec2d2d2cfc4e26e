"""Digests of a user's code, as releases before 0.4 took them."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Collection, Mapping, Sequence
from types import ModuleType
from typing import Any

from .. import registry
from ..engine import Game, GridGame
from ..foundation.checks import MAX_STEPS
from ..foundation.fingerprints import Reader, source_of
from ..games.foraging.state import MAX_LEVEL
from ..games.lasertag.rules import MAX_HP
from .recipes import FIXED_BEFORE_FORMAT_4, OLD_NAMES

_OLD_CLASSES = {"PPORecipe": "Recipe"}
_NEW_OPTIONS = ("lossy_map", "allow_missing_sites", "svo_form", *FIXED_BEFORE_FORMAT_4)

# Of each built-in game's rules. A variant's digest has all that it keeps of them.
OF_GAMES = {
    "snake_v0": "e149a51db8f0ba2f",
    "lasertag_v0": "e2bd4f3936fb048a",
    "harvest_v0": "fd9083e7bada031f",
    "cleanup_v0": "753e871ec863104e",
    "collision_avoidance_v0": "815e57823f46148a",
    "soccer_v0": "c14b2df0a229666b",
    "treasure_hunt_v0": "8c40f9025502fa1b",
    "foraging_v0": "a6189a1a207ede4d",
    "matrix_v0": "b53e5a8cc2f60c50",
    "kitchen_v0": "b5d2850f22691f33",
    "warehouse_v0": "05e9221b25a9311d",
}

_NEW_FIELDS = ("shapes_rewards", "episodes")
# A grid game listed here the fields that its agents now declare as saved.
_SCENE_FIELDS = {
    "lasertag_v0": {"hp": (1, MAX_HP)},
    "harvest_v0": {"away": (0, MAX_STEPS)},
    "foraging_v0": {"level": (1, MAX_LEVEL)},
}


def rules_in_0_3(game: Game, rules: Mapping[str, Any]) -> list[Any]:
    """What a digest read of a game, from the fields that one reads today."""
    values = [type(game), *(value for name, value in rules.items() if name not in _NEW_FIELDS)]
    if isinstance(game, GridGame):
        own = {f.name for f in dataclasses.fields(game)} - {
            f.name for f in dataclasses.fields(GridGame)
        }
        saved = (_SCENE_FIELDS.get(base.id) for base in bases_of(game))
        values.insert(len(values) - len(own & rules.keys()), next(filter(None, saved), {}))
    return values


def bases_of(game: Game) -> list[Game]:
    """The built-in games whose worlds it extends."""
    return [base for base in map(registry.find, OF_GAMES) if issubclass(game.world, base.world)]


class EarlierReader(Reader):
    """`unread` names the values that it passes over."""

    def __init__(self, values: Sequence[Any]) -> None:
        super().__init__(values)
        self.unread: list[str] = []

    def _member(self, cls: type, name: str) -> Any:
        """It also read a dataclass's `__repr__`, which names every field, ours included."""
        value = vars(cls)[name]
        if name == "__repr__" and dataclasses.is_dataclass(cls) and hasattr(value, "__wrapped__"):
            fields = dataclasses.fields(cls)
            kept = (each.name for each in fields if each.repr and each.name not in _NEW_OPTIONS)
            names = [OLD_NAMES.get(name, name) for name in kept]
            return dataclasses.make_dataclass(cls.__name__, names).__repr__
        if inspect.isfunction(value) and source_of(value.__code__):
            return value
        return super()._member(cls, name)

    def _parts(self, value: Any) -> list[Any]:
        is_ours = isinstance(value, type) and not self._is_own(value)
        return (
            [_OLD_CLASSES.get(value.__name__, value.__name__)] if is_ours else super()._parts(value)
        )

    def _details(self, value: Any) -> list[Any]:
        name = getattr(value, "__name__", type(value).__name__)
        is_container = isinstance(value, ModuleType | Collection)
        if not (is_container or name.startswith("_") or self._parts(value)):
            self.unread.append(name)
        return []
