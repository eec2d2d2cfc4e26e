"""A study's TOML file: its conditions and sweeps, or the one condition that a single run takes."""

from __future__ import annotations

import itertools
import json
import math
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..earlier.recipes import renamed
from ..environments.any_game import AnyGame
from ..foundation import checks
from ..foundation.files import PathLike, read_text
from ..foundation.layers import Layer
from ..foundation.serialise import as_typed, from_plain, with_calls
from ..foundation.settings import Settings

ONLY_CONDITION = "default"  # the name of a file's settings, if it has no conditions
CONDITION = "condition:"  # before a name, it stands for that condition's runs
MAX_RUNS = 10_000
_KEYS = (
    "game", "algorithm", "steps", "seeds", "recipe", "options", "evaluate", "cross_play", "sweep",
    "init", "report",
)  # fmt: skip
_PLAIN_KEYS, _TABLES = ("game", "algorithm"), ("options", "recipe")  # which can be swept
_MAX_BYTES = 2**20

Grid = dict[str, list[Any]]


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
        grids = {name: grid_of(common, own) for name, own in named.items()}
        _check_size(common, named, grids)
        conditions: dict[str, dict[str, Any]] = {}
        for name, own in named.items():
            for swept in combinations(grids[name]):
                if (label := label_of(name, swept)) in conditions:
                    raise ValueError(f"two conditions would be named {checks.shown(label)}")
                places = {
                    repr(os.fspath(path)): common,
                    f"the condition {name!r}": own,
                    "the sweep": as_settings(swept),
                }
                settings = _layered(places)
                conditions[label] = settings | {"condition": name, "swept": swept}
        return conditions


def read_config(path: PathLike, condition: str | None = None) -> dict[str, Any]:
    """`game`, `steps`, `seed`, `init`, `recipe` and `options`, of one condition."""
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


def options_in(layers: Sequence[Layer], game: AnyGame) -> list[Layer]:
    """A table is read once its game is loaded, because it may name a sensor of that game's."""
    return [
        layer.having(as_typed(game.options, with_calls(from_plain(layer.values, str))))
        for layer in layers
    ]


def settings_in(layers: Sequence[Layer], recipe: type[Settings]) -> list[Layer]:
    return [layer.having(as_typed(recipe, renamed(layer.values))) for layer in layers]


def label_of(condition: str, swept: Mapping[str, Any]) -> str:
    """As in `plain, algorithm=qmix, gamma=0.9`."""
    values = [f"{short(key)}={text_of(value)}" for key, value in swept.items()]
    return ", ".join(values if values and condition == ONLY_CONDITION else [condition, *values])


def _check_size(
    common: Mapping[str, Any], named: Mapping[str, Any], grids: Mapping[str, Grid]
) -> None:
    runs = 0
    for name, own in named.items():
        seeds = own.get("seeds", common.get("seeds"))
        runs += size_of(grids[name]) * (len(seeds) if seeds and type(seeds) is list else 1)
    if runs > MAX_RUNS:
        raise ValueError(f"it has {runs:,} runs, and a study holds at most {MAX_RUNS:,}")


def _layered(places: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`places` has the settings of each part of the file, of which a later one wins."""
    merged = {key: value for settings in places.values() for key, value in settings.items()}
    if isinstance(steps := merged.get("steps"), float) and steps.is_integer():  # as in 2e6
        merged["steps"] = int(steps)
    if not isinstance(merged.get("game", ""), str):
        raise TypeError("game must be a name, the path of a .py file, or module:function")
    if not isinstance(merged.get("algorithm", ""), str):
        raise TypeError("algorithm must be a name, or file.py:Class")
    if not isinstance(merged.get("init", ""), str):
        raise TypeError("init must be a path, or condition:NAME")
    merged["init"] = None if merged.get("init") == "none" else merged.get("init")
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


def grid_of(common: Mapping[str, Any], own: Mapping[str, Any]) -> Grid:
    """The values of each swept key, from the file's `common` settings and a condition's `own`."""
    grid = _flattened(common.get("sweep", {})) | _flattened(own.get("sweep", {}))
    for key, values in grid.items():
        table, _, name = key.partition(".")
        if not (key in _PLAIN_KEYS or (table in _TABLES and name)):
            known = [*_PLAIN_KEYS, *(f"{each}.NAME" for each in _TABLES)]
            raise ValueError(checks.unknown("sweep key", key, known))
        what = f"the sweep of {checks.shown(key)}"
        if not checks.sequence(what, values):
            raise ValueError(f"{what} is empty. List one value or more")
        if len({text_of(_as_whole(value)) for value in values}) < len(values):
            raise ValueError(f"{what} lists a value twice")
        if name in checks.mapping(table, own.get(table, {})) if name else key in own:
            raise ValueError(
                f"a condition sets {key}, which is swept. Give that condition a sweep of its own, "
                "with the one value"
            )
    return grid


def size_of(grid: Grid) -> int:
    return math.prod(map(len, grid.values()))


def combinations(grid: Grid) -> Iterator[dict[str, Any]]:
    """The last key changes fastest. An empty grid has one combination."""
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def as_settings(swept: Mapping[str, Any]) -> dict[str, Any]:
    """As a condition would write these values."""
    settings: dict[str, Any] = {}
    for key, value in swept.items():
        table, _, name = key.partition(".")
        settings[table] = {**settings.get(table, {}), name: value} if name else value
    return settings


def short(key: str) -> str:
    """A key without its table."""
    return key.partition(".")[2] or key


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def identity_of(swept: Mapping[str, Any]) -> dict[str, str]:
    """The same however the file writes these values."""
    return {key: text_of(_as_whole(value)) for key, value in sorted(swept.items())}


def _as_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _flattened(sweep: Any) -> Grid:
    """TOML reads `options.preset`, without quotes, as a table within the sweep."""
    grid: Grid = {}
    for key, values in checks.mapping("sweep", sweep).items():
        is_table = key in _TABLES and isinstance(values, Mapping) and values
        grid |= {f"{key}.{name}": v for name, v in values.items()} if is_table else {key: values}
    return grid
