"""Draws a world on a grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame

from ..engine.definition.figures import Board, Chain, Walker
from ..engine.definition.look import FLOOR, WALL, Colour, Kind, lightened
from ..engine.grid.cells import RIGHT, UP
from . import sprites
from .sprites import OFFSETS
from .style import INK, WHITE, fitted, write

Figures = Sequence[tuple[int, Colour, Any]]  # each agent on the board: its seat, colour and figure

_SMALLEST_SPRITE = 4
_DIRECTION_OF = {offset: direction for direction, offset in OFFSETS.items()}


class BoardPainter:
    memory = 0  # how many earlier steps the picture shows

    def __init__(self, kinds: Sequence[Kind], numbered: bool) -> None:
        self._kinds, self._numbered = kinds, numbered

    def visit(self, time: int, board: Board, figures: Figures) -> None:
        pass

    def draw(self, surface: pygame.Surface, board: Board, figures: Figures, rays: Any) -> None:
        _draw_board(surface, self._kinds, board, figures, self._numbered)


def _draw_board(
    surface: pygame.Surface, kinds: Sequence[Kind], board: Board, figures: Figures, numbered: bool
) -> None:
    rows, cols = board.ground.shape
    area = surface.subsurface(fitted((cols, rows), surface.get_rect()))
    size = area.width // cols
    if size < _SMALLEST_SPRITE:
        _draw_pixels(area, kinds, board, figures)
        return

    area.fill(kinds[FLOOR].colour)
    line = lightened(kinds[FLOOR].colour, -0.04)
    for edge in range(0, max(area.size), size) if size >= 10 else ():
        area.fill(line, (edge, 0, 1, area.height))
        area.fill(line, (0, edge, area.width, 1))
    for number, kind in enumerate(kinds):
        cells = np.argwhere((board.marks if kind.mark else board.ground) == number)
        if kind.shape == "beam":
            _draw_beams(area, size, kind, set(map(tuple, cells.tolist())), board, figures)
        elif kind.shape != "floor" or kind.drawing:
            corners = (cells[:, ::-1] * size).tolist()
            for each in (kinds[kind.lies_on], kind):
                area.fblits([(sprites.tile(each, size), corner) for corner in corners])
    for row, col, label in board.labels:
        _label(area, pygame.Rect(col * size, row * size, size, size).move(0, size // 16), label)
    for seat, colour, figure in figures:
        if isinstance(figure, Chain):
            _draw_chain(area, size, colour, figure)
        else:
            _draw_walker(area, size, colour, figure, str(seat) if numbered else "")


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
    """A row of chips, each with its count, that never hides what the agent faces."""
    load = walker.load
    chip = pygame.Rect(0, 0, *[max(cell.width * 0.55, 5)] * 2)
    row = pygame.Rect(0, 0, chip.width * len(load), chip.height)
    row.midtop = cell.centerx, cell.bottom if walker.facing == UP else cell.top - row.height
    chip.topleft = row.clamp(area.get_rect()).topleft
    for colour, count in load:
        pygame.draw.rect(area, lightened(colour, -0.15), chip, border_radius=2)
        if chip.height >= 10:
            write(area, str(count), round(chip.height * 0.75), WHITE, center=chip.center)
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
