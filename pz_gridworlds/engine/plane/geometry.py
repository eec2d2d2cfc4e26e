"""Angles, distances, and discs against each other."""

from __future__ import annotations

import math

from ..core.kernels import kernel
from .discs import Body


@kernel
def wrap(angle: float) -> float:
    """Into [-π, π), from no more than a turn outside it. A branch here would be mispredicted."""
    return angle - 2 * math.pi * (int(angle >= math.pi) - int(angle < -math.pi))


@kernel
def distance(dx: float, dy: float) -> float:
    """The length of a vector."""
    return math.sqrt(dx * dx + dy * dy)


@kernel
def capped(x: float, y: float, most: float) -> tuple[float, float]:
    """A vector, scaled down to this length if it is longer."""
    length = distance(x, y)
    scale = most / length if length > most else 1.0
    return x * scale, y * scale


@kernel
def ahead_and_left(disc: Body, x: float, y: float) -> tuple[float, float]:
    """A vector's parts along a disc's heading, and to the left of it."""
    cos, sin = math.cos(disc.heading), math.sin(disc.heading)
    return x * cos + y * sin, y * cos - x * sin


@kernel
def gap(disc: Body, other: Body) -> float:
    """Between the rims of two discs. It is negative where they overlap."""
    return distance(other.px - disc.px, other.py - disc.py) - (disc.radius + other.radius)


@kernel
def direction_to(disc: Body, other: Body) -> tuple[float, float]:
    """The unit vector from one centre to the other, or zeros if they coincide."""
    dx, dy = other.px - disc.px, other.py - disc.py
    apart = distance(dx, dy)
    return (dx / apart, dy / apart) if apart > 0 else (0.0, 0.0)


@kernel
def bounce(disc: Body, normal_x: float, normal_y: float, restitution: float) -> None:
    """Off a surface that lies in the direction of the unit normal. At 0 it slides along it."""
    closing = max(disc.vx * normal_x + disc.vy * normal_y, 0.0)
    disc.vx -= (1 + restitution) * closing * normal_x
    disc.vy -= (1 + restitution) * closing * normal_y
