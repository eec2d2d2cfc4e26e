"""Drawings of floors, walls and things, for a game's look. Each is made in shades of one colour."""

from __future__ import annotations

from .drawing import Block, Dot, Drawing, Polygon
from .look import Colour, lightened


def tiles(colour: Colour) -> Drawing:
    """Returns a floor of square tiles in this `colour`."""
    return Block(lightened(colour, -0.09)), Block(colour, -0.95, -0.95, 0.95, 0.95, 0.08)


def grass(colour: Colour) -> Drawing:
    """Returns a floor of grass in this `colour`."""
    blades = (
        Polygon(lightened(colour, shade), ((x - 0.07, y), (x + lean, y - 0.3), (x + 0.07, y)))
        for x, y, shade in ((-0.5, -0.3, -0.1), (0.45, 0.7, -0.1), (0.35, -0.45, 0.2))
        for lean in (-0.16, 0.16)
    )
    return Block(colour), *blades


def sand(colour: Colour) -> Drawing:
    """Returns a floor of sand or soil in this `colour`."""
    grains = ((-0.55, -0.4, -0.1), (0.3, -0.65, 0.25), (0.6, 0.3, -0.1), (-0.2, 0.6, 0.25))
    return Block(colour), *(Dot(lightened(colour, shade), x, y, 0.06) for x, y, shade in grains)


def bricks(colour: Colour) -> Drawing:
    """Returns a wall of bricks in this `colour`."""
    courses = ((-0.95, -0.94, 0.94, 0), (0.05, -1.2, -0.06, 0.1), (0.05, 0.06, 1.2, -0.08))
    blocks = (
        Block(lightened(colour, shade), left, top, right, top + 0.89, 0.12)
        for top, left, right, shade in courses
    )
    return Block(lightened(colour, -0.4)), *blocks


def hedge(colour: Colour) -> Drawing:
    """Returns a wall of leaves in this `colour`."""
    clumps = ((-0.45, 0.45, -0.12), (0.45, 0.42, -0.06), (-0.42, -0.42, 0.04), (0.45, -0.45, 0))
    leaves = (Dot(lightened(colour, shade), x, y, 0.58) for x, y, shade in clumps)
    return Block(lightened(colour, -0.35)), *leaves, Dot(lightened(colour, 0.12), -0.05, -0.1, 0.4)


def panels(colour: Colour, edge: Colour) -> Drawing:
    """Returns a wall of panels in this `colour`, each with a lit `edge`."""
    return (
        Block(colour),
        Block(edge, -0.86, -0.86, 0.86, 0.86, 0.2),
        Block(colour, -0.76, -0.76, 0.76, 0.76, 0.14),
    )


def apple(colour: Colour) -> Drawing:
    """Returns an apple in this `colour`."""
    return (
        Polygon((104, 72, 38), ((-0.07, -0.3), (0.07, -0.3), (0.02, -0.85), (-0.14, -0.82))),
        Polygon((40, 110, 50), ((0.02, -0.55), (0.2, -0.88), (0.58, -0.9), (0.38, -0.56))),
        *(Dot(lightened(colour, -0.3), x, 0.16, 0.64) for x in (-0.17, 0.17)),
        *(Dot(colour, x, 0.12, 0.58) for x in (-0.17, 0.17)),
        Dot(lightened(colour, 0.6), -0.5, -0.14, 0.08),
    )


def gem(colour: Colour) -> Drawing:
    """Returns a cut stone in this `colour`."""
    crown = (-0.72, -0.18), (-0.38, -0.62), (0.38, -0.62), (0.72, -0.18)
    return (
        Polygon(lightened(colour, -0.25), (*crown, (0, 0.74))),
        Polygon(lightened(colour, 0.35), crown),
        Polygon(colour, ((-0.3, -0.18), (0, -0.62), (0.3, -0.18), (0, 0.74))),
    )


def hollow(colour: Colour) -> Drawing:
    """Returns a small patch in this `colour`, for a site on which nothing grows just now."""
    return Dot(colour, 0, 0, 0.4), Dot(lightened(colour, -0.15), 0, 0, 0.24)
