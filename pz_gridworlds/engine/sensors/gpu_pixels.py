"""Pictures as a GPU makes them: many threads to each, of which no two write one byte.

Neighbouring threads take neighbouring cells. The pictures equal those of `pixels.py`.
"""

from __future__ import annotations

from collections.abc import Callable

from ..core.kernels import kernel
from ..core.primitives import copy, part
from ..core.simd import TABLE
from ..core.spans import Span
from ..core.stages import Work
from ..definition.game import Game, Kernel
from ..definition.look import WALL
from ..definition.world import Agent, World
from .base import frames_to_drop, own_row, starts_stack
from .pixels import Lens

PAINTERS = 32  # threads for each picture


def gpu_works(game: Game, is_stacked: bool) -> dict[Work, int]:
    """The kernels that make a picture, in turn, and the threads that each has for it."""
    works: dict[Work, int] = {_turn_ring: 1} if is_stacked else {}
    if game.view_of_cell is not None:
        return works | {_painter(game.view_of_cell): PAINTERS}
    return works | {_viewer(game.view): 1, _painter(_viewed): PAINTERS}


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
def _viewed(w: World, agent: Agent, lens: Lens, slot: int, row: int, col: int) -> int:
    return own_row(w, lens, slot, lens.views, lens.height * lens.width)[row * lens.width + col]


def _painter(view_of_cell: Callable[..., int]) -> Work:
    @kernel
    def paint(w: World, lens: Lens, thread: int, pixels: Span[int]) -> None:
        slot = thread // PAINTERS
        agent, out = w.agents[lens.seats[slot]], own_row(w, lens, slot, pixels, lens.picture_size)
        for cell in range(thread % PAINTERS, lens.height * lens.width, PAINTERS):
            row = cell // lens.width
            col = cell - row * lens.width
            kind = view_of_cell(w, agent, lens, slot, row, col) if agent.on_board else WALL
            entry = _palette_entry(w, lens, slot, kind)
            for channel in range(lens.channels):
                value, at = lens.palettes[entry + channel * TABLE], cell * lens.channels + channel
                for age in range(lens.stack):
                    shown = (
                        value if lens.stack == 1 else _through_ring(w, lens, slot, at, value, age)
                    )
                    _spread(lens, row, col, age * lens.channels + channel, shown, out)

    return paint


@kernel
def _palette_entry(w: World, lens: Lens, slot: int, kind: int) -> int:
    if w.options.colour_mode == "relative":
        return slot * lens.channels * TABLE + kind
    if w.options.colour_mode == "random" and lens.first_agent <= kind < lens.num_kinds:
        seat = (kind - lens.first_agent) // lens.poses
        return kind + (w.agents[seat].colour - seat) * lens.poses
    return kind


@kernel
def _through_ring(w: World, lens: Lens, slot: int, at: int, value: int, age: int) -> int:
    """One byte of the frame of this age, from the oldest. The newest takes `value` first."""
    size = lens.height * lens.width * lens.channels
    ring = own_row(w, lens, slot, lens.history, size * lens.stack)
    place = (own_row(w, lens, slot, lens.newest, 1)[0] + 1 + age) % lens.stack * size + at
    if age == lens.stack - 1 or starts_stack(w, w.agents[lens.seats[slot]]):
        ring[place] = value
    return ring[place]


@kernel
def _spread(lens: Lens, row: int, col: int, plane: int, value: int, out: Span[int]) -> None:
    """Over all the pixels of a cell."""
    scale, depth = lens.scale, lens.channels * lens.stack
    for y in range(row * scale, (row + 1) * scale):
        for x in range(col * scale, (col + 1) * scale):
            out[(y * lens.width * scale + x) * depth + plane] = value
