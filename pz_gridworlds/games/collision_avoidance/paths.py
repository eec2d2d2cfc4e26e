"""Finding a way round the walls, for the bot `navigator`.

It searches a lattice of nodes that covers the map and a band round it, where all is free.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pz_gridworlds.engine import kernel
from pz_gridworlds.engine.plane import distance, map_row_col

from .state import CollisionOptions, Disc, Plane

_SPACING = 2  # map cells between nodes
_BAND = 12  # nodes
_STANDING = 0.1  # metres a second
_MARGIN = 0.2  # metres between a path and the walls, where there is room


def setup(options: CollisionOptions, walls: Any) -> dict[str, Any]:
    """Only a game with walls and a navigator pays for these."""
    if "navigator" not in options.bot_names.values() or not np.any(walls):
        return {"clearance": (), "hops": 0, "frontier": 0}
    from scipy.ndimage import distance_transform_edt

    cells = options.map_cells
    clearance = [
        distance_transform_edt(plan == 0) if plan.any() else np.full(plan.shape, cells)
        for plan in np.reshape(walls, (-1, cells, cells))
    ]
    nodes = (cells // _SPACING + 2 * _BAND) ** 2
    metres = np.multiply(clearance, options.map_resolution)
    return {"clearance": metres, "hops": nodes, "frontier": nodes}


@kernel
def clearance(w: Plane, x: float, y: float) -> float:
    """The distance to the nearest wall. Off the map, a lower bound."""
    cells = w.options.map_cells
    row, col = map_row_col(w, x, y)
    near_row, near_col = min(max(row, 0), cells - 1), min(max(col, 0), cells - 1)
    inside = w.clearance[((w.floor_plan - 1) * cells + near_row) * cells + near_col]
    return distance(inside, distance(row - near_row, col - near_col) * w.options.map_resolution)


@kernel
def nearest_wall(w: Plane, disc: Disc) -> tuple[float, float, float]:
    """How much closer the disc may come, and the unit vector away from it."""
    step = _SPACING * w.options.map_resolution
    dx = clearance(w, disc.px + step, disc.py) - clearance(w, disc.px - step, disc.py)
    dy = clearance(w, disc.px, disc.py + step) - clearance(w, disc.px, disc.py - step)
    slope, room = distance(dx, dy), clearance(w, disc.px, disc.py) - disc.radius - step / 2
    return (room, dx / slope, dy / slope) if slope > 0 else (1e6, 1.0, 0.0)


@kernel
def waypoint(w: Plane, disc: Disc) -> tuple[float, float]:
    """The furthest point of a shortest path that is in sight. With no path, the goal."""
    if _is_in_sight(w, disc, disc.gx, disc.gy):
        return disc.gx, disc.gy
    node = _node_at(w, disc.px, disc.py)
    reached = _search(w, disc, _node_at(w, disc.gx, disc.gy), node)
    x, y, first = disc.gx, disc.gy, w.hops[node]
    while w.hops[node] > 1:
        node = _downhill(w, node)
        next_x, next_y = _place_of(w, node)
        if w.hops[node] < first - 2 and not _is_in_sight(w, disc, next_x, next_y):
            break
        x, y = next_x, next_y
    for index in range(reached):
        w.hops[w.frontier[index]] = 0
    return x, y


@kernel
def _search(w: Plane, disc: Disc, source: int, target: int) -> int:
    """Breadth first. Writes 1 + each node's distance into `hops`, and counts the nodes."""
    side = _side(w)
    w.frontier[0], w.hops[source] = source, 1
    reached, expanded = 1, 0
    while expanded < reached and w.hops[target] == 0:
        here = w.frontier[expanded]
        expanded += 1
        for node in (here - 1, here + 1, here - side, here + side):
            is_inner = 0 < node % side < side - 1 and 0 < node // side < side - 1
            if is_inner and w.hops[node] == 0:
                x, y = _place_of(w, node)
                if _is_roomy(w, disc, x, y):
                    w.frontier[reached], w.hops[node] = node, w.hops[here] + 1
                    reached += 1
    return reached


@kernel
def _downhill(w: Plane, node: int) -> int:
    best = node
    for down in range(-1, 2):
        for across in range(-1, 2):
            other = node + down * _side(w) + across
            if 0 < w.hops[other] < w.hops[best]:
                best = other
    return best


@kernel
def _is_in_sight(w: Plane, disc: Disc, x: float, y: float) -> bool:
    dx, dy = x - disc.px, y - disc.py
    samples = 1 + int(distance(dx, dy) / (_SPACING * w.options.map_resolution))
    for sample in range(1, samples + 1):
        if not _is_roomy(w, disc, disc.px + dx * sample / samples, disc.py + dy * sample / samples):
            return False
    return True


@kernel
def _is_roomy(w: Plane, disc: Disc, x: float, y: float) -> bool:
    """Discs that stand count as walls. The margin fades near the start and the goal."""
    room = clearance(w, x, y) - disc.radius
    for other in w.agents:
        if other.on_board and other is not disc and distance(other.vx, other.vy) < _STANDING:
            room = min(room, distance(other.px - x, other.py - y) - other.radius - disc.radius)
    if room >= _MARGIN:
        return True
    to_end = min(distance(x - disc.px, y - disc.py), distance(x - disc.gx, y - disc.gy))
    return room >= to_end / 2 - _SPACING * w.options.map_resolution


@kernel
def _side(w: Plane) -> int:
    return w.options.map_cells // _SPACING + 2 * _BAND


@kernel
def _node_at(w: Plane, x: float, y: float) -> int:
    """The nearest one that is not on the lattice's edge."""
    side, step = _side(w), _SPACING * w.options.map_resolution
    row = min(max(math.floor(y / step + side / 2), 1), side - 2)
    return row * side + min(max(math.floor(x / step + side / 2), 1), side - 2)


@kernel
def _place_of(w: Plane, node: int) -> tuple[float, float]:
    side, step = _side(w), _SPACING * w.options.map_resolution
    return (node % side + 0.5 - side / 2) * step, (node // side + 0.5 - side / 2) * step
