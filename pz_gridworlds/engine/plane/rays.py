"""What a ray from an agent meets first."""

from __future__ import annotations

import math
from typing import TypeVar

from ..core.kernels import kernel
from ..core.primitives import is_checked, to_single
from ..core.spans import Span
from .discs import FAN, Body, PlaneAgent, PlaneWorld
from .walls import is_wall, map_row_col

HIT_NOTHING = -1
HIT_WALL, HIT_TEAM_MATE, HIT_OPPONENT = range(3)  # a prop is told by its kind, from 3 on
RAY_TARGETS = ("wall", "team-mate", "opponent")
Hit = TypeVar("Hit", int, float)
_LENGTH, _HIT = 2 * FAN, 3 * FAN  # where these start in `PlaneWorld.fan`, after x and y


@kernel
def cast_ray(
    w: PlaneWorld, agent: PlaneAgent, dx: float, dy: float, reach: float
) -> tuple[float, int]:
    """Returns the distance from an `agent` along the unit vector `dx`, `dy`, and what lies there.

    At equal distances, props come first, then walls, team-mates and opponents. With
    nothing within `reach`, it is `reach` and HIT_NOTHING.
    """
    if is_checked():
        _check_direction(dx, dy)
    nearest, hit = math.inf, HIT_NOTHING
    for prop in w.props:
        nearest, hit = _nearer(nearest, hit, _to_disc(agent, dx, dy, prop), prop.kind)
    along = _to_wall(w, agent, dx, dy, min(nearest, reach))
    if w.has_arena:
        along = min(along, _to_arena(w, agent, dx, dy))
    nearest, hit = _nearer(nearest, hit, along, HIT_WALL)
    for other in w.agents:  # the agent itself is never ahead
        nearest, hit = _nearer(nearest, hit, _to_disc(agent, dx, dy, other), _side(agent, other))
    return (nearest, hit) if nearest <= reach else (reach, HIT_NOTHING)


@kernel
def aim_fan(w: PlaneWorld, lane: int, dx: float, dy: float) -> None:
    """Set the unit vector `dx`, `dy` of one `lane`, of the FAN that `cast_fan` follows."""
    if is_checked():
        _check_lane(lane)
        _check_direction(dx, dy)
    w.fan[lane], w.fan[FAN + lane] = dx, dy


@kernel
def cast_fan(w: PlaneWorld, agent: PlaneAgent, reach: float) -> None:
    """`cast_ray` from an `agent` along each lane, up to `reach`.

    It is several times as fast, since the inner loops become vector code.
    """
    fan = w.fan
    for lane in range(FAN):
        fan[_LENGTH + lane], fan[_HIT + lane] = math.inf, HIT_NOTHING
    for prop in w.props:
        _meet_disc(fan, agent, prop, prop.kind)
    for lane in range(FAN if len(w.walls) > 0 else 0):
        _meet(fan, lane, _to_wall(w, agent, fan[lane], fan[FAN + lane], reach), HIT_WALL)
    if w.has_arena:
        for lane in range(FAN):
            _meet(fan, lane, _to_arena(w, agent, fan[lane], fan[FAN + lane]), HIT_WALL)
    for other in w.agents:
        if other is not agent:
            _meet_disc(fan, agent, other, _side(agent, other))
    for lane in range(FAN):
        is_beyond = fan[_LENGTH + lane] > reach
        fan[_HIT + lane] = HIT_NOTHING if is_beyond else fan[_HIT + lane]
        fan[_LENGTH + lane] = min(fan[_LENGTH + lane], reach)


@kernel
def fan_ray(w: PlaneWorld, lane: int) -> tuple[float, float, float, int]:
    """Returns a `lane`'s unit vector, its distance, and what it hit, after `cast_fan`."""
    if is_checked():
        _check_lane(lane)
    return w.fan[lane], w.fan[FAN + lane], w.fan[_LENGTH + lane], int(w.fan[_HIT + lane])


@kernel
def _check_lane(lane: int) -> None:
    if not 0 <= lane < FAN:
        raise IndexError("A fan's lanes are 0 to 15. Cast more rays as several fans.")


@kernel
def _check_direction(dx: float, dy: float) -> None:
    if not 0.9 < dx * dx + dy * dy < 1.1:
        raise ValueError("A ray needs a unit vector. Divide dx and dy by distance(dx, dy).")


@kernel
def _meet_disc(fan: Span[float], agent: PlaneAgent, disc: Body, what: int) -> None:
    x, y, radius = disc.px - agent.px, disc.py - agent.py, disc.radius * disc.on_board
    for lane in range(FAN):
        _meet(fan, lane, _to_circle(x, y, radius, fan[lane], fan[FAN + lane]), what)


@kernel
def _meet(fan: Span[float], lane: int, along: float, what: int) -> None:
    nearest, hit = _nearer(fan[_LENGTH + lane], fan[_HIT + lane], along, float(what))
    fan[_LENGTH + lane], fan[_HIT + lane] = nearest, hit


@kernel
def _nearer(nearest: float, hit: Hit, along: float, what: Hit) -> tuple[float, Hit]:
    wins_a_tie = (what == HIT_TEAM_MATE) & (hit == HIT_OPPONENT)
    is_nearer = (along < nearest) | ((along == nearest) & wins_a_tie)
    return min(along, nearest), what if is_nearer else hit


@kernel
def _side(agent: PlaneAgent, other: PlaneAgent) -> int:
    return HIT_TEAM_MATE if other.team == agent.team else HIT_OPPONENT


@kernel
def _to_disc(agent: PlaneAgent, dx: float, dy: float, disc: Body) -> float:
    return _to_circle(disc.px - agent.px, disc.py - agent.py, disc.radius * disc.on_board, dx, dy)


@kernel
def _to_circle(x: float, y: float, radius: float, dx: float, dy: float) -> float:
    along, aside = x * dx + y * dy, y * dx - x * dy
    # Sensors give float32, and its square root is four times as quick.
    chord = to_single(math.sqrt(to_single(abs(radius * radius - aside * aside))))
    inside = max(along - chord, 0.0)
    return inside if (along > 0) & (abs(aside) < radius) else math.inf


@kernel
def _to_arena(w: PlaneWorld, agent: PlaneAgent, dx: float, dy: float) -> float:
    along = min(_to_line(agent.px, dx, w.half_width), _to_line(agent.py, dy, w.half_height))
    x, y = agent.px + along * dx, agent.py + along * dy
    inner_x, inner_y = w.half_width - w.corner_radius, w.half_height - w.corner_radius
    in_a_corner = (w.corner_radius > 0) & (abs(x) > inner_x) & (abs(y) > inner_y)
    x, y = math.copysign(inner_x, x) - agent.px, math.copysign(inner_y, y) - agent.py
    aside = y * dx - x * dy
    rounded = (
        x * dx + y * dy + math.sqrt(max(w.corner_radius * w.corner_radius - aside * aside, 0.0))
    )
    return max(rounded if in_a_corner else along, 0.0)


@kernel
def _to_line(start: float, speed: float, edge: float) -> float:
    """When one coordinate reaches ±`edge`."""
    way = math.copysign(edge, speed) - start
    return way / speed if speed != 0 else math.inf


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
