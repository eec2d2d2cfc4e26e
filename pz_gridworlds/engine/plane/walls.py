"""The two kinds of wall: the cells of the map, and the edge of the arena."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.kernels import kernel
from ..definition.randomness import below
from .discs import PlaneWorld
from .geometry import distance

_MOST_LEEWAY = 16


def leeway_of(plans: NDArray[Any]) -> NDArray[np.uint8]:
    """For each cell, the chessboard distance to a wall, up to a limit."""
    is_clear, leeway = plans == 0, np.zeros(plans.shape, np.uint8)
    for _ in range(_MOST_LEEWAY):
        leeway += is_clear
        for lines in (is_clear, is_clear.swapaxes(1, 2)):
            pairs = lines[:, 1:] & lines[:, :-1]
            lines[:, 1:] &= pairs
            lines[:, :-1] &= pairs
    return leeway


@kernel
def draw_floor_plan(w: PlaneWorld) -> None:
    if w.floor_plan == 0 and len(w.walls) > 0:
        w.floor_plan = 1 + below(w, len(w.walls) // w.options.map_cells**2)


@kernel
def map_row_col(w: PlaneWorld, x: float, y: float) -> tuple[int, int]:
    """Returns the row and the column of the point `x`, `y`, which may lie off the map."""
    middle, size = w.options.map_cells / 2, w.options.map_resolution
    return math.floor(middle - y / size), math.floor(middle + x / size)


@kernel
def on_map(w: PlaneWorld, row: int, col: int) -> bool:
    return 0 <= row < w.options.map_cells and 0 <= col < w.options.map_cells


@kernel
def is_wall(w: PlaneWorld, row: int, col: int) -> bool:
    """Returns whether the map's cell at `row` and `col` is wall.

    All that lies off the map is free.
    """
    side = w.options.map_cells
    if len(w.walls) == 0 or not on_map(w, row, col):
        return False
    return w.walls[((w.floor_plan - 1) * side + row) * side + col] != 0


@kernel
def leeway(w: PlaneWorld, row: int, col: int) -> int:
    """In a world with walls: none is fewer rows and columns away than this."""
    side = w.options.map_cells
    near_row, near_col = min(max(row, 0), side - 1), min(max(col, 0), side - 1)
    outside = max(abs(row - near_row), abs(col - near_col))
    return max(w.leeway[((w.floor_plan - 1) * side + near_row) * side + near_col], outside)


@kernel
def footprint(w: PlaneWorld, x: float, y: float, radius: float) -> tuple[int, int, int, float]:
    """A disc's centre cell, how many cells it may reach, and its squared radius in cells.

    It covers the cells whose squared distance from the centre is below that.
    """
    row, col = map_row_col(w, x, y)
    cells = radius / w.options.map_resolution
    reach = min(int(cells), w.options.map_cells) if on_map(w, row, col) else -1
    return row, col, reach, cells * cells


@kernel
def covers_wall(w: PlaneWorld, x: float, y: float, radius: float) -> bool:
    """Returns whether a disc of a `radius` at `x`, `y` would cover a wall of the map."""
    if len(w.walls) == 0:
        return False
    row, col, reach, limit = footprint(w, x, y, radius)
    if leeway(w, row, col) > reach:
        return False
    for down in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            if down * down + across * across < limit and is_wall(w, row + down, col + across):
                return True
    return False


@kernel
def beyond_arena(w: PlaneWorld, x: float, y: float, radius: float) -> tuple[float, float, float]:
    """Returns how far a disc of a `radius` at `x`, `y` reaches past the arena's edge.

    The unit vector out through the edge follows.
    """
    corner = max(w.corner_radius, radius)
    inner_x, inner_y = w.half_width - corner, w.half_height - corner
    out_x, out_y = x - min(max(x, -inner_x), inner_x), y - min(max(y, -inner_y), inner_y)
    if not w.has_arena or out_x * out_x + out_y * out_y <= (corner - radius) ** 2:
        return 0.0, 0.0, 0.0
    out = distance(out_x, out_y)
    return out - (corner - radius), out_x / out, out_y / out
