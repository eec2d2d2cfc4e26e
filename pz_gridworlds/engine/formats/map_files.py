"""Reading a map in any of its forms, and checking it."""

from __future__ import annotations

import os
import re
import textwrap
import warnings
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from ...foundation import checks
from ...foundation.files import is_file, read_text
from .legend import SPAWN, Legend
from .maps import Maze, NpyPool, Pool, Rows, check_pool_size, check_size
from .npy_pools import read_npy_pool
from .wall_grids import is_moving_ai, moving_ai_walls, rows_of_walls

_MAX_TEXT_BYTES = 8 * checks.MAX_MAP_SIDE**2
_ADVICE = {
    "a NumPy array": "Pass map=numpy.load(path), or for a pool map=NpyPool(walls, spawns).",
    "an image": "On a grid, pass an array with a one for each cell of wall.",
}


def resolve(source: Any, legend: Legend, named: Mapping[str, Any]) -> str | Rows | Pool | Maze:
    """A `map=` value with its files read, so that it no longer depends on them."""
    if isinstance(source, NpyPool):
        source = read_npy_pool(source, legend)
    if isinstance(source, Maze):
        if source.apple_patches and legend.site not in legend.ground:
            raise ValueError("This game has no sites, so its mazes take no apple_patches")
        return source
    if not isinstance(source, Pool):
        return _resolve_one(source, legend, named)
    pool = Pool([_resolve_one(member, legend, named) for member in source.maps])
    sizes = sorted({(len(rows), len(rows[0])) for rows in rows_of(pool, named)})
    if len(sizes) > 1:
        raise ValueError(f"A pool's maps must have one size, but these have {sizes}")
    check_pool_size(len(pool.maps), *sizes[0])
    return pool


def rows_of(resolved: str | Rows | Pool, named: Mapping[str, Rows]) -> list[Rows]:
    members = resolved.maps if isinstance(resolved, Pool) else [resolved]
    return [named[member] if isinstance(member, str) else member for member in members]


def is_map_text(source: Any) -> bool:
    return isinstance(source, str) and "\n" in source


def as_array(source: Any) -> Any:
    """Nested lists of numbers as an array, and arrays of letters as rows. The rest stays."""
    if isinstance(source, np.ndarray) and source.dtype.kind in "SU":
        source = source.astype(str).tolist()
    is_nested = isinstance(source, list | tuple) and all(
        isinstance(row, list | tuple | np.ndarray) and len(row) for row in source
    )
    if not (is_nested and source):
        return source
    if len(set(map(len, source))) > 1:
        raise ValueError("A map's rows must all have one length")
    if all(isinstance(cell, str) and len(cell) == 1 for row in source for cell in row):
        return ["".join(row) for row in source]
    return np.array(source) if isinstance(source[0][0], Number | np.bool_) else source


def _resolve_one(source: Any, legend: Legend, named: Mapping[str, Any]) -> str | Rows:
    if isinstance(source, str) and source in named:
        return str(source)
    if is_map_text(source):
        is_indented = all(row.strip()[:1] in legend.wall for row in _lines(source, legend))
        text = source.replace("\r\n", "\n")
        return _parse(textwrap.dedent(text) if is_indented else text, legend, "The map")
    if isinstance(source, str) and not is_file(source):
        raise ValueError(f"{checks.unknown('map', source, named)} No file has that path either.")
    if isinstance(source, str | os.PathLike):
        text = read_text(source, "map", _MAX_TEXT_BYTES, _ADVICE)
        return _parse(text, legend, repr(os.fspath(source)))
    source = as_array(source)
    if isinstance(source, np.ndarray):
        return checked_rows(rows_of_walls(source, legend), legend)
    _check_is_rows(source)
    if source and is_moving_ai(source):
        return _parse("\n".join(row.rstrip() for row in source), legend, "The map")
    return checked_rows([row.translate(legend.aliases) for row in source], legend)


def _lines(text: str, legend: Legend) -> list[str]:
    """Editors trim spaces from the ends of lines, so these count for nothing."""
    trim = str.strip if legend.strict else str.rstrip
    return [trim(line) for line in text.translate(legend.aliases).split("\n")]


