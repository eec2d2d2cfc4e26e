"""Draws a world on a grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.definition import scenery
from ..engine.definition.figures import Board, Chain, Walker
from ..engine.definition.look import FLOOR, WALL, Colour, Kind, Look, lightened
from ..engine.grid.cells import RIGHT, UP
from . import sprites
from .sprites import OFFSETS
from .style import INK, WHITE, fitted, write

Figures = Sequence[tuple[int, Colour, Any]]  # each agent on the board: its seat, colour and figure

_SMALLEST_SPRITE = 4
_DIRECTION_OF = {offset: direction for direction, offset in OFFSETS.items()}


class BoardPainter:
    memory = 0  # how many earlier steps the picture shows

    def __init__(self, look: Look, numbered: bool) -> None:
        self._look, self._numbered = look, numbered
        self._scenery: tuple[Any, pygame.Surface] | None = None  # with what it was drawn for

    def visit(self, time: int, board: Board, figures: Figures) -> None:
        pass

    def draw(self, surface: pygame.Surface, board: Board, figures: Figures, rays: Any) -> None:
        (rows, cols), kinds = board.ground.shape, self._look.kinds
        self._area = fitted((cols, rows), surface.get_rect())
        area, size = surface.subsurface(self._area), self._area.width // cols
        self._cell = self._area.width / cols
        if size < _SMALLEST_SPRITE:
            _draw_pixels(area, kinds, board, figures)
            return
        area.blit(self._floor_and_walls(board, size))
        _draw_things(area, size, kinds, board, figures)
        for seat, colour, figure in figures:
            if isinstance(figure, Chain):
                _draw_chain(area, size, colour, figure)
            else:
                _draw_walker(area, size, colour, figure, str(seat) if self._numbered else "")

    def place_of(self, figure: Walker | Chain) -> tuple[pygame.Vector2, float]:
        """Where it was last drawn: its middle, and its radius."""
        row, col = figure.cells[0] if isinstance(figure, Chain) else figure[:2]
        return self._area.topleft + pygame.Vector2(
            col + 0.5, row + 0.5
        ) * self._cell, self._cell / 2

    def _floor_and_walls(self, board: Board, size: int) -> pygame.Surface:
        """They seldom change, so the picture is kept."""
        walls = board.ground == WALL
        sites = np.zeros_like(walls) if board.sites is None else board.sites
        key = size, walls.tobytes(), sites.tobytes()
        if self._scenery is None or self._scenery[0] != key:
            self._scenery = key, _scenery(self._look, walls, sites, size)
        return self._scenery[1]


def _scenery(
    look: Look, walls: NDArray[np.bool_], sites: NDArray[np.bool_], size: int
) -> pygame.Surface:
    floor, picture = (
        look.kinds[FLOOR],
        pygame.Surface(np.multiply(walls.shape[::-1], size).tolist()),
    )
    picture.fill(floor.colour)
    ground = replace(floor, drawing=floor.drawing or scenery.tiles(floor.colour))
    _stamp(picture, sprites.tile(ground, size), ~walls)
    _stamp(picture, sprites.shade(size, size, 9), np.indices(walls.shape).sum(axis=0) % 2 == 1)
    if look.site:
        _stamp(picture, sprites.tile(replace(floor, drawing=look.site), size), sites)
    _stamp(picture, sprites.shade(size, size // 5, 45), np.pad(walls, ((1, 0), (0, 0)))[:-1])
    _stamp(picture, sprites.tile(look.kinds[WALL], size), walls)
    return picture


def _stamp(area: pygame.Surface, sprite: pygame.Surface, cells: NDArray[np.bool_]) -> None:
    area.fblits([(sprite, at) for at in (np.argwhere(cells)[:, ::-1] * sprite.width).tolist()])


def _draw_things(
    area: pygame.Surface, size: int, kinds: Sequence[Kind], board: Board, figures: Figures
) -> None:
    for number, kind in enumerate(kinds):
        cells = (board.marks if kind.mark else board.ground) == number
        if kind.shape == "beam":
            _draw_beams(
                area, size, kind, set(map(tuple, np.argwhere(cells).tolist())), board, figures
            )
        elif number > WALL and (kind.shape != "floor" or kind.drawing) and cells.any():
            if kind.lies_on != FLOOR:
                _stamp(area, sprites.tile(kinds[kind.lies_on], size), cells)
            _stamp(area, sprites.tile(kind, size), cells)
    for row, col, label in board.labels:
        _label(area, pygame.Rect(col * size, row * size, size, size).move(0, size // 16), label)


def _draw_pixels(
    area: pygame.Surface, kinds: Sequence[Kind], board: Board, figures: Figures
) -> None:
    """For a map too large for shapes."""
    pixels = np.array([kind.colour for kind in kinds], np.uint8)[
        np.maximum(board.ground, board.marks)
    ]
    for _, colour, figure in figures:
        for row, col in figure.cells if isinstance(figure, Chain) else [figure[:2]]:
            pixels[row, col] = colour
    area.blit(
        pygame.transform.scale(pygame.surfarray.make_surface(pixels.swapaxes(0, 1)), area.size)
    )


def _draw_beams(
    area: pygame.Surface, size: int, kind: Kind, cells: set[Any], board: Board, figures: Figures
) -> None:
    """A mark has no direction, so each beam is followed from whoever faces along it."""
    walkers = {figure[:2]: figure for _, _, figure in figures if isinstance(figure, Walker)}
    lines: list[tuple[int, int, int]] = []
    for (row, col), walker in walkers.items():
        if walker.facing is None:
            continue
        (down, across), run = OFFSETS[walker.facing], []
        while (row := row + down, col := col + across) in cells:
            run.append((row, col, walker.facing))
        is_stopped = (row, col) in walkers or board.ground[
            row : row + 1, col : col + 1
        ].sum() == WALL
        lines += run if is_stopped or len(run) > 1 else []
    for row, col in cells - {line[:2] for line in lines}:  # the shooter or the victim has gone
        is_upright = (row - 1, col) in cells or (row + 1, col) in cells
        is_level = (row, col - 1) in cells or (row, col + 1) in cells
        if is_upright or is_level:
            lines.append((row, col, UP if is_upright else RIGHT))
        else:
            area.blit(sprites.tile(kind, size), (col * size, row * size))
    for row, col, direction in lines:
        area.blit(sprites.beam(kind.colour, size, direction), (col * size, row * size))


def _draw_walker(
    area: pygame.Surface, size: int, colour: Colour, walker: Walker, label: str
) -> None:
    cell = pygame.Rect(walker.col * size, walker.row * size, size, size)
    if walker.halo:
        pygame.draw.aacircle(area, walker.halo, cell.center, size * 0.62, max(size // 7, 2))
    area.blit(sprites.walker(colour, size, walker.facing), cell)
    _draw_load(area, cell, walker)
    if walker.holding:
        down, across = (0, 0) if walker.facing is None else OFFSETS[walker.facing]
        held = sprites.tile(walker.holding, round(size * 0.72))
        middle = cell.centerx + across * size * 0.3, cell.centery + down * size * 0.3
        area.blit(held, held.get_rect(center=middle))
    if walker.label or walker.facing is None:
        _label(area, cell, walker.label or label)
    elif label and size >= 20:
        down, across = OFFSETS[walker.facing]
        back = cell.centerx - across * size * 0.18, cell.centery - down * size * 0.18
        write(area, label, round(size * 0.34), WHITE, center=back)
    if walker.health is not None:
        bar = pygame.Rect(0, 0, size * 0.7, max(size // 9, 3))
        bar.midtop = cell.centerx, cell.bottom
        pygame.draw.rect(area, INK, bar.inflate(2, 2), border_radius=3)
        pygame.draw.rect(area, WHITE, bar, border_radius=2)
        bar.width = round(bar.width * walker.health)
        pygame.draw.rect(area, colour, bar, border_radius=2)


def _label(area: pygame.Surface, cell: pygame.Rect, text: str) -> None:
    height = round(cell.height * min(0.45, 1 / max(len(text), 1)))
    if height >= 6:
        write(area, text, height, WHITE, center=cell.center)


def _draw_load(area: pygame.Surface, cell: pygame.Rect, walker: Walker) -> None:
    """A row of chips, each with its count, that stays within the agent's column."""
    load = walker.load
    if not load:
        return
    chip = pygame.Rect(
        0, 0, max(cell.width * min(0.55, 0.84 / len(load)), 4), max(cell.height * 0.45, 5)
    )
    row = pygame.Rect(0, 0, chip.width * len(load), chip.height)
    row.midtop = cell.centerx, cell.bottom if walker.facing == UP else cell.top - row.height
    chip.topleft = row.clamp(area.get_rect()).topleft
    pygame.draw.rect(area, INK, row.clamp(area.get_rect()).inflate(2, 2), border_radius=3)
    for colour, count in load:
        pygame.draw.rect(area, lightened(colour, -0.15), chip, border_radius=2)
        if chip.height >= 10:
            write(
                area,
                str(count),
                round(min(chip.height * 0.8, chip.width * 1.7 / len(str(count)))),
                WHITE,
                center=chip.center,
            )
        chip.x += chip.width


def _draw_chain(area: pygame.Surface, size: int, colour: Colour, chain: Chain) -> None:
    cells = chain.cells
    if chain.boosting and len(cells) > 1:
        (before_row, before_col), (row, col) = cells[-2:]
        for age in (1, 2, 3):
            behind = (
                (col + age * (col - before_col)) * size,
                (row + age * (row - before_row)) * size,
            )
            area.blit(sprites.puff(colour, size, age), behind)
    for index, (row, col) in enumerate(cells):
        around = cells[max(index - 1, 0) : index] + cells[index + 1 : index + 2]
        joins = frozenset(_DIRECTION_OF[r - row, c - col] for r, c in around)
        facing = chain.facing if index == 0 else None
        area.blit(
            sprites.segment(colour, size, joins, chain.boosting, facing), (col * size, row * size)
        )
