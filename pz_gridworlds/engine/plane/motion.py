"""Putting discs on the plane, and moving them."""

from __future__ import annotations

import math

from ..core.kernels import kernel
from ..core.primitives import is_checked
from ..definition.randomness import uniform
from .discs import Body, PlaneWorld
from .geometry import bounce, distance, gap
from .walls import beyond_arena, covers_wall

_TRIES = 10_000
_MOST_HOPS = 10**6


@kernel
def spawn(w: PlaneWorld, disc: Body, radius: float) -> None:
    """Unless a `disc` is on the board, put it at rest in a random place that is clear of all else.

    It gets this `radius`.
    """
    disc.radius = disc.radius or radius
    if is_checked() and disc.radius < 0:
        raise ValueError("A disc's radius cannot be negative.")
    for _ in range(0 if disc.on_board else _TRIES):
        disc.px = uniform(w, disc.radius - w.half_width, w.half_width - disc.radius)
        disc.py = uniform(w, disc.radius - w.half_height, w.half_height - disc.radius)
        if _is_clear(w, disc):
            disc.heading, disc.vx, disc.vy = uniform(w, -math.pi, math.pi), 0.0, 0.0
            disc.on_board = True
            return
    if not disc.on_board:
        raise ValueError("The plane has no room for another disc")


@kernel
def _is_clear(w: PlaneWorld, disc: Body) -> bool:
    for agent in w.agents:
        if agent.on_board and gap(disc, agent) <= 0:
            return False
    for prop in w.props:
        if prop.on_board and gap(disc, prop) <= 0:
            return False
    is_inside = beyond_arena(w, disc.px, disc.py, disc.radius)[0] == 0
    return is_inside and not covers_wall(w, disc.px, disc.py, disc.radius)


@kernel
def advance(w: PlaneWorld, disc: Body, seconds: float, restitution: float = 0.0) -> None:
    """Move a `disc` by its velocity for so many `seconds`.

    It slides along walls, or with `restitution` bounces.
    """
    way = distance(disc.vx, disc.vy) * seconds
    hops = 1 + int(way / w.options.map_resolution) if len(w.walls) > 0 else 1  # none skips a wall
    if is_checked() and not (seconds >= 0 and hops <= _MOST_HOPS):
        raise ValueError("A disc cannot go back in time, or so far at once. Limit it with capped.")
    for _ in range(hops):
        x = disc.px + disc.vx * seconds / hops
        if covers_wall(w, x, disc.py, disc.radius):
            disc.vx *= -restitution
        else:
            disc.px = x
        y = disc.py + disc.vy * seconds / hops
        if covers_wall(w, disc.px, y, disc.radius):
            disc.vy *= -restitution
        else:
            disc.py = y
    keep_inside(w, disc, restitution)


@kernel
def keep_inside(w: PlaneWorld, disc: Body, restitution: float = 0.0) -> None:
    """Put a `disc` that has passed the arena's edge back against it.

    It bounces with this `restitution`.
    """
    excess, out_x, out_y = beyond_arena(w, disc.px, disc.py, disc.radius)
    if excess > 0:
        disc.px -= excess * out_x
        disc.py -= excess * out_y
        bounce(disc, out_x, out_y, restitution)
