"""Draws a world on a grid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pygame

from ..engine.definition import scenery
from ..engine.definition.figures import Board, Chain, Walker
from ..engine.definition.look import FLOOR, WALL, Colour, Kind, Look, lightened
from ..engine.grid.cells import RIGHT, UP
from ..rooms.knowledge import UNSEEN, Figures
from . import sprites
from .placing import Placed, Stamp, cropped
from .sprites import OFFSETS
from .style import INK, WHITE, fitted, lettering, write

_SMALLEST_SPRITE = 4
_DIRECTION_OF = {offset: direction for direction, offset in OFFSETS.items()}
_FOG = Kind("unseen", (22, 24, 30))


class BoardPainter:
    """It says where sprites go, in `stamps` and `pieces`, and `draw` puts them there."""

    memory = 0  # how many earlier steps the picture shows

    def __init__(self, look: Look, numbered: bool) -> None:
        self._look, self._numbered = look, numbered
        floor = look.kinds[FLOOR]
        self._floor = replace(floor, drawing=floor.drawing or scenery.tiles(floor.colour))
        self._site = replace(floor, drawing=look.site)
        self._scenery: tuple[Any, pygame.Surface] | None = None  # with what it was drawn for

    def visit(self, time: int, board: Board, figures: Figures) -> None:
        pass

    def draw(self, surface: pygame.Surface, board: Board, figures: Figures, rays: Any) -> None:
        rows, cols = board.ground.shape
        self._area = fitted((cols, rows), surface.get_rect())
        area, size = surface.subsurface(self._area), self._area.width // cols
        self._cell = self._area.width / cols
        if size < _SMALLEST_SPRITE:
            _draw_pixels(area, self._look.kinds, board, figures)
            return
        area.blit(self._floor_and_walls(board, size))
        for stamp in self._things(board, size):
            _stamp(area, stamp)
        for piece in self.pieces(board, figures, size):
            area.blit(piece.sprite, (piece.x + piece.corner[0], piece.y + piece.corner[1]))

    def place_of(self, figure: Walker | Chain) -> tuple[pygame.Vector2, float]:
        """Where it was last drawn: its middle, and its radius."""
        row, col = figure.cells[0] if isinstance(figure, Chain) else figure[:2]
        return self._area.topleft + pygame.Vector2(
            col + 0.5, row + 0.5
        ) * self._cell, self._cell / 2

    def stamps(self, board: Board, size: int) -> list[Stamp]:
        """The ground, from the bottom up, for cells of this size."""
        return [*self._ground(board, size), *self._things(board, size)]

    def pieces(self, board: Board, figures: Figures, size: int) -> Iterator[Placed]:
        """What stands on it, likewise."""

        def at(row: int, col: int, sprite: Any, seat: int | None = None) -> Placed:
            """A sprite of one cell, or one with its corner."""
            picture, corner = sprite if isinstance(sprite, tuple) else (sprite, (-half, -half))
            return Placed(picture, corner, col * size + half, row * size + half, seat)

        half = size // 2
        for number, kind in enumerate(self._look.kinds):
            if kind.shape == "beam":
                cells = np.argwhere((board.marks if kind.mark else board.ground) == number)
                beams = _beams(size, kind, {*map(tuple, cells.tolist())}, board, figures)
                yield from (at(*beam) for beam in beams)
        for row, col, text in board.labels:
            if label := _label(size, text):
                yield at(row, col, (label, (-label.width // 2, size // 16 - label.height // 2)))
        for seat, colour, figure in figures:
            if isinstance(figure, Chain):
                *body, first = _links(size, colour, figure)
                yield from (at(*link) for link in body)
                yield at(*first, None if figure.facing is None else seat)
            else:
                looks = figure._replace(row=1, col=1, load=tuple(figure.load))
                number_on_it = str(seat) if self._numbered else ""
                yield at(figure.row, figure.col, _walker(size, colour, looks, number_on_it), seat)

    def _floor_and_walls(self, board: Board, size: int) -> pygame.Surface:
        """They seldom change, so the picture is kept."""
        sites = None if board.sites is None else board.sites.tobytes()
        key = size, (board.ground == WALL).tobytes(), sites
        if self._scenery is None or self._scenery[0] != key:
            picture = pygame.Surface(np.multiply(board.ground.shape[::-1], size).tolist())
            picture.fill(self._floor.colour)
            for stamp in self._ground(board, size):
                _stamp(picture, stamp)
            self._scenery = key, picture
        return self._scenery[1]

    def _ground(self, board: Board, size: int) -> Iterator[Stamp]:
        walls = board.ground == WALL
        dark_squares, in_shadow = np.zeros((2, *walls.shape), bool)
        dark_squares[::2, 1::2] = dark_squares[1::2, ::2] = True
        in_shadow[1:] = walls[:-1]
        yield Stamp(sprites.floor(self._floor, size), np.ones_like(walls))
        yield Stamp(sprites.shade(size, size, 9), dark_squares)
        if self._look.site and board.sites is not None:
            yield Stamp(sprites.tile(self._site, size), board.sites)
        yield Stamp(sprites.shade(size, size // 5, 45), in_shadow)
        yield Stamp(sprites.tile(self._look.kinds[WALL], size), walls)

    def _things(self, board: Board, size: int) -> Iterator[Stamp]:
        kinds = self._look.kinds
        on_ground, marked = (
            np.bincount(layer.ravel(), minlength=len(kinds)).tolist()
            for layer in (board.ground, board.marks)
        )
        for number, kind in enumerate(kinds):
            kind = _FOG if number == UNSEEN else kind
            is_drawn = kind.shape != "beam" and (kind.shape != "floor" or kind.drawing)
            if number > WALL and is_drawn and (marked if kind.mark else on_ground)[number]:
                cells = (board.marks if kind.mark else board.ground) == number
                if kind.lies_on != FLOOR:
                    yield Stamp(sprites.tile(kinds[kind.lies_on], size), cells)
                yield Stamp(sprites.tile(kind, size), cells)


def _stamp(area: pygame.Surface, stamp: Stamp) -> None:
    corners = np.argwhere(stamp.cells)[:, ::-1] * stamp.sprite.width
    area.fblits([(stamp.sprite, corner) for corner in corners.tolist()])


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


def _beams(
    size: int, kind: Kind, cells: set[Any], board: Board, figures: Figures
) -> Iterator[tuple[int, int, pygame.Surface]]:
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
            yield row, col, sprites.tile(kind, size)
    for row, col, direction in lines:
        yield row, col, sprites.beam(kind.colour, size, direction)


@lru_cache(maxsize=1024)
def _walker(size: int, colour: Colour, walker: Walker, label: str) -> tuple[pygame.Surface, Any]:
    """With all that it wears and holds. It stands in the middle of nine cells."""
    area = pygame.Surface((3 * size, 3 * size), pygame.SRCALPHA)
    area.fill((*(walker.halo or colour), 0))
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
        if words := _label(size, walker.label or label):
            area.blit(words, words.get_rect(center=cell.center))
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
    return cropped(area, cell.center)


def _label(size: int, text: str) -> pygame.Surface | None:
    height = round(size * min(0.45, 1 / max(len(text), 1)))
    return lettering(text, height, WHITE) if text and height >= 6 else None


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
    chip.topleft = row.topleft
    pygame.draw.rect(area, INK, row.inflate(2, 2), border_radius=3)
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


def _links(size: int, colour: Colour, chain: Chain) -> Iterator[tuple[int, int, pygame.Surface]]:
    """From any puffs behind its tail, to its head."""
    cells = chain.cells
    if chain.boosting and len(cells) > 1:
        (before_row, before_col), (row, col) = cells[-2:]
        for age in (1, 2, 3):
            behind = row + age * (row - before_row), col + age * (col - before_col)
            yield *behind, sprites.puff(colour, size, age)
    for index, (row, col) in reversed([*enumerate(cells)]):
        around = cells[max(index - 1, 0) : index] + cells[index + 1 : index + 2]
        joins = frozenset(_DIRECTION_OF[r - row, c - col] for r, c in around)
        facing = chain.facing if index == 0 else None
        yield row, col, sprites.segment(colour, size, joins, chain.boosting, facing)
