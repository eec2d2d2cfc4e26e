"""The built-in policies. Only `navigator` knows of walls."""

from __future__ import annotations

import math

from pz_gridworlds.engine import kernel
from pz_gridworlds.engine.plane import covers_wall, distance, wrap

from .orca import orca_velocity, write_half_plane
from .paths import nearest_wall, waypoint
from .state import Disc, Plane

_WALL_SECONDS = 0.5  # the least time in which the navigator may close in on a wall


@kernel
def orca(w: Plane, disc: Disc) -> None:
    """Takes ORCA's velocity, but stops to make a sharp turn."""
    _follow(disc, orca_velocity(w, disc, disc.gx, disc.gy, 0))


@kernel
def navigator(w: Plane, disc: Disc) -> None:
    """Follows a shortest path round the walls, and gives way to other discs as `orca` does."""
    if len(w.clearance) == 0:
        orca(w, disc)
        return
    room, away_x, away_y = nearest_wall(w, disc)
    write_half_plane(w.lines, 0, away_x, away_y, -max(room, 0.0) / _WALL_SECONDS)
    x, y = waypoint(w, disc)
    _follow(disc, orca_velocity(w, disc, x, y, 1))
    way, heading = 1.01 * disc.speed * w.options.dt, disc.heading + disc.turn
    x, y = disc.px + way * math.cos(heading), disc.py + way * math.sin(heading)
    if covers_wall(w, x, y, disc.radius):  # in a crowd, ORCA may give up the wall's half-plane
        disc.speed = 0.0


@kernel
def _follow(disc: Disc, velocity: tuple[float, float]) -> None:
    vx, vy = velocity
    turn, limit = wrap(math.atan2(vy, vx) - disc.heading), disc.options.orca_max_turn
    if abs(turn) > limit:
        _steer(disc, math.copysign(limit, turn), 0.0)
    else:
        _steer(disc, turn, distance(vx, vy))


@kernel
def noncoop(w: Plane, disc: Disc) -> None:
    """Drives straight at its goal."""
    bearing = math.atan2(disc.gy - disc.py, disc.gx - disc.px)
    _steer(disc, -wrap(disc.heading - bearing), disc.pref_speed)


@kernel
def static(w: Plane, disc: Disc) -> None:
    """Makes the place where it stands its goal, and so becomes an obstacle."""
    disc.gx, disc.gy = disc.px, disc.py
    _steer(disc, 0.0, 0.0)


@kernel
def idle(w: Plane, disc: Disc) -> None:
    """Stands still, in any action mode."""
    _steer(disc, 0.0, 0.0)


@kernel
def _steer(disc: Disc, turn: float, speed: float) -> None:
    disc.turn, disc.speed, disc.steered = turn, speed, True
