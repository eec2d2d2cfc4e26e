"""Optimal reciprocal collision avoidance.

After van den Berg, Guy, Lin and Manocha, "Reciprocal n-Body Collision Avoidance"
(2011). Each neighbour rules out a half-plane of velocities. A half-plane is kept as
a unit normal and a level: `v` is allowed if `normal · v >= level`.
"""

from __future__ import annotations

import math

from pz_gridworlds.engine import Span, kernel, part
from pz_gridworlds.engine.plane import distance

from .state import Disc, Plane

LINE_NUMBERS = 3
_PARALLEL = 1e-5


@kernel
def orca_velocity(w: Plane, disc: Disc, x: float, y: float, count: int) -> tuple[float, float]:
    """The allowed velocity that is nearest to driving straight at a point.

    The caller has already written `count` half-planes, at most one, into `w.lines`.
    """
    half = len(w.lines) // 2
    lines = part(w.lines, 0, half)
    horizon = disc.options.sensing_horizon if disc.options.orca_effort > 0 else -1.0
    for step in (-1, 1):
        rank = disc.rank + step
        while 0 <= rank < len(w.by_x) and abs(w.agents[w.by_x[rank]].px - disc.px) <= horizon:
            other = w.agents[w.by_x[rank]]
            if distance(other.px - disc.px, other.py - disc.py) <= horizon:
                _add_half_plane(disc, other, w.options.dt, lines, count)
                count += 1
            rank += step

    speed = disc.pref_speed
    scale = speed / max(distance(x - disc.px, y - disc.py), 1e-12)
    wish_x, wish_y = (x - disc.px) * scale, (y - disc.py) * scale
    vx, vy, met = _solve(lines, count, speed, wish_x, wish_y, False)
    if met < count:
        return _least_violation(lines, part(w.lines, half, half), met, count, speed, vx, vy)
    return vx, vy


@kernel
def _add_half_plane(disc: Disc, other: Disc, dt: float, lines: Span[float], index: int) -> None:
    """Find the smallest change of relative velocity that leaves the velocity obstacle."""
    o = disc.options
    x, y = other.px - disc.px, other.py - disc.py
    vx, vy = disc.vx - other.vx, disc.vy - other.vy
    radius = (disc.radius + other.radius) * o.orca_radius_scale
    apart_squared = x * x + y * y
    overlapping = apart_squared <= radius * radius
    time = dt if overlapping else o.orca_time_horizon

    # The obstacle is a cone, cut off by a circle. `off` leads from that circle's centre.
    off_x, off_y = vx - x / time, vy - y / time
    off = distance(off_x, off_y)
    if overlapping or -(off_x * x + off_y * y) > radius * off:
        normal_x, normal_y = (off_x / off, off_y / off) if off > 0 else (1.0, 0.0)
        change = radius / time - off
    else:
        side = 1.0 if x * off_y - y * off_x > 0 else -1.0
        leg = math.sqrt(apart_squared - radius * radius)
        normal_x = (-side * y * leg - x * radius) / apart_squared
        normal_y = (side * x * leg - y * radius) / apart_squared
        change = -(normal_x * vx + normal_y * vy)
    level = normal_x * disc.vx + normal_y * disc.vy + o.orca_effort * change
    write_half_plane(lines, index, normal_x, normal_y, level)


@kernel
def write_half_plane(lines: Span[float], index: int, x: float, y: float, level: float) -> None:
    at = index * LINE_NUMBERS
    lines[at], lines[at + 1], lines[at + 2] = x, y, level


@kernel
def _read(lines: Span[float], index: int) -> tuple[float, float, float]:
    at = index * LINE_NUMBERS
    return lines[at], lines[at + 1], lines[at + 2]


@kernel
def _solve(
    lines: Span[float], count: int, speed: float, wish_x: float, wish_y: float, furthest: bool
) -> tuple[float, float, int]:
    """An incremental linear program, inside the circle of `speed`.

    Gives the point nearest to the wish, or `furthest` in its direction, and how many
    half-planes were met before one could not be.
    """
    vx, vy = wish_x, wish_y
    for index in range(count):
        x, y, level = _read(lines, index)
        if x * vx + y * vy >= level:
            continue
        # The best point now lies on this line, at level * (x, y) + t * (y, -x).
        if abs(level) > speed:
            return vx, vy, index
        high = math.sqrt(speed * speed - level * level)
        low = -high
        for earlier in range(index):
            other_x, other_y, other_level = _read(lines, earlier)
            slope = other_x * y - other_y * x
            lack = other_level - level * (other_x * x + other_y * y)
            if slope > _PARALLEL:
                low = max(low, lack / slope)
            elif slope < -_PARALLEL:
                high = min(high, lack / slope)
            elif lack > 0:
                return vx, vy, index
        if low > high:
            return vx, vy, index
        t = wish_x * y - wish_y * x
        t = (high if t > 0 else low) if furthest else min(max(t, low), high)
        vx, vy = level * x + t * y, level * y - t * x
    return vx, vy, count


@kernel
def _least_violation(
    lines: Span[float],
    spare: Span[float],
    first: int,
    count: int,
    speed: float,
    vx: float,
    vy: float,
) -> tuple[float, float]:
    """In a crowd nothing may be allowed. Then make the worst violation as small as can be."""
    worst = 0.0
    for index in range(first, count):
        x, y, level = _read(lines, index)
        if level - x * vx - y * vy <= worst:
            continue
        kept = 0
        for earlier in range(index):  # where the earlier line is violated no more than this
            other_x, other_y, other_level = _read(lines, earlier)
            length = distance(other_x - x, other_y - y)
            if length > _PARALLEL:
                dx, dy = (other_x - x) / length, (other_y - y) / length
                write_half_plane(spare, kept, dx, dy, (other_level - level) / length)
                kept += 1
        new_x, new_y, met = _solve(spare, kept, speed, x * speed, y * speed, True)
        if met == kept:  # always, but for rounding
            vx, vy = new_x, new_y
        worst = level - x * vx - y * vy
    return vx, vy
