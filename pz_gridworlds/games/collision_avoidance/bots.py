"""The built-in policies. All of them ignore walls."""

from __future__ import annotations

import math

from pz_gridworlds.engine import kernel
from pz_gridworlds.engine.plane import distance, wrap

from .orca import orca_velocity
from .state import Disc, Plane


@kernel
def orca(w: Plane, disc: Disc) -> None:
    """Takes ORCA's velocity, but stops to make a sharp turn."""
    vx, vy = orca_velocity(w, disc)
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
def _steer(disc: Disc, turn: float, speed: float) -> None:
    disc.turn, disc.speed, disc.steered = turn, speed, True
