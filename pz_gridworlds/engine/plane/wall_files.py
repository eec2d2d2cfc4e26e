"""Wall maps: from an image, from rows of text, or built in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..files import PathLike, checked_path, is_file
from ..grid.map_files import Legend, Rows, resolve, rows_of
from ..grid.maps import MAX_POOL_CELLS, Pool

LEGEND = Legend(wall="#", floor=".")
_MAX_PIXELS = 8192**2
_FREE = 255


def resolve_walls(source: Any, cells: int, named: Mapping[str, Any]) -> Any:
    """A `map=` value with its files read: None, a name, rows, or a pool of those."""
    if source is None:
        return None
    if isinstance(source, Pool):
        if len(source.maps) * cells**2 > MAX_POOL_CELLS:
            raise ValueError(f"A pool holds at most {MAX_POOL_CELLS:,} cells. Use fewer maps.")
        return Pool([_resolve_one(member, cells, named) for member in source.maps])
    return _resolve_one(source, cells, named)


def wall_cells(resolved: Any, cells: int, named: Mapping[str, Any]) -> list[NDArray[np.bool_]]:
    """Each map stretched over the square of `cells` × `cells`."""
    maps = [] if resolved is None else rows_of(resolved, named)
    grids = (np.array([list(row) for row in rows]) == LEGEND.wall for rows in maps)
    return [_resized(grid, cells) for grid in grids]


def _resolve_one(source: Any, cells: int, named: Mapping[str, Any]) -> Any:
    is_path = isinstance(source, os.PathLike) or (isinstance(source, str) and source not in named)
    if is_path and is_file(source) and not os.fspath(source).lower().endswith(".txt"):
        source = _read_image(source)
    if isinstance(source, np.ndarray):
        return _rows_of_image(source, cells)
    if not isinstance(source, str | os.PathLike | list | tuple):
        raise TypeError(
            f"map must be a name, a path, an image, rows or a Pool, not {checks.shown(source)}"
        )
    return resolve(source, LEGEND, named)


def _read_image(path: PathLike) -> NDArray[np.uint8]:
    from PIL import Image  # only those who use images pay for loading it

    file = checked_path(path, "map")
    try:
        with Image.open(file, formats=["PNG", "BMP", "GIF", "JPEG", "PPM", "TIFF"]) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise ValueError(f"it has more than {_MAX_PIXELS:,} pixels")
            paper = Image.new("RGBA", image.size, "white")  # what is transparent is free
            return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("L"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"{str(file)!r} is neither a .txt map nor a usable image: {error}"
        ) from error


def _rows_of_image(image: NDArray[Any], cells: int) -> Rows:
    if image.ndim != 2 or image.dtype != np.uint8 or not image.size:
        raise ValueError(f"A map image must be 2-D uint8, not {image.dtype} {image.shape}")
    letters = np.where(_resized(image, cells) == _FREE, LEGEND.floor, LEGEND.wall)
    return tuple("".join(row) for row in letters)


def _resized(grid: NDArray[Any], cells: int) -> NDArray[Any]:
    """Nearest neighbour: each cell takes the pixel under its centre."""
    rows, cols = ((2 * np.arange(cells) + 1) * side // (2 * cells) for side in grid.shape)
    return np.asarray(grid[np.ix_(rows, cols)])
