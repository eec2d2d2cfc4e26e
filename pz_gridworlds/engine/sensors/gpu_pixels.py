"""Pictures as a GPU makes them: one thread for each column of cells.

Neighbouring threads then write neighbouring bytes, and each finds its place on the map only
once. The pictures equal those of `pixels.py`.
"""

from __future__ import annotations

from collections.abc import Callable

from ..core.kernels import kernel
from ..core.primitives import copy, part
from ..core.simd import TABLE
from ..core.spans import Span
from ..core.stages import Work
from ..definition.columns import Column, ColumnView
from ..definition.game import Game, Kernel
from ..definition.look import OUTSIDE, WALL
from ..definition.world import Agent, World
from .base import frames_to_drop, own_row, starts_stack
from .pixels import Lens


def gpu_works(game: Game, width: int, channels: int, scale: int, stack: int) -> dict[Work, int]:
    """The kernels that make a picture, in turn, and the threads that each has for it."""
    works: dict[Work, int] = {_turn_ring: 1} if stack > 1 else {}
    if game.column_view is None:
        works[_viewer(game.view)] = 1
    view = game.column_view or ColumnView(_viewed_column, _viewed_kind)
    return works | {_painter(*view, channels, is_plain=scale == stack == 1): width}


@kernel
def _turn_ring(w: World, lens: Lens, slot: int, pixels: Span[int]) -> None:
    if frames_to_drop(w, w.agents[lens.seats[slot]], lens, slot) == 1:
        newest = own_row(w, lens, slot, lens.newest, 1)
        newest[0] = (newest[0] + 1) % lens.stack


def _viewer(view: Kernel) -> Work:
    @kernel
    def take_view(w: World, lens: Lens, slot: int, pixels: Span[int]) -> None:
        agent, cells = w.agents[lens.seats[slot]], lens.height * lens.width
        if agent.on_board:
            view(w, agent, lens)
            copy(part(lens.kinds, 0, cells), own_row(w, lens, slot, lens.views, cells))

    return take_view


@kernel
def _viewed_column(w: World, agent: Agent, lens: Lens, slot: int, col: int) -> Column:
    picture = w.index * len(lens.seats) + slot
    return picture * lens.height * lens.width + col, lens.width, 0, lens.height


@kernel
def _viewed_kind(w: World, lens: Lens, place: int) -> int:
    return lens.views[place]


def _painter(
    column: Callable[..., Column], kind_at: Callable[..., int], channels: int, is_plain: bool
) -> Work:
    @kernel
    def paint(w: World, lens: Lens, thread: int, pixels: Span[int]) -> None:
        slot = thread // lens.width
        col = thread - slot * lens.width
        agent, out = w.agents[lens.seats[slot]], own_row(w, lens, slot, pixels, lens.picture_size)
        place, down, top, bottom, blank = 0, 0, 0, 0, WALL
        if agent.on_board:
            place, down, top, bottom = column(w, agent, lens, slot, col)
            blank = OUTSIDE
        palette = _palette_of(w, lens, slot)
        for row in range(lens.height):
            # With no branch around the read, the addresses that it needs are found only once.
            is_on_map = (top <= row) & (row < bottom)
            kind = kind_at(w, lens, place if is_on_map else 0)
            entry = _recoloured(w, lens, kind if is_on_map else blank)
            for channel in range(channels):
                value = palette[entry + channel * TABLE]
                if is_plain:
                    out[(row * lens.width + col) * channels + channel] = value
                else:
                    _stack_and_enlarge(w, lens, slot, row, col, channel, value, out)
            place += down

    return paint


@kernel
def _palette_of(w: World, lens: Lens, slot: int) -> Span[int]:
    size = lens.channels * TABLE
    return part(lens.palettes, slot * size if w.options.colour_mode == "relative" else 0, size)


@kernel
def _recoloured(w: World, lens: Lens, kind: int) -> int:
    if (w.options.colour_mode == "random") & (lens.first_agent <= kind) & (kind < lens.num_kinds):
        seat = (kind - lens.first_agent) // lens.poses
        return kind + (w.agents[seat].colour - seat) * lens.poses
    return kind


@kernel
def _stack_and_enlarge(
    w: World, lens: Lens, slot: int, row: int, col: int, channel: int, value: int, out: Span[int]
) -> None:
    """One channel of one cell."""
    scale, depth = lens.scale, lens.channels * lens.stack
    at = (row * lens.width + col) * lens.channels + channel
    for age in range(lens.stack):
        shown = value if lens.stack == 1 else _through_ring(w, lens, slot, at, value, age)
        for y in range(row * scale, (row + 1) * scale):
            for x in range(col * scale, (col + 1) * scale):
                out[(y * lens.width * scale + x) * depth + age * lens.channels + channel] = shown


@kernel
def _through_ring(w: World, lens: Lens, slot: int, at: int, value: int, age: int) -> int:
    """One byte of the frame of this age, from the oldest. The newest takes `value` first."""
    size = lens.height * lens.width * lens.channels
    ring = own_row(w, lens, slot, lens.history, size * lens.stack)
    place = (own_row(w, lens, slot, lens.newest, 1)[0] + 1 + age) % lens.stack * size + at
    if age == lens.stack - 1 or starts_stack(w, w.agents[lens.seats[slot]]):
        ring[place] = value
    return ring[place]
