"""Reading maps from text and `.npy` files, and checking them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..files import PathLike, checked_path, is_file, read_text
from .maps import MAX_POOL_CELLS, Maze, NpyPool, Pool

Rows = tuple[str, ...]
SPAWN = "P"
_MAX_TEXT_BYTES = 8 * checks.MAX_MAP_SIDE**2


@dataclass(frozen=True)
class Legend:
    """The letters of a game's maps. `P` is a spawn point; unlisted letters are floor."""

    wall: str = "#"
    floor: str = "."
    ground: Mapping[str, int] = field(default_factory=dict)  # further letters, and their kinds
    walled: bool = False  # the border must be wall, and maps may have a spacer after each cell
    site: str = "A"  # which of `ground` the patches of mazes and `.npy` pools are made of


def resolve(source: Any, legend: Legend, named: Mapping[str, Any]) -> str | Rows | Pool | Maze:
    """A `map=` value with its files read, so that it no longer depends on them."""
    if isinstance(source, NpyPool):
        source = _read_npy_pool(source, legend)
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
    _check_pool_size(len(pool.maps), *sizes[0])
    return pool


def rows_of(resolved: str | Rows | Pool, named: Mapping[str, Rows]) -> list[Rows]:
    members = resolved.maps if isinstance(resolved, Pool) else [resolved]
    return [named[member] if isinstance(member, str) else member for member in members]


def _resolve_one(source: Any, legend: Legend, named: Mapping[str, Any]) -> str | Rows:
    if isinstance(source, str) and source in named:
        return source
    if isinstance(source, str) and not is_file(source):
        raise ValueError(f"{checks.unknown('map', source, named)} No file has that path either.")
    if isinstance(source, str | os.PathLike):
        return _read_map(source, legend)
    return checked_rows(source, legend)


