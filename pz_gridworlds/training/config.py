"""Settings from a TOML file: a study's conditions, or the one that a single run takes."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..earlier.recipes import renamed
from ..engine.definition.game import Game
from ..foundation import checks
from ..foundation.files import PathLike, read_text
from ..foundation.layers import Layer
from ..foundation.serialise import as_typed, from_plain, with_calls
from ..foundation.settings import Settings
from . import sweeps

ONLY_CONDITION = "default"  # the name of a file's settings, if it has no conditions
MAX_RUNS = 10_000
_KEYS = (
    "game", "algorithm", "steps", "seeds", "recipe", "options", "evaluate", "cross_play", "sweep",
)  # fmt: skip
_MAX_BYTES = 2**20


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Say where in a file the cause of an error lies."""
    try:
        yield
    except (ValueError, TypeError, OSError) as error:
        raise ValueError(f"In {place}: {error}") from error


def read_conditions(path: PathLike) -> dict[str, dict[str, Any]]:
    """Each condition's settings over the file's own, once for each combination of its sweep.

    They are listed by their labels. Each has its `condition` and its `swept` values. Its `options`
    and its `recipe` are lists of layers, and its `evaluate` has such a list for each evaluation.
    """
    text = read_text(path, "config", _MAX_BYTES)
    with blaming(repr(os.fspath(path))):
        keys = (*_KEYS, "compare", "conditions")
        common = dict(checks.mapping("the file", tomllib.loads(text), keys))
        named = checks.mapping("conditions", common.pop("conditions", {})) or {ONLY_CONDITION: {}}
        for name, own in named.items():
            checks.mapping(f"conditions.{checks.shown(name)}", own, _KEYS)
        grids = {name: sweeps.grid_of(common, own) for name, own in named.items()}
        _check_size(common, named, grids)
        conditions: dict[str, dict[str, Any]] = {}
        for name, own in named.items():
            for swept in sweeps.combinations(grids[name]):
                if (label := label_of(name, swept)) in conditions:
                    raise ValueError(f"two conditions would be named {checks.shown(label)}")
                places = {
                    repr(os.fspath(path)): common,
                    f"the condition {name!r}": own,
                    "the sweep": sweeps.as_settings(swept),
                }
                settings = _layered(places)
                conditions[label] = settings | {"condition": name, "swept": swept}
        return conditions


def read_config(path: PathLike, condition: str | None = None) -> dict[str, Any]:
    """`game`, `steps`, `seed`, `recipe` and `options`, of one condition."""
    conditions = read_conditions(path)
    with blaming(repr(os.fspath(path))):
        if condition is None and len(conditions) > 1:
            names = ", ".join(map(repr, conditions))
            raise ValueError(f"choose one of its conditions with --condition: {names}")
        name = next(iter(conditions)) if condition is None else condition
        chosen = conditions[checks.one_of("condition", name, conditions)]
        return chosen | {
            "seed": next(iter(checks.sequence("seeds", chosen.get("seeds", ()))), None)
        }


def options_in(layers: Sequence[Layer], game: Game) -> list[Layer]:
    """A table is read once its game is loaded, because it may name a sensor of that game's."""
    return [
        layer.having(as_typed(game.options, with_calls(from_plain(layer.values, str))))
        for layer in layers
    ]


def settings_in(layers: Sequence[Layer], recipe: type[Settings]) -> list[Layer]:
    return [layer.having(as_typed(recipe, renamed(layer.values))) for layer in layers]


def label_of(condition: str, swept: Mapping[str, Any]) -> str:
    """As in `plain, algorithm=qmix, gamma=0.9`."""
    values = [f"{sweeps.short(key)}={sweeps.text_of(value)}" for key, value in swept.items()]
    return ", ".join(values if values and condition == ONLY_CONDITION else [condition, *values])


def _check_size(
    common: Mapping[str, Any], named: Mapping[str, Any], grids: Mapping[str, sweeps.Grid]
) -> None:
    runs = 0
    for name, own in named.items():
        seeds = own.get("seeds", common.get("seeds"))
        runs += sweeps.size_of(grids[name]) * (len(seeds) if seeds and type(seeds) is list else 1)
    if runs > MAX_RUNS:
        raise ValueError(f"it has {runs:,} runs, and a study holds at most {MAX_RUNS:,}")


def _layered(places: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`places` has the settings of each part of the file, of which a later one wins."""
    merged = {key: value for settings in places.values() for key, value in settings.items()}
    if isinstance(steps := merged.get("steps"), float) and steps.is_integer():  # as in 2e6
        merged["steps"] = int(steps)
    if not isinstance(merged.get("game", ""), str):
        raise TypeError("game must be a name or the path of a .py file")
    if not isinstance(merged.get("algorithm", ""), str):
        raise TypeError("algorithm must be a name, or file.py:Class")
    for key in ("recipe", "options"):
        tables = ((place, own[key]) for place, own in places.items() if key in own)
        merged[key] = [Layer(place, checks.mapping(key, table)) for place, table in tables]
    # A list of evaluations replaces what is before it, and a table goes into each of them.
    merged["evaluate"] = [[]]
    for place, own in places.items():
        source, given = f"evaluate, in {place}", own.get("evaluate", {})
        if isinstance(given, list):
            merged["evaluate"] = [[Layer(source, checks.mapping("evaluate", t))] for t in given]
        else:
            for layers in merged["evaluate"]:
                layers.append(Layer(source, checks.mapping("evaluate", given)))
    return merged
