"""Reading a map in any of its forms."""

from __future__ import annotations

import os
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from ...foundation import checks
from ...foundation.files import is_file, read_text
from .legend import Reading
from .map_rows import check_is_rows, checked_rows
from .map_text import read_map_text, read_trimmed_rows
from .maps import Maze, NpyPool, Pool, Rows, check_pool_size
from .npy_pools import read_npy_pool
from .wall_grids import is_moving_ai, rows_of_array

_MAX_TEXT_BYTES = 8 * checks.MAX_MAP_SIDE**2
_ADVICE = {
    "a NumPy array": "Pass map=numpy.load(path), or for a pool map=NpyPool(walls, spawns).",
    "an image": "On a grid, pass an array with a one for each cell of wall.",
}


def resolve(source: Any, reading: Reading, named: Mapping[str, Any]) -> str | Rows | Pool | Maze:
    """A `map=` value with its files read, so that it no longer depends on them."""
    legend = reading.legend
    if isinstance(source, NpyPool):
        source = read_npy_pool(source, legend)
    if isinstance(source, Maze):
        if source.apple_patches and legend.site not in legend.ground:
            raise ValueError("This game has no sites, so its mazes take no apple_patches")
        return source
    if not isinstance(source, Pool):
        return _resolve_one(source, reading, named)
    pool = Pool([_resolve_one(member, reading, named) for member in source.maps])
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


def _resolve_one(source: Any, reading: Reading, named: Mapping[str, Any]) -> str | Rows:
    if isinstance(source, str) and source in named:
        return str(source)
    if is_map_text(source):
        return read_map_text(source.replace("\r\n", "\n"), reading, "The map")
    if isinstance(source, str) and not is_file(source):
        raise ValueError(f"{checks.unknown('map', source, named)} No file has that path either.")
    if isinstance(source, str | os.PathLike):
        text = read_text(source, "map", _MAX_TEXT_BYTES, _ADVICE)
        return read_map_text(text, reading, repr(os.fspath(source)))
    source = as_array(source)
    if isinstance(source, np.ndarray):
        return rows_of_array(source, reading)
    check_is_rows(source)
    if source and is_moving_ai(source):
        return read_map_text("\n".join(row.rstrip() for row in source), reading, "The map")
    if source and reading.legend.trim_rows:
        return read_trimmed_rows(source, reading)
    return checked_rows(source, reading)
