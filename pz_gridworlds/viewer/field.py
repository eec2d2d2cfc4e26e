"""Draws discs on the plane, with the trails that they have left."""

from __future__ import annotations

import math
from collections import deque
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.definition.figures import Circle, Field, Token
from ..engine.definition.look import FLOOR_COLOUR, WALL_COLOUR, Colour, lightened
from .board import Figures
from .sprites import star
from .style import FAINT_INK, INK, WHITE, write

_OVERSIZE = 2
_MOST_RAYS = 64
_BORDER = 0.4  # metres


class FieldPainter:
    """The view takes in the arena, or else every start and goal, and widens if a disc leaves it."""

    def __init__(self) -> None:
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

    def draw(
        self, surface: pygame.Surface, field: Field, figures: Figures, rays: dict[int, NDArray[Any]]
    ) -> None:
        large = self._canvas = pygame.Surface([side * _OVERSIZE for side in surface.size])
        self._scale = float((large.size / (self._high - self._low)).min())
        self._pen = max(min(large.size) // 280, 2)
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
        for seat, colour, disc in figures:
            self._draw_rays(disc, colour, rays.get(seat, np.empty((0, 2))))
        for seat, colour, disc in figures:
            trail = self._at([positions[seat] for _, positions in self._trail if seat in positions])
            if len(trail) > 1:
                pygame.draw.lines(large, lightened(colour, 0.45), False, trail, self._pen + 1)
            if disc.goal:
                x, y = self._at(disc.goal)
                pygame.draw.polygon(large, colour, star(x, y, 5.5 * self._pen))
        for token in field.tokens:
            self._draw_rimmed(token, lightened(token.colour, -0.4), token.colour)
        for _, colour, disc in figures:
            self._draw_disc(disc, colour)
        surface.blit(pygame.transform.smoothscale(large, surface.size))
        if spacing and surface.height > 300:
            write(
                surface, f"grid: {spacing:g} m", 12, FAINT_INK, bottomleft=(6, surface.height - 4)
            )

    def place_of(self, disc: Circle) -> tuple[pygame.Vector2, float]:
        """Where it was last drawn: its middle, and its radius."""
        return pygame.Vector2(self._at(disc[:2])) / _OVERSIZE, disc.radius * self._scale / _OVERSIZE

    def _at(self, metres: Any) -> Any:
        offsets = (np.asarray(metres) - (self._low + self._high) / 2) * (self._scale, -self._scale)
        return (offsets + self._canvas.get_rect().center).tolist()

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

    def _draw_rimmed(self, disc: Circle | Token, rim: Colour, fill: Colour) -> tuple[Any, float]:
        """Gives its middle and its radius, in pixels."""
        middle = pygame.Vector2(self._at(disc[:2]))
        radius = max(disc.radius * self._scale, 2 * _OVERSIZE)
        pygame.draw.circle(self._canvas, rim, middle, radius)
        pygame.draw.circle(self._canvas, fill, middle, radius - self._pen)
        return middle, radius

    def _draw_disc(self, disc: Circle, colour: Colour) -> None:
        canvas, fill = self._canvas, lightened(colour, 0.7 if disc.badge else 0.15)
        middle, radius = self._draw_rimmed(disc, colour, fill)
        if disc.label:
            write(
                canvas,
                disc.label,
                7 * self._pen,
                lightened(colour, -0.5),
                midtop=middle + pygame.Vector2(0, radius),
            )
        if disc.badge is None:
            arrow = [(0.8, 0), (-0.25, 0.45), (0, 0), (-0.25, -0.45)]
            points = [
                middle + (radius * pygame.Vector2(p)).rotate_rad(-disc.heading) for p in arrow
            ]
            pygame.draw.polygon(canvas, WHITE, points)
        elif disc.badge == "star":
            pygame.draw.polygon(canvas, colour, star(middle.x, middle.y, 0.6 * radius))
        else:
            for angle in (45, -45) if disc.badge == "cross" else (0,):
                arm = pygame.Vector2(0.5 * radius, 0).rotate(angle)
                pygame.draw.line(canvas, INK, middle - arm, middle + arm, 2 * self._pen)
