"""Angles, distances, and discs against each other."""

from __future__ import annotations

import math

from ..core.kernels import kernel
from .discs import Body


@kernel
def wrap(angle: float) -> float:
    """Returns an `angle` in [-π, π)."""
    if abs(angle) >= 3 * math.pi:  # it seldom is. A branch for the last turn would be mispredicted
        angle %= 2 * math.pi
    return angle - 2 * math.pi * (int(angle >= math.pi) - int(angle < -math.pi))


@kernel
def distance(dx: float, dy: float) -> float:
    """Returns the length of the vector `dx`, `dy`."""
    return math.sqrt(dx * dx + dy * dy)


@kernel
def capped(x: float, y: float, most: float) -> tuple[float, float]:
    """Returns the vector `x`, `y`, scaled down to the length `most` if it is longer."""
    length = distance(x, y)
    scale = most / length if length > most else 1.0
    return x * scale, y * scale


@kernel
def ahead_and_left(disc: Body, x: float, y: float) -> tuple[float, float]:
    """Returns the parts of the vector `x`, `y` along a `disc`'s heading, and to the left of it."""
    cos, sin = math.cos(disc.heading), math.sin(disc.heading)
    return x * cos + y * sin, y * cos - x * sin


@kernel
def gap(disc: Body, other: Body) -> float:
    """Returns the distance between the rims of a `disc` and an `other`.

    It is negative where they overlap.
    """
    return distance(other.px - disc.px, other.py - disc.py) - (disc.radius + other.radius)


@kernel
def direction_to(disc: Body, other: Body) -> tuple[float, float]:
    """Returns the unit vector from a `disc` to an `other`, or zeros if their centres coincide."""
    dx, dy = other.px - disc.px, other.py - disc.py
    apart = distance(dx, dy)
    return (dx / apart, dy / apart) if apart > 0 else (0.0, 0.0)


@kernel
def bounce(disc: Body, normal_x: float, normal_y: float, restitution: float) -> None:
    """Bounce a `disc` off a surface in the direction of the unit vector `normal_x`, `normal_y`.

    With a `restitution` of 0, it slides along the surface.
    """
    closing = max(disc.vx * normal_x + disc.vy * normal_y, 0.0)
    disc.vx -= (1 + restitution) * closing * normal_x
    disc.vy -= (1 + restitution) * closing * normal_y
