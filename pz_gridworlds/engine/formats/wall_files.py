"""Wall maps in all their forms, stretched or laid over the map's square."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from ...foundation.files import is_file
from .legend import Legend, Reading
from .map_files import as_array, is_map_text, resolve, rows_of
from .maps import MAX_POOL_CELLS, Pool, Rows
from .ros_maps import FINEST, RosMap
from .wall_images import walls_of_array, walls_of_image

LEGEND = Legend(wall="#", floor=".", open_cell=".")
_ROS_SUFFIXES = (".yaml", ".yml")
# The reader of texts takes these, or says what they are. Any other file is tried as an image.
_TEXT_SUFFIXES = (".txt", ".map", ".scen", ".npy", ".csv", ".jsonl")


def resolve_walls(options: Any, given: Collection[str], named: Mapping[str, Any]) -> dict[str, Any]:
    """Changes to the options: `map` as None, a name, rows or a pool of those, with its files read.

    A ROS map also sets the size of the square, as far as the caller has not `given` it.
    """
    source, reading = options.map, LEGEND.reading(options.legend)
    square = {name: getattr(options, name) for name in ("map_cells", "map_resolution")}
    if source is None:
        return {}
    if isinstance(source, Pool) and len(source.maps) * options.map_cells**2 > MAX_POOL_CELLS:
        raise ValueError(f"A pool holds at most {MAX_POOL_CELLS:,} cells. Use fewer maps.")
    if _suffix(source, named) in _ROS_SUFFIXES:
        source = RosMap.read(source)
        square = source.square(**{name: value for name, value in square.items() if name in given})
    members = source.maps if isinstance(source, Pool) else [source]
    read = [_resolve_one(each, reading, named, options.lossy_map, **square) for each in members]
    resolved = Pool(read) if isinstance(source, Pool) else read[0]
    return {"map": resolved, "legend": None, "lossy_map": False, **square}


def wall_cells(resolved: Any, cells: int, named: Mapping[str, Any]) -> list[NDArray[np.bool_]]:
    """Each map stretched over the square of `cells` × `cells`."""
    maps = [] if resolved is None else rows_of(resolved, named)
    return [_resized(_walls_in(rows), cells) for rows in maps]


def _resolve_one(
    source: Any,
    reading: Reading,
    named: Mapping[str, Any],
    lossy: bool,
    map_cells: int,
    map_resolution: float,
) -> Any:
    suffix = _suffix(source, named)
    source = RosMap.read(source) if suffix in _ROS_SUFFIXES else as_array(source)
    if isinstance(source, RosMap):
        if not lossy:
            source.check_fits(map_cells, map_resolution)
        return _rows_of(source.walls_on(map_cells, map_resolution))
    if isinstance(source, np.ndarray) or suffix not in (None, *_TEXT_SUFFIXES):
        walls = walls_of_array(source, reading) if suffix is None else walls_of_image(source, lossy)
        if walls.all() and not lossy:
            cause = "in an image only white is free. Whiten its floor"
            if suffix is None and source.dtype == np.uint8 and not source.any():
                cause = "uint8 zeros are a black image. For no walls, pass array.astype(bool)"
            raise ValueError(
                f"The map is all wall, since {cause}, or read it as it is with lossy_map=True"
            )
    elif isinstance(source, str | os.PathLike | list | tuple):
        resolved: Any = resolve(source, reading, named)
        walls = _walls_in(rows_of(resolved, named)[0])
        if max(walls.shape) <= map_cells:
            return resolved
    else:
        raise TypeError(
            f"map must be a name, a path, an image, rows or a Pool, not {checks.shown(source)}"
        )
    if not lossy and _loses_walls(walls, map_cells):
        raise ValueError(_too_thin(walls, map_cells, map_resolution))
    return _rows_of(_resized(walls, map_cells))


def _suffix(source: Any, named: Mapping[str, Any]) -> str | None:
    """None for whatever is no file."""
    is_name = isinstance(source, str) and (source in named or is_map_text(source))
    is_path = isinstance(source, str | os.PathLike) and not is_name and is_file(source)
    return Path(source).suffix.lower() if is_path else None


def _walls_in(rows: Rows) -> NDArray[np.bool_]:
    return np.array([list(row) for row in rows]) == LEGEND.wall  # type: ignore[no-any-return]


def _rows_of(walls: NDArray[np.bool_]) -> Rows:
    return tuple(map("".join, np.where(walls, LEGEND.wall, LEGEND.floor)))


def _resized(grid: NDArray[Any], cells: int) -> NDArray[Any]:
    """Nearest neighbour: each cell takes the pixel under its centre."""
    rows, cols = ((2 * np.arange(cells) + 1) * side // (2 * cells) for side in grid.shape)
    return np.asarray(grid[np.ix_(rows, cols)])


def _loses_walls(walls: NDArray[np.bool_], cells: int) -> bool:
    """Whether shrinking drops a wall or a stretch of one, or breaks it into pieces.

    An edge may move by a cell or two, and a sharp corner may come off as a second piece.
    """
    if max(walls.shape) <= cells:
        return False
    from scipy import ndimage  # slow to load

    touched, kept = walls, _resized(walls, cells)
    for axis, side in enumerate(walls.shape):
        touched = np.logical_or.reduceat(touched, np.arange(cells) * side // cells, axis)
    if (touched & ~ndimage.maximum_filter(kept, 5)).any():
        return True
    (pieces, _), (wholes, count) = (ndimage.label(each, np.ones((3, 3))) for each in (kept, walls))
    whole_of_each_piece, _ = np.unique([_resized(wholes, cells)[kept], pieces[kept]], axis=1)
    pieces_of_each_whole = np.bincount(whole_of_each_piece, minlength=count + 1)[1:]
    return not np.isin(pieces_of_each_whole, (1, 2)).all()


def _too_thin(walls: NDArray[np.bool_], cells: int, resolution: float) -> str:
    side = max(walls.shape)
    finer = cells * resolution / side
    can_keep_all = side <= checks.MAX_MAP_SIDE and finer >= FINEST
    remedy = f"pass map_cells={side} and map_resolution={finer:.6g}"
    return (
        f"Some walls are too thin to show when the map is shrunk to {cells} cells a side. Make "
        f"them {-(-side // cells)} pixels thick, or "
        f"{remedy if can_keep_all else 'raise map_cells and lower map_resolution'}. "
        "To do without them, pass lossy_map=True"
    )