def _read_map(path: PathLike, legend: Legend) -> Rows:
    """Editors trim spaces from the ends of lines, so these count for nothing."""
    if os.fspath(path).endswith(".npy"):
        raise ValueError("A .npy pool has several files: pass map=NpyPool(walls, spawns)")
    lines = [line.rstrip() for line in read_text(path, "map", _MAX_TEXT_BYTES).split("\n")]
    filled = [index for index, line in enumerate(lines) if line]
    where = f"{os.fspath(path)!r}, line"
    if not filled:
        raise ValueError(f"The map file {os.fspath(path)!r} is empty")
    rows = lines[filled[0] : filled[-1] + 1]
    width = max(map(len, rows))
    _check_size(len(rows), width // 2 if legend.walled else width)
    _check_nothing_strays(rows, legend, where, filled[0] + 1)
    if not legend.walled:
        rows = [row.ljust(width) for row in rows]
    return checked_rows(rows, legend, where, filled[0] + 1)


def _check_nothing_strays(rows: list[str], legend: Legend, where: str, first: int) -> None:
    """A title or a blank line beside a walled map would silently become a row of floor."""
    between_walls = [row.strip()[:1] == legend.wall == row[-1:] for row in rows]
    solid = [index for index, row in enumerate(rows) if set(row.strip()) == {legend.wall}]
    if len(solid) < 2 or not all(between_walls[i] for i in range(solid[0], solid[-1]) if rows[i]):
        return
    known = {legend.wall, legend.floor, SPAWN, " ", *legend.ground}
    for index, row in enumerate(rows):
        if (not row) if solid[0] < index < solid[-1] else not set(row) <= known:
            problem = "blank line" if not row else "text outside the map's walls"
            raise ValueError(f"{where} {first + index}: {problem}. Remove it.")


def checked_rows(rows: Any, legend: Legend, where: str = "Map row", first: int = 0) -> Rows:
    """Rows in the legend's own letters, without spacers."""
    if not isinstance(rows, list | tuple) or not all(isinstance(row, str) for row in rows):
        raise TypeError(
            "map must be a built-in name, a path, a list of rows, a Pool, an NpyPool or a Maze, "
            f"not {checks.shown(rows)}"
        )
    if legend.walled and rows and rows[0][:3:2] == 2 * legend.wall != rows[0][:2]:
        rows = [_without_spacers(row, legend, f"{where} {first + i}") for i, row in enumerate(rows)]
    _check_size(len(rows), len(rows[0]) if rows else 0)
    for index, row in enumerate(rows):
        place = f"{where} {first + index}"
        if not row.isprintable():
            odd = next(letter for letter in row if not letter.isprintable())
            raise ValueError(f"{place} has the character {odd!r}, which is no cell")
        edge = row if index in (0, len(rows) - 1) else row[:1] + row[-1:]
        if legend.walled and set(edge) != {legend.wall}:
            raise ValueError(f"{place}: the border must be all wall ({legend.wall})")
        if len(row) != len(rows[0]):
            raise ValueError(f"{place} has {len(row)} cells, but the first row has {len(rows[0])}")
    unlisted = set("".join(rows)) - {legend.wall, SPAWN, *legend.ground}
    as_floor = dict.fromkeys(map(ord, unlisted), legend.floor)
    return tuple(row.translate(as_floor) for row in rows)


def _without_spacers(row: str, legend: Legend, place: str) -> str:
    for column in range(1, len(row), 2):
        if row[column] in (legend.wall, SPAWN):
            raise ValueError(
                f"{place}: {row[column]!r} in column {column + 1} lies between two cells. "
                "In a spaced map, every second character is a spacer."
            )
    return row[::2]


def _check_size(height: int, width: int) -> None:
    if not (1 <= height <= checks.MAX_MAP_SIDE and 1 <= width <= checks.MAX_MAP_SIDE):
        raise ValueError(
            f"The map is {height} × {width}, but each side must be 1 to {checks.MAX_MAP_SIDE} cells"
        )


def _check_pool_size(count: int, height: int, width: int) -> None:
    _check_size(height, width)
    if count * height * width > MAX_POOL_CELLS:
        raise ValueError(f"A pool holds at most {MAX_POOL_CELLS:,} cells. Use fewer maps.")


def _read_npy_pool(pool: NpyPool, legend: Legend) -> Pool:
    paths = {legend.wall: pool.walls, SPAWN: pool.spawns}
    if pool.apples is not None:
        if legend.site not in legend.ground:
            raise ValueError("This game has no sites, so its pools take no apples file")
        paths[legend.site] = pool.apples
    layers = {letter: _open_npy(path) for letter, path in paths.items()}
    shapes: Sequence[tuple[int, ...]] = [layer.shape for layer in layers.values()]
    if len(set(shapes)) > 1:
        raise ValueError(f"A pool's files must have one shape, but these have {shapes}")
    available, _, height, width = shapes[0]
    count = pool.n_maps or available
    if count > available:
        raise ValueError(f"n_maps is {count}, but the pool has only {available} maps")
    _check_pool_size(count, height, width)

    letters = np.full((count, height, width), ord(legend.floor), np.uint8)
    for letter, layer in layers.items():
        cells = layer[:count, 0]
        if not np.isin(cells, (0, 1)).all():
            raise ValueError(f"{os.fspath(paths[letter])!r} must hold only zeros and ones")
        for index, row, col in np.argwhere((cells == 1) & (letters != ord(legend.floor)))[:1]:
            raise ValueError(f"Map {index} of the pool has two things at [{row}, {col}]")
        letters[cells == 1] = ord(letter)
    return Pool([[row.tobytes().decode() for row in plan] for plan in letters])


def _open_npy(path: PathLike) -> NDArray[Any]:
    """Mapped, so that a header that claims a huge array allocates nothing."""
    file = checked_path(path, "pool", 8 * MAX_POOL_CELLS)
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(file, mode="r")
    except Exception as error:  # NumPy's header parser raises many kinds
        raise ValueError(f"{str(file)!r} is not a .npy file of numbers: {error}") from error
    if array.ndim != 4 or array.shape[1] != 1 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{str(file)!r} must hold numbers shaped (maps, 1, height, width), "
            f"not {array.dtype} {array.shape}"
        )
    return array
