"""Angles, distances, and the cells of the wall map."""

from __future__ import annotations

import math

from pz_gridworlds.engine.core.kernels import kernel

from .state import Plane


@kernel
def wrap(angle: float) -> float:
    """Into [-π, π), from no more than a turn outside it. A branch here would be mispredicted."""
    return angle - 2 * math.pi * (int(angle >= math.pi) - int(angle < -math.pi))


@kernel
def distance(dx: float, dy: float) -> float:
    return math.sqrt(dx * dx + dy * dy)


@kernel
def sort_by_x(w: Plane) -> None:
    """An insertion sort: little changes between steps, so it is close to linear."""
    for rank in range(len(w.by_x)):
        index = w.by_x[rank]
        place = rank
        while place > 0 and w.agents[w.by_x[place - 1]].px > w.agents[index].px:
            w.by_x[place] = w.by_x[place - 1]
            w.agents[w.by_x[place]].rank = place
            place -= 1
        w.by_x[place] = index
        w.agents[index].rank = place


@kernel
def map_row_col(w: Plane, x: float, y: float) -> tuple[int, int]:
    """Possibly off the map."""
    middle, size = w.options.map_cells / 2, w.options.map_resolution
    return math.floor(middle - y / size), math.floor(middle + x / size)


@kernel
def on_map(w: Plane, row: int, col: int) -> bool:
    return 0 <= row < w.options.map_cells and 0 <= col < w.options.map_cells


@kernel
def is_wall(w: Plane, row: int, col: int) -> bool:
    side = w.options.map_cells
    if len(w.walls) == 0 or not on_map(w, row, col):
        return False
    return w.walls[((w.floor_plan - 1) * side + row) * side + col] != 0


@kernel
def footprint(w: Plane, x: float, y: float, radius: float) -> tuple[int, int, int, float]:
    """A disc's centre cell, how many cells it may reach, and its squared radius in cells.

    It covers the cells whose squared distance from the centre is below that.
    """
    row, col = map_row_col(w, x, y)
    cells = radius / w.options.map_resolution
    reach = min(int(cells), w.options.map_cells) if on_map(w, row, col) else -1
    return row, col, reach, cells * cells


@kernel
def covers_wall(w: Plane, x: float, y: float, radius: float) -> bool:
    row, col, reach, limit = footprint(w, x, y, radius)
    for down in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            if down * down + across * across < limit and is_wall(w, row + down, col + across):
                return True
    return False
