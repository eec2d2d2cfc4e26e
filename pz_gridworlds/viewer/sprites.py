"""Pictures of one cell. Each is drawn large, shrunk to smooth its edges, and kept."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache

import pygame

from ..engine.definition import scenery
from ..engine.definition.drawing import Block, Dot, Drawing
from ..engine.definition.look import Colour, Kind, lightened
from ..engine.grid.cells import DOWN, LEFT, RIGHT, UP
from .style import INK, WHITE

Point = tuple[float, float]
OFFSETS = {DOWN: (1, 0), LEFT: (0, -1), UP: (-1, 0), RIGHT: (0, 1)}  # in rows and columns

_OVERSIZE = 4


class _Pen:
    """Draws on a cell whose middle is (0, 0) and whose sides are at ±1."""

    def __init__(self, size: int, colour: Colour, opacity: int = 0) -> None:
        self._size, self._unit = size, size * _OVERSIZE / 2
        self._surface = pygame.Surface([size * _OVERSIZE] * 2, pygame.SRCALPHA)
        self._surface.fill((*colour, opacity))  # edges blend towards this colour, not black

    def circle(self, colour: tuple[int, ...], x: float, y: float, radius: float) -> None:
        pygame.draw.circle(self._surface, colour, self._at((x, y)), radius * self._unit)

    def polygon(self, colour: tuple[int, ...], points: Iterable[Point]) -> None:
        pygame.draw.polygon(self._surface, colour, [self._at(point) for point in points])

    def block(self, block: Block) -> None:
        (left, top), (right, bottom) = self._at(block[1:3]), self._at(block[3:5])
        rect, radius = (left, top, right - left, bottom - top), round(block.rounding * self._unit)
        pygame.draw.rect(self._surface, block.colour, rect, border_radius=radius)

    def arm(self, colour: tuple[int, ...], direction: int, width: float) -> None:
        """From the middle to one side."""
        y, x = OFFSETS[direction]
        corners = ((0, -width), (0, width), (1, width), (1, -width))
        self.polygon(colour, [(x * out + y * side, y * out + x * side) for out, side in corners])

    def finish(self, facing: int = UP) -> pygame.Surface:
        small = pygame.transform.smoothscale(self._surface, (self._size, self._size))
        return pygame.transform.rotate(small, 90 * (UP - facing))

    def _at(self, point: Point) -> Point:
        return (point[0] + 1) * self._unit, (point[1] + 1) * self._unit


def star(x: float, y: float, radius: float) -> list[Point]:
    spokes = [(k * math.pi / 5, radius * (0.45 if k % 2 else 1)) for k in range(10)]
    return [(x + reach * math.sin(angle), y - reach * math.cos(angle)) for angle, reach in spokes]


@lru_cache(maxsize=256)
def tile(kind: Kind, size: int) -> pygame.Surface:
    if drawing := kind.drawing or (kind.shape == "fruit" and scenery.apple(kind.colour)):
        return _drawn(drawing, kind.colour, size)
    colour, shape = kind.colour, kind.shape
    opacity = {"wall": 255, "fill": 255, "water": 255, "glow": 140}.get(shape, 0)
    pen, dark = _Pen(size, colour, opacity), lightened(colour, -0.3)
    if shape in ("dot", "beam"):
        pen.circle(colour, 0, 0, 0.52)
        pen.circle(lightened(colour, 0.55), -0.16, -0.16, 0.14)
    elif shape == "water":
        for step in range(-20, 21):
            pen.circle(lightened(colour, 0.6), step / 32, 0.13 * math.sin(step / 3.2), 0.07)
    elif shape == "sludge":
        for x, y, radius in ((-0.3, -0.2, 0.55), (0.35, -0.25, 0.45), (0.1, 0.3, 0.58)):
            pen.circle(colour, x, y, radius)
        for x, y, radius in ((-0.32, -0.25, 0.13), (0.22, 0.32, 0.16), (0.38, -0.3, 0.08)):
            pen.circle(dark, x, y, radius)
    elif shape == "star":
        pen.polygon(colour, star(0, 0.05, 0.85))
    return pen.finish()


def _drawn(drawing: Drawing, colour: Colour, size: int) -> pygame.Surface:
    pen = _Pen(size, colour)
    for part in drawing:
        if isinstance(part, Dot):
            pen.circle(*part)
        elif isinstance(part, Block):
            pen.block(part)
        else:
            pen.polygon(*part)
    return pen.finish()


@lru_cache(maxsize=16)
def floor(kind: Kind, size: int) -> pygame.Surface:
    """Nothing shows through it."""
    surface = pygame.Surface((size, size))
    surface.fill(kind.colour)
    surface.blit(tile(kind, size))
    return surface


@lru_cache(maxsize=16)
def shade(width: int, height: int, opacity: int) -> pygame.Surface:
    surface = pygame.Surface((width, height), pygame.SRCALPHA)
    surface.fill((0, 0, 0, opacity))
    return surface


@lru_cache(maxsize=64)
def beam(colour: Colour, size: int, direction: int) -> pygame.Surface:
    pen = _Pen(size, colour)
    for ink, width in (((*colour, 90), 0.34), (lightened(colour, -0.1), 0.17), (WHITE, 0.04)):
        for way in (UP, DOWN):
            pen.arm(ink, way, width)
    return pen.finish(direction)


@lru_cache(maxsize=1024)
def walker(colour: Colour, size: int, facing: int | None) -> pygame.Surface:
    """A drop that points where it faces, or else a disc."""
    pen = _Pen(size, colour)
    if facing is None:
        pen.circle(WHITE, 0, 0, 0.88)
        pen.circle(colour, 0, 0, 0.78)
        return pen.finish()
    for ink, radius in ((WHITE, 0.78), (colour, 0.66)):
        pen.circle(ink, 0, 0.08, radius)
        tip = -0.36 - radius
        pen.polygon(
            ink,
            [
                (0, tip),
                (radius * 0.78, 0.08 - radius * 0.62),
                (-radius * 0.78, 0.08 - radius * 0.62),
            ],
        )
    _eyes(pen, -0.2)
    return pen.finish(facing)


@lru_cache(maxsize=2048)
def segment(
    colour: Colour, size: int, joins: frozenset[int], glowing: bool, facing: int | None
) -> pygame.Surface:
    """A piece of a chain that reaches to the neighbours it `joins`. A head has a `facing`."""
    pen, turn = _Pen(size, colour), 0 if facing is None else UP - facing
    layers = [((*lightened(colour, 0.4), 120), 1.0)] if glowing else []
    for ink, width in [*layers, (colour, 0.7)]:
        pen.circle(ink, 0, 0, width if facing is None else max(width, 0.9))
        for direction in joins:
            pen.arm(ink, (direction + turn) % 4, width)
    if facing is None:
        pen.circle(lightened(colour, 0.8 if glowing else 0.3), 0, 0, 0.24)
        return pen.finish()
    _eyes(pen, -0.28, 1.2)
    return pen.finish(facing)


@lru_cache(maxsize=256)
def puff(colour: Colour, size: int, age: int) -> pygame.Surface:
    pen = _Pen(size, colour)
    pen.circle((*colour, 150 // age), 0, 0, 0.65 - 0.13 * age)
    return pen.finish()


def _eyes(pen: _Pen, y: float, scale: float = 1) -> None:
    for x in (-0.28 * scale, 0.28 * scale):
        pen.circle(WHITE, x, y, 0.22 * scale)
        pen.circle(INK, x, y - 0.07, 0.11 * scale)
