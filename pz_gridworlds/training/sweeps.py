"""A study's `[sweep]`: every combination of some keys' values."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from ..foundation import checks

Grid = dict[str, list[Any]]
_PLAIN_KEYS, _TABLES = ("game", "algorithm"), ("options", "recipe")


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
