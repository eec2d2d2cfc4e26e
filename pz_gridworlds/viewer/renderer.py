"""The one renderer: a world beside its panel, or many worlds as tiles."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.definition.figures import Board
from ..engine.runtime.simulation import Simulation
from ..foundation import checks
from ..rooms.knowledge import Sight, View, whole_view
from .board import BoardPainter
from .captions import Captions, mark_people
from .field import FieldPainter
from .observation_panel import ObservationPanel
from .standings import Standings
from .style import (
    FAINT_INK,
    MARGIN,
    PAPER,
    cut_to_fit,
    fitted,
    title_of,
    write,
)
from .talk_panel import draw_talk

PANEL_WIDTH = 250
MAX_TILES = 1024
_ROOM, _LEAST_HEIGHT = pygame.Rect(0, 0, 840, 560), 500
_FOG = (22, 24, 30, 110)  # over the part of the plane that is out of sight
_TILES_ROOM, _TILE_GAP = pygame.Rect(0, 0, 1200, 900), 8


class Renderer:
    """Draws on plain surfaces, so it needs no display and shares nothing with other pictures.

    `players` says who is behind each agent, for the panel. In the `first_person`, the first world
    is drawn as far as the `watched` agent knows it.
    """

    def __init__(self, sim: Simulation, players: Mapping[str, str] | None = None) -> None:
        self._sim, self.standings = sim, Standings(sim, players or sim.options.bot_names)
        self.people: dict[int, str] = {}  # by seat: the name that marks its piece
        self.talk: Sequence[tuple[str, str]] = ()  # who has said what, for the panel
        self.sight = Sight(sim.game, sim.options)
        self.first_person, self.shows_sensors = False, True
        self.watched = sim.roster.groups[0].seats[0] if sim.roster.groups else 0
        self._panel = ObservationPanel(sim)
        self._painters: dict[int, Any] = {}  # by world
        self._captions = Captions(sim.game)
        self._eyes: int | None = None  # whose view the trails and captions are of

    @property
    def size(self) -> tuple[int, int]:
        """The size that suits `draw`. Both sides are even, as video needs."""
        width, height = self.fit(_ROOM).size
        width, height = width + PANEL_WIDTH + 2 * MARGIN, max(height + 2 * MARGIN, _LEAST_HEIGHT)
        return width + width % 2, height + height % 2

    def fit(self, room: pygame.Rect) -> pygame.Rect:
        rows, cols = self._sim.game.overhead_shape(self._sim.options)
        return fitted((cols, rows), room)

    def frame(self) -> pygame.Surface:
        surface = pygame.Surface(self.size)
        self.draw(surface)
        return surface

    def draw(self, surface: pygame.Surface) -> None:
        surface.fill(PAPER)
        stage = pygame.Rect(0, 0, surface.width - PANEL_WIDTH, surface.height)
        stage = stage.inflate(-2 * MARGIN, -2 * MARGIN)
        view, left = self.visit(), stage.right + MARGIN + 4
        top = self._draw_scores(surface, left, view)
        room = pygame.Rect(left, top + 10, surface.width - MARGIN - left, stage.bottom - top - 10)
        rays = self._draw_sensors(surface, room) if self.shows_sensors else {}
        if not self.shows_sensors:
            draw_talk(surface, room, self.talk)
        self._draw_view(surface.subsurface(stage), 0, view, rays)

    def tiles(self, rows: int | None = None, cols: int | None = None) -> pygame.Surface:
        rows, cols = _tiling(self._sim.num_worlds, rows, cols)
        room = pygame.Rect(0, 0, _TILES_ROOM.width / cols, _TILES_ROOM.height / rows)
        tile = self.fit(room.clip(_ROOM))
        across, down = tile.width + _TILE_GAP, tile.height + _TILE_GAP
        surface = pygame.Surface((cols * across + _TILE_GAP, rows * down + _TILE_GAP))
        surface.fill(PAPER)
        for world in range(min(rows * cols, self._sim.num_worlds)):
            tile.topleft = _TILE_GAP + world % cols * across, _TILE_GAP + world // cols * down
            self.draw_world(surface.subsurface(tile), world)
        return surface

    def draw_world(self, surface: pygame.Surface, world: int = 0) -> None:
        self._draw_view(surface, world, self.visit(world), {})

    @property
    def memory(self) -> int:
        """How many earlier steps the first world's picture shows, as trails and captions."""
        self.visit()
        return max(int(self._painters[0].memory), self._captions.memory)

    def visit(self, world: int = 0) -> View:
        """Take in a world's present position, which lengthens any trails."""
        view, eyes = whole_view(self._sim, world), self.watched if self.first_person else None
        if eyes != self._eyes:
            self._eyes, self._painters, self._captions = eyes, {}, Captions(self._sim.game)
        if world == 0:
            view = view if eyes is None else self.sight.view(view, eyes)
            self._captions.visit(view)
        if world not in self._painters:
            self._painters[world] = painter_for(self._sim, view)
        self._painters[world].visit(view.time, view.stage, view.figures)
        return view

    def _draw_view(
        self, surface: pygame.Surface, world: int, view: View, rays: dict[int, Any]
    ) -> None:
        painter = self._painters[world]
        painter.draw(surface, view.stage, view.figures, rays)
        if isinstance(painter, FieldPainter) and view.reach < math.inf:
            fog = pygame.Surface(surface.size, pygame.SRCALPHA)
            fog.fill(_FOG)
            for own in (disc for seat, _, disc in view.figures if seat == self.watched):
                radius = min(view.reach * painter.pixels_a_metre, sum(surface.size))
                pygame.draw.circle(fog, (0, 0, 0, 0), painter.place_of(own)[0], radius)
            surface.blit(fog)
        if world == 0:
            mark_people(surface, view.figures, self.people, painter.place_of)
            self._captions.draw(surface, painter.place_of)

    def _draw_sensors(self, surface: pygame.Surface, room: pygame.Rect) -> dict[int, Any]:
        """Gives any rays that belong on the board, by seat."""
        readings = self._panel.read(0, self.watched)
        heading = f"{cut_to_fit(self._sim.roster.names[self.watched], 13, 160)} observes"
        used = write(surface, heading, 13, FAINT_INK, topleft=room.topleft).height + 6
        below = pygame.Rect(room.left, room.top + used, room.width, room.height - used)
        self._panel.draw(surface, below, readings, self.watched)
        found = (sensor.rays(values) for sensor, values in readings.values())
        return next(({self.watched: rays} for rays in found if rays is not None), {})

    def _draw_scores(self, surface: pygame.Surface, left: int, view: View) -> int:
        sim, width = self._sim, surface.width - MARGIN - left
        top = write(surface, title_of(sim.game), 21, topleft=(left, MARGIN - 3)).bottom
        limit = f" of {sim.options.max_cycles}" if sim.options.max_cycles else ""
        top = write(
            surface, f"step {sim.worlds[0].time}{limit}", 13, FAINT_INK, topleft=(left, top)
        ).bottom
        room = pygame.Rect(left, top + 8, width, surface.height * 0.4)
        return self.standings.draw(surface, room, view, self.watched)


def painter_for(sim: Simulation, view: View, stride: float = 0) -> BoardPainter | FieldPainter:
    if isinstance(view.stage, Board):
        return BoardPainter(sim.game.look, bool(sim.options.num_teams))
    return FieldPainter(stride)


def pixels_of(surface: pygame.Surface) -> NDArray[np.uint8]:
    """A new array, shaped (height, width, 3)."""
    pixels = np.frombuffer(bytearray(pygame.image.tobytes(surface, "RGB")), np.uint8)
    return pixels.reshape(surface.height, surface.width, 3)


def _tiling(worlds: int, rows: int | None, cols: int | None) -> tuple[int, int]:
    for name, count in (("rows", rows), ("cols", cols)):
        if count is not None:
            checks.whole_number(name, count, 1, MAX_TILES)
    shown = min(worlds, 16)
    cols = cols or math.ceil(shown / rows if rows else math.sqrt(shown))
    rows = rows or math.ceil(shown / cols)
    checks.whole_number("The number of tiles", rows * cols, 1, MAX_TILES)
    return rows, cols
