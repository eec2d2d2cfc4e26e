"""The one renderer: a world beside its panel, or many worlds as tiles."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.definition.figures import Board, Circle, Figure
from ..engine.runtime.simulation import Simulation
from ..foundation import checks
from .board import BoardPainter, Figures
from .captions import Captions, mark_people
from .field import FieldPainter
from .observation_panel import ObservationPanel
from .standings import Standings
from .style import (
    FAINT_INK,
    MARGIN,
    PAPER,
    colour_of,
    cut_to_fit,
    fitted,
    title_of,
    write,
)

PANEL_WIDTH = 250
MAX_TILES = 1024
_ROOM, _LEAST_HEIGHT = pygame.Rect(0, 0, 840, 560), 500
_TILES_ROOM, _TILE_GAP = pygame.Rect(0, 0, 1200, 900), 8


class Renderer:
    """Draws on plain surfaces, so it needs no display and shares nothing with other pictures.

    `players` says who is behind each agent, for the panel.
    """

    def __init__(self, sim: Simulation, players: Mapping[str, str] | None = None) -> None:
        self._sim, self.standings = sim, Standings(sim, players or sim.options.bot_names)
        self.people: dict[int, str] = {}  # by seat: the name that marks its piece
        self._captions = Captions(sim.game)
        self.watched = sim.roster.groups[0].seats[0] if sim.roster.groups else 0
        self._panel = ObservationPanel(sim)
        self._painters: dict[int, Any] = {}  # by world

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

    def draw(self, surface: pygame.Surface, first_person: bool = False) -> None:
        """With `first_person`, nothing of the world but what the watched agent observes."""
        surface.fill(PAPER)
        stage = pygame.Rect(0, 0, surface.width - PANEL_WIDTH, surface.height)
        stage = stage.inflate(-2 * MARGIN, -2 * MARGIN)
        readings = self._panel.read(0, self.watched)
        left, name = stage.right + MARGIN + 4, self._sim.roster.names[self.watched]
        top = self._draw_scores(surface, left)
        if first_person:
            self.visit()
            self._panel.draw(surface, stage, readings, self.watched)
            return
        heading = f"{cut_to_fit(name, 13, 160)} observes"
        top = write(surface, heading, 13, FAINT_INK, topleft=(left, top + 10)).bottom
        room = pygame.Rect(left, top + 6, surface.width - MARGIN - left, stage.bottom - top - 6)
        self._panel.draw(surface, room, readings, self.watched)
        found = (sensor.rays(values) for sensor, values in readings.values())
        rays = next((each for each in found if each is not None), None)
        self.draw_world(surface.subsurface(stage), 0, {} if rays is None else {self.watched: rays})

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

    def draw_world(
        self, surface: pygame.Surface, world: int = 0, rays: dict[int, Any] | None = None
    ) -> None:
        stage, figures = self.visit(world)
        painter = self._painters[world]
        painter.draw(surface, stage, figures, rays or {})
        if world == 0:
            mark_people(surface, figures, self.people, painter.place_of)
            self._captions.draw(surface, painter.place_of)

    @property
    def memory(self) -> int:
        """How many earlier steps the first world's picture shows, as trails and captions."""
        self.visit()
        return max(int(self._painters[0].memory), self._captions.memory)

    def visit(self, world: int = 0) -> tuple[Any, Figures]:
        """Take in a world's present position, which lengthens any trails."""
        sim, w = self._sim, self._sim.worlds[world]
        stage = sim.game.stage(w)
        figures = [(a.index, colour_of(sim, a), self._figure(w, a)) for a in w.agents if a.on_board]
        if world not in self._painters:
            board = partial(BoardPainter, sim.game.look, bool(sim.options.num_teams))
            self._painters[world] = board() if isinstance(stage, Board) else FieldPainter()
        self._painters[world].visit(w.time, stage, figures)
        if world == 0:
            self._captions.visit(w, figures)
        return stage, figures

    def _figure(self, w: Any, agent: Any) -> Figure:
        """Discs are labelled with their roles, if they have several."""
        figure, roster = self._sim.game.figure(w, agent), self._sim.roster
        if isinstance(figure, Circle) and len(roster.roles) > 1 and not figure.label:
            return figure._replace(label=roster.roles[roster.role_of[agent.index]].name)
        return figure

    def _draw_scores(self, surface: pygame.Surface, left: int) -> int:
        sim, width = self._sim, surface.width - MARGIN - left
        top = write(surface, title_of(sim.game), 21, topleft=(left, MARGIN - 3)).bottom
        limit = f" of {sim.options.max_cycles}" if sim.options.max_cycles else ""
        top = write(
            surface, f"step {sim.worlds[0].time}{limit}", 13, FAINT_INK, topleft=(left, top)
        ).bottom
        top = self.standings.draw_totals(surface, pygame.Rect(left, top + 8, width, 0))
        room = pygame.Rect(left, top, width, surface.height * 0.4)
        return self.standings.draw(surface, room, self.watched, ranked=False)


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
