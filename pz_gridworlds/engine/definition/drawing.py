"""The parts of a game's own picture of a kind. A cell's middle is (0, 0), and its sides are at ±1.

x runs to the right and y downwards. A colour may have a fourth number, its opacity.
"""

from __future__ import annotations

from typing import NamedTuple

Ink = tuple[int, ...]


class Dot(NamedTuple):
    """A filled circle of a `colour`, at `x` and `y`, with a `radius`."""

    colour: Ink
    x: float
    y: float
    radius: float


class Block(NamedTuple):
    """A rectangle of a `colour`, between its `left`, `top`, `right` and `bottom` edges.

    Its corners have the radius `rounding`. By default, it fills the cell.
    """

    colour: Ink
    left: float = -1
    top: float = -1
    right: float = 1
    bottom: float = 1
    rounding: float = 0


class Polygon(NamedTuple):
    """A filled shape of a `colour`, whose corners are `points`."""

    colour: Ink
    points: tuple[tuple[float, float], ...]


Drawing = tuple[Dot | Block | Polygon, ...]  # later parts cover earlier ones
