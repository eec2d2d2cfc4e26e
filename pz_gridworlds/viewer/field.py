"""Draws discs on the plane, with the trails that they have left."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.definition.figures import Circle, Field, Token
from ..engine.definition.look import FLOOR_COLOUR, WALL_COLOUR, Colour, lightened
from ..rooms.knowledge import Figures
from .placing import Placed, cropped
from .sprites import star
from .style import FAINT_INK, INK, WHITE, write

_OVERSIZE = 2
_MOST_RAYS = 64
_BORDER = 0.4  # metres


class FieldPainter:
    """The view takes in the arena, or else every start and goal, and widens if a disc leaves it.

    It widens in steps of so many metres, if a `stride` is given. `draw` makes the whole picture,
    and `backdrop` and `pieces` make the same in parts.
    """

    def __init__(self, stride: float = 0) -> None:
        self._stride = stride
        self._trail: deque[tuple[int, dict[int, tuple[float, float]]]] = deque()
        self._radii: dict[int, float] = {}
        self.memory = 0  # how many earlier steps the picture shows
        self._low, self._high = np.full(2, np.inf), np.full(2, -np.inf)

    def visit(self, time: int, field: Field, figures: Figures) -> None:
        radii = {seat: disc.radius for seat, _, disc in figures}
        if time == 0 or self._radii | radii != radii | self._radii:  # another episode
            self._trail.clear()
            self._low[:], self._high[:] = np.inf, -np.inf
        self._radii, self.memory = radii, field.trail_steps
        while self._trail and self._trail[-1][0] >= time:
            self._trail.pop()
        self._trail.append((time, {seat: (disc.x, disc.y) for seat, _, disc in figures}))
        while len(self._trail) > self.memory:
            self._trail.popleft()
        corners = [(0.0, 0.0, field.side / 2)] if field.walls is not None else []
        if field.arena:
            x, y = field.arena[0] / 2, field.arena[1] / 2
            corners = [(-x, -y, _BORDER), (x, y, _BORDER)]
        for disc in () if field.arena else (*(disc for _, _, disc in figures), *field.tokens):
            places = filter(None, (disc[:2], getattr(disc, "goal", None)))
            corners += [(x, y, disc.radius + _BORDER) for x, y in places]
        points = np.array(corners or [(0, 0, 1)])
        self._low = np.minimum(self._low, (points[:, :2] - points[:, 2:]).min(axis=0))
        self._high = np.maximum(self._high, (points[:, :2] + points[:, 2:]).max(axis=0))
        if self._stride and not field.arena:
            self._low = np.floor(self._low / self._stride) * self._stride
            self._high = np.ceil(self._high / self._stride) * self._stride

    @property
    def extent(self) -> tuple[float, ...]:
        """The lowest x and y that are in view, and the highest."""
        return (*self._low.tolist(), *self._high.tolist())

    def draw(
        self, surface: pygame.Surface, field: Field, figures: Figures, rays: dict[int, NDArray[Any]]
    ) -> None:
        spacing, large, pen = self._draw_backdrop(surface.size, field), self._canvas, self._pen
        for seat, colour, disc in figures:
            self._draw_rays(disc, colour, rays.get(seat, np.empty((0, 2))))
        for seat, colour, disc in figures:
            trail = self._at([positions[seat] for _, positions in self._trail if seat in positions])
            if len(trail) > 1:
                pygame.draw.lines(large, trail_colour(colour), False, trail, pen + 1)
            if disc.goal:
                _draw_goal(large, self._at(disc.goal), 0, pen, colour)
        for token in field.tokens:
            _draw_token(large, self._at(token[:2]), self._radius(token), pen, token.colour)
        for _, colour, disc in figures:
            place = large, self._at(disc[:2]), self._radius(disc), pen, colour
            _draw_label(*place, disc.label)
            _draw_disc(*place, disc.badge, disc.heading)
        self._finish(surface, spacing)

    def backdrop(self, size: tuple[int, int], field: Field) -> pygame.Surface:
        """What never moves."""
        surface = pygame.Surface(size)
        self._finish(surface, self._draw_backdrop(size, field))
        return surface

    def pieces(self, size: tuple[int, int], field: Field, figures: Figures) -> Iterator[Placed]:
        """What moves over a backdrop of this size, from the bottom up."""
        self._fit(size)

        def piece(draw: Any, place: Any, radius: float, *looks: Any) -> Placed:
            x, y = self._at(place[:2])
            return Placed(
                *_sprite(draw, round(radius), self._pen, *looks), x / _OVERSIZE, y / _OVERSIZE
            )

        for _, colour, disc in figures:
            if disc.goal:
                yield piece(_draw_goal, disc.goal, 0, colour)
        for number, token in enumerate(field.tokens):
            yield piece(_draw_token, token, self._radius(token), token.colour)._replace(
                seat=~number
            )
        for seat, colour, disc in figures:
            if disc.label:
                label = piece(_draw_label, disc, self._radius(disc), colour, disc.label)
                yield label._replace(seat=seat)
            body = piece(_draw_disc, disc, self._radius(disc), colour, disc.badge, 0)
            yield body._replace(seat=seat, angle=0 if disc.badge else -disc.heading)

    @property
    def pixels_a_metre(self) -> float:
        return self._scale / _OVERSIZE

    def place_of(self, disc: Circle) -> tuple[pygame.Vector2, float]:
        """Where it was last drawn: its middle, and its radius."""
        return pygame.Vector2(self._at(disc[:2])) / _OVERSIZE, disc.radius * self.pixels_a_metre

    def _fit(self, size: tuple[int, int]) -> None:
        self._size = np.multiply(size, _OVERSIZE)
        self._scale = float((self._size / (self._high - self._low)).min())
        self._pen = max(int(self._size.min()) // 280, 2)

    def _draw_backdrop(self, size: tuple[int, int], field: Field) -> float | None:
        """On a new canvas. Gives the spacing of any lattice."""
        self._fit(size)
        large = self._canvas = pygame.Surface(self._size.tolist())
        large.fill(field.floor)
        spacing = None if field.patches else self._draw_lattice(field.floor)
        for patch in field.patches:
            pygame.draw.polygon(large, patch.colour, self._at(patch.points))
        if field.walls is not None:
            self._draw_walls(field.walls, field.side)
        if field.arena:
            self._draw_arena(*field.arena)
        for line in field.lines:
            pygame.draw.lines(
                large, line.colour, False, self._at(line.points), line.width * self._pen
            )
        return spacing

    def _finish(self, surface: pygame.Surface, spacing: float | None) -> None:
        surface.blit(pygame.transform.smoothscale(self._canvas, surface.size))
        if spacing and surface.height > 300:
            write(
                surface, f"grid: {spacing:g} m", 12, FAINT_INK, bottomleft=(6, surface.height - 4)
            )

    def _radius(self, disc: Circle | Token) -> float:
        return max(disc.radius * self._scale, 2 * _OVERSIZE)

    def _at(self, metres: Any) -> Any:
        offsets = (np.asarray(metres) - (self._low + self._high) / 2) * (self._scale, -self._scale)
        return (offsets + self._size // 2).tolist()

    def _draw_lattice(self, floor: Colour) -> float:
        canvas, colour = self._canvas, lightened(floor, -0.06)
        spacing = 10.0 ** max(math.ceil(math.log10(24 / self._scale)), 0)
        gap, (x, y) = spacing * self._scale, self._at((0, 0))
        for edge in np.arange(0, max(canvas.size), gap):
            canvas.fill(colour, (edge + x % gap, 0, _OVERSIZE, canvas.height))
            canvas.fill(colour, (0, edge + y % gap, canvas.width, _OVERSIZE))
        return spacing

    def _draw_walls(self, walls: NDArray[np.uint8], side: float) -> None:
        picture = pygame.surfarray.make_surface(walls.T)
        picture.set_palette([FLOOR_COLOUR, WALL_COLOUR])
        picture.set_colorkey(0)
        enlarged = pygame.transform.scale(picture, [side * self._scale] * 2)
        self._canvas.blit(enlarged, self._at((-side / 2, side / 2)))

    def _draw_arena(self, width: float, height: float, corner_radius: float) -> None:
        inside = pygame.Rect(
            self._at((-width / 2, height / 2)), np.multiply((width, height), self._scale).tolist()
        )
        wall = pygame.Surface(self._canvas.size)
        wall.fill(WALL_COLOUR)
        wall.set_colorkey(WHITE)
        pygame.draw.rect(wall, WHITE, inside, border_radius=round(corner_radius * self._scale))
        self._canvas.blit(wall)

    def _draw_rays(self, disc: Circle, colour: Colour, rays: NDArray[Any]) -> None:
        angles, lengths = rays[:: max(len(rays) // _MOST_RAYS, 1)].T
        ways = np.transpose([np.cos(disc.heading + angles), np.sin(disc.heading + angles)])
        start = self._at(disc[:2])
        for end in self._at(disc[:2] + ways * lengths[:, None]):
            pygame.draw.line(self._canvas, lightened(colour, 0.7), start, end, _OVERSIZE)
            pygame.draw.circle(self._canvas, lightened(colour, 0.3), end, self._pen)


def trail_colour(colour: Colour) -> Colour:
    return lightened(colour, 0.45)


@lru_cache(maxsize=512)
def _sprite(draw: Any, radius: int, pen: int, colour: Colour, *looks: Any) -> tuple[Any, Any]:
    """What one of the functions below draws, alone."""
    middle = (radius + 40 * pen) // _OVERSIZE
    large = pygame.Surface([2 * middle * _OVERSIZE] * 2, pygame.SRCALPHA)
    large.fill((*colour, 0))
    draw(large, [middle * _OVERSIZE] * 2, radius, pen, colour, *looks)
    return cropped(pygame.transform.smoothscale(large, [2 * middle] * 2), (middle, middle))


def _draw_goal(canvas: pygame.Surface, at: Any, radius: float, pen: int, colour: Colour) -> None:
    pygame.draw.polygon(canvas, colour, star(at[0], at[1], 5.5 * pen))


def _draw_token(canvas: pygame.Surface, at: Any, radius: float, pen: int, colour: Colour) -> None:
    pygame.draw.circle(canvas, lightened(colour, -0.4), at, radius)
    pygame.draw.circle(canvas, colour, at, radius - pen)


def _draw_label(
    canvas: pygame.Surface, at: Any, radius: float, pen: int, colour: Colour, label: str
) -> None:
    write(canvas, label, 7 * pen, lightened(colour, -0.5), midtop=(at[0], at[1] + radius))


def _draw_disc(
    canvas: pygame.Surface,
    at: Any,
    radius: float,
    pen: int,
    colour: Colour,
    badge: str | None,
    heading: float,
) -> None:
    middle = pygame.Vector2(at)
    pygame.draw.circle(canvas, colour, middle, radius)
    pygame.draw.circle(canvas, lightened(colour, 0.7 if badge else 0.15), middle, radius - pen)
    if badge is None:
        arrow = [(0.8, 0), (-0.25, 0.45), (0, 0), (-0.25, -0.45)]
        points = [middle + (radius * pygame.Vector2(p)).rotate_rad(-heading) for p in arrow]
        pygame.draw.polygon(canvas, WHITE, points)
    elif badge == "star":
        pygame.draw.polygon(canvas, colour, star(middle.x, middle.y, 0.6 * radius))
    else:
        for angle in (45, -45) if badge == "cross" else (0,):
            arm = pygame.Vector2(0.5 * radius, 0).rotate(angle)
            pygame.draw.line(canvas, INK, middle - arm, middle + arm, 2 * pen)
