"""What a ray from an agent meets first."""

from __future__ import annotations

import math

from ..core.kernels import kernel
from .discs import Body, PlaneAgent, PlaneWorld
from .walls import is_wall, map_row_col

HIT_NOTHING = -1
HIT_WALL, HIT_TEAM_MATE, HIT_OPPONENT = range(3)  # a prop is told by its kind, from 3 on
RAY_TARGETS = ("wall", "team-mate", "opponent")


@kernel
def cast_ray(
    w: PlaneWorld, agent: PlaneAgent, dx: float, dy: float, reach: float
) -> tuple[float, int]:
    """The distance from the agent's centre along a unit vector, and what lies there.

    At equal distances, props come first, then walls, team-mates and opponents. With
    nothing within `reach`, it is `reach` and HIT_NOTHING.
    """
    nearest, hit = math.inf, HIT_NOTHING
    for prop in w.props:
        along = _to_disc(agent, dx, dy, prop)
        if along < nearest:
            nearest, hit = along, prop.kind
    along = min(_to_arena(w, agent, dx, dy), _to_wall(w, agent, dx, dy, min(nearest, reach)))
    if along < nearest:
        nearest, hit = along, HIT_WALL
    for other in w.agents:
        along = _to_disc(agent, dx, dy, other)  # the agent itself is never ahead
        is_mate = other.team == agent.team
        if along < nearest or (along == nearest and is_mate and hit == HIT_OPPONENT):
            nearest, hit = along, HIT_TEAM_MATE if is_mate else HIT_OPPONENT
    return (nearest, hit) if nearest <= reach else (reach, HIT_NOTHING)


@kernel
def _to_disc(agent: PlaneAgent, dx: float, dy: float, disc: Body) -> float:
    x, y = disc.px - agent.px, disc.py - agent.py
    along, aside = x * dx + y * dy, y * dx - x * dy
    if not disc.on_board or along <= 0 or abs(aside) >= disc.radius:
        return math.inf
    return max(along - math.sqrt(disc.radius * disc.radius - aside * aside), 0.0)


@kernel
def _to_arena(w: PlaneWorld, agent: PlaneAgent, dx: float, dy: float) -> float:
    if not w.has_arena:
        return math.inf
    along = min(_to_line(agent.px, dx, w.half_width), _to_line(agent.py, dy, w.half_height))
    x, y = agent.px + along * dx, agent.py + along * dy
    inner_x, inner_y = w.half_width - w.corner_radius, w.half_height - w.corner_radius
    if w.corner_radius > 0 and abs(x) > inner_x and abs(y) > inner_y:
        x, y = math.copysign(inner_x, x) - agent.px, math.copysign(inner_y, y) - agent.py
        aside = y * dx - x * dy
        along = x * dx + y * dy + math.sqrt(max(w.corner_radius**2 - aside * aside, 0.0))
    return max(along, 0.0)


@kernel
def _to_line(start: float, speed: float, edge: float) -> float:
    """When one coordinate reaches ±`edge`."""
    return (math.copysign(edge, speed) - start) / speed if speed != 0 else math.inf


@kernel
def _to_wall(w: PlaneWorld, agent: PlaneAgent, dx: float, dy: float, reach: float) -> float:
    """Walks through the map's cells in the order in which the ray enters them."""
    if len(w.walls) == 0:
        return math.inf
    size, middle = w.options.map_resolution, w.options.map_cells / 2
    row, col = map_row_col(w, agent.px, agent.py)
    to_col = _to_line(agent.px - (col + 0.5 - middle) * size, dx, size / 2)
    to_row = _to_line(agent.py - (middle - row - 0.5) * size, dy, size / 2)
    along = 0.0
    while along <= reach:
        if is_wall(w, row, col):
            return max(along, 0.0)
        along = min(to_col, to_row)
        if to_col < to_row:
            col, to_col = col + (1 if dx > 0 else -1), to_col + size / abs(dx)
        else:
            row, to_row = row - (1 if dy > 0 else -1), to_row + size / abs(dy)
    return math.inf
