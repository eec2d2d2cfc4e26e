"""Wall maps in all their forms, stretched or laid over the map's square."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from ...foundation.files import is_file
from .legend import Legend
from .map_files import as_array, is_map_text, resolve, rows_of
from .maps import MAX_POOL_CELLS, Pool, Rows
from .ros_maps import RosMap
from .wall_grids import rows_of_walls
from .wall_images import walls_of_array, walls_of_image

LEGEND = Legend(wall="#", floor=".", open_cell=".")
_TEXT_SUFFIXES, _ROS_SUFFIXES = (".txt", ".map", ".npy"), (".yaml", ".yml")


def resolve_walls(options: Any, given: Collection[str], named: Mapping[str, Any]) -> dict[str, Any]:
    """Changes to the options: `map` as None, a name, rows or a pool of those, with its files read.

    A ROS map also sets the size of the square, as far as the caller has not `given` it.
    """
    source, legend = options.map, LEGEND.reading(options.legend)
    square = {name: getattr(options, name) for name in ("map_cells", "map_resolution")}
    if source is None:
        return {}
    if isinstance(source, Pool):
        if len(source.maps) * options.map_cells**2 > MAX_POOL_CELLS:
            raise ValueError(f"A pool holds at most {MAX_POOL_CELLS:,} cells. Use fewer maps.")
        members = [_resolve_one(member, legend, named, **square) for member in source.maps]
        return {"map": Pool(members), "legend": None}
    if _suffix(source, named) in _ROS_SUFFIXES:
        source = RosMap.read(source)
        square = source.square(**{name: value for name, value in square.items() if name in given})
    return {"map": _resolve_one(source, legend, named, **square), "legend": None, **square}


def wall_cells(resolved: Any, cells: int, named: Mapping[str, Any]) -> list[NDArray[np.bool_]]:
    """Each map stretched over the square of `cells` × `cells`."""
    maps = [] if resolved is None else rows_of(resolved, named)
    return [_resized(_walls_in(rows), cells) for rows in maps]


def _resolve_one(
    source: Any, legend: Legend, named: Mapping[str, Any], map_cells: int, map_resolution: float
) -> Any:
    suffix = _suffix(source, named)
    if suffix in _ROS_SUFFIXES:
        source = RosMap.read(source)
    if isinstance(source, RosMap):
        return rows_of_walls(source.walls_on(map_cells, map_resolution), legend)
    source = as_array(source)
    if isinstance(source, np.ndarray) or suffix not in (None, *_TEXT_SUFFIXES):
        walls = walls_of_array(source) if suffix is None else walls_of_image(source)
        _warn_of_losses(walls, map_cells)
        return rows_of_walls(_resized(walls, map_cells), legend)
    if not isinstance(source, str | os.PathLike | list | tuple):
        raise TypeError(
            f"map must be a name, a path, an image, rows or a Pool, not {checks.shown(source)}"
        )
    resolved = resolve(source, legend, named)
    if isinstance(resolved, tuple) and max(len(resolved), len(resolved[0])) > map_cells:
        _warn_of_losses(_walls_in(resolved), map_cells)
    return resolved


def _suffix(source: Any, named: Mapping[str, Any]) -> str | None:
    """None for whatever is no file."""
    is_name = isinstance(source, str) and (source in named or is_map_text(source))
    is_path = isinstance(source, str | os.PathLike) and not is_name and is_file(source)
    return Path(source).suffix.lower() if is_path else None


def _walls_in(rows: Rows) -> NDArray[np.bool_]:
    return np.array([list(row) for row in rows]) == LEGEND.wall  # type: ignore[no-any-return]


def _resized(grid: NDArray[Any], cells: int) -> NDArray[Any]:
    """Nearest neighbour: each cell takes the pixel under its centre."""
    rows, cols = ((2 * np.arange(cells) + 1) * side // (2 * cells) for side in grid.shape)
    return np.asarray(grid[np.ix_(rows, cols)])


def _warn_of_losses(walls: NDArray[np.bool_], cells: int) -> None:
    from scipy import ndimage  # slow to load

    if walls.all():
        warnings.warn("The map is all wall. In an image, only white is free.", stacklevel=2)
    touched = walls
    for axis, side in enumerate(walls.shape):
        touched = np.logical_or.reduceat(touched, np.arange(cells) * side // cells, axis)
    if (touched & ~ndimage.maximum_filter(_resized(walls, cells), 5)).any():
        warnings.warn(
            f"Some walls are too thin to show when the map is shrunk to {cells} cells a side. "
            "Thicken them, or raise map_cells and lower map_resolution.",
            stacklevel=2,
        )