def _parse(text: str, legend: Legend, name: str) -> Rows:
    lines, where = _lines(text, legend), f"{name}, line"
    filled = [index for index, line in enumerate(lines) if line]
    if not filled:
        raise ValueError(f"{name} is empty")
    rows, first = lines[filled[0] : filled[-1] + 1], filled[0] + 1
    if is_moving_ai(rows):
        walls = moving_ai_walls(_lines(text.strip(), Legend()), where, first)
        return checked_rows(rows_of_walls(walls, legend), legend)
    width = max(map(len, rows))
    check_size(len(rows), width // 2 if legend.walled else width)
    _check_nothing_strays(rows, legend, where, first)
    if legend.strict:
        legend.check_letters(set("".join(rows)))
    _check_for_titles(rows, legend, where, first)
    if not (legend.walled or legend.strict):
        rows = [row.ljust(width) for row in rows]
    return checked_rows(rows, legend, where, first)


def _check_nothing_strays(rows: list[str], legend: Legend, where: str, first: int) -> None:
    """A title or a blank line beside a walled map would silently become a row of floor."""
    between_walls = [row.strip()[:1] == legend.wall == row[-1:] for row in rows]
    solid = [index for index, row in enumerate(rows) if set(row.strip()) == {legend.wall}]
    if len(solid) < 2 or not all(between_walls[i] for i in range(solid[0], solid[-1]) if rows[i]):
        return
    for index, row in enumerate(rows):
        if (not row) if solid[0] < index < solid[-1] else not set(row) <= legend.known:
            problem = "blank line" if not row else "text outside the map's walls"
            raise ValueError(f"{where} {first + index}: {problem}. Remove it.")


def _check_for_titles(rows: list[str], legend: Legend, where: str, first: int) -> None:
    """Without walls to lie outside, a title is told by letters that the map has no use for."""
    foreign = [{letter for letter in row if letter.isalnum()} - legend.known for row in rows]
    body = [index for index, letters in enumerate(foreign) if len(letters) < 2]
    for index in (0, len(rows) - 1) if body else ():
        has_word = re.search(r"[^\W\d_]{2}", rows[index])
        if has_word and index not in body and not any(foreign[k] & foreign[index] for k in body):
            raise ValueError(
                f"{where} {first + index}: text outside the map. Remove it, or if it is a row, "
                "say what its letters mean in legend="
            )


def _check_is_rows(rows: Any) -> None:
    if not isinstance(rows, list | tuple) or not all(isinstance(row, str) for row in rows):
        raise TypeError(
            "map must be a built-in name, a path, a list of rows, an array, a Pool, an NpyPool "
            f"or a Maze, not {checks.shown(rows)}"
        )


def checked_rows(rows: Any, legend: Legend, where: str = "Map row", first: int = 0) -> Rows:
    """Rows in the legend's own letters, without spacers."""
    _check_is_rows(rows)
    if legend.walled and rows and rows[0][:3:2] == 2 * legend.wall != rows[0][:2]:
        rows = [_without_spacers(row, legend, f"{where} {first + i}") for i, row in enumerate(rows)]
    check_size(len(rows), len(rows[0]) if rows else 0)
    for index, row in enumerate(rows):
        place = f"{where} {first + index}"
        if not row.isprintable():
            odd = next(letter for letter in row if not letter.isprintable())
            raise ValueError(f"{place} has the character {odd!r}, which is no cell")
        edge = row if index in (0, len(rows) - 1) else row[:1] + row[-1:]
        if legend.walled and set(edge) != {legend.wall}:
            raise ValueError(
                f"{place}: the border must be all wall ({legend.wall}). "
                "If the map has another letter for that, name it in legend="
            )
        if len(row) != len(rows[0]):
            raise ValueError(f"{place} has {len(row)} cells, but the first row has {len(rows[0])}")
    letters = set("".join(rows))
    legend.check_letters(letters)
    unlisted = letters - {legend.wall, SPAWN, *legend.ground}
    as_floor = dict.fromkeys(map(ord, unlisted), legend.floor)
    return tuple(row.translate(as_floor) for row in rows)


def _without_spacers(row: str, legend: Legend, place: str) -> str:
    for column in range(1, len(row), 2):
        if row[column] in (legend.wall, SPAWN, *legend.ground):
            warnings.warn(
                f"{place}: {row[column]!r} in column {column + 1} lies between two cells, and is "
                "skipped. In a spaced map, every second character is a spacer.",
                stacklevel=2,
            )
    return row[::2]
