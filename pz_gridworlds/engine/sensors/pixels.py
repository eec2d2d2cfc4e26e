"""From kinds of cell to finished pictures: colour, stack, enlarge."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from ..core.fields import Byte, Constant, Scratch, Shared, Wide
from ..core.kernels import kernel
from ..core.permutes import WIDE_PAINTERS
from ..core.primitives import copy, part
from ..core.simd import BLOCK, LANES, PAINTERS, TABLE, copy_lanes, frame_weaver
from ..core.spans import Span
from ..core.stages import Work
from ..definition.game import Kernel
from ..definition.world import Agent, World
from .base import Probe, frames_to_drop, own_row


class Lens(Probe):
    """A game's `view` kernel reads the window from here, and fills `kinds` row by row."""

    height: Constant[int]
    width: Constant[int]
    in_front: Constant[int]
    side: Constant[int]
    rotate: Constant[bool]
    pinned: Constant[bool]  # to `row` and `col`, instead of the agent
    row: Constant[int]
    col: Constant[int]
    kinds: Scratch[Span[Byte]]

    channels: Constant[int]
    scale: Constant[int]
    picture_size: Constant[Wide]
    as_kinds: Constant[bool]  # the palette changes nothing
    first_agent: Constant[int]
    poses: Constant[int]
    num_kinds: Constant[int]
    palettes: Shared[Span[Byte]]  # one for all seats, or with relative colours one each
    palette: Span[Byte]  # with random colours, the present world's
    frame: Span[Byte]
    line: Span[Byte]
    stacked: Span[Byte]
    history: Shared[Span[Byte]]  # for each world and seat, a ring of frames
    newest: Shared[Span[Byte]]  # and which of them that is
    views: Shared[Span[Byte]]  # on a GPU: for each world and seat, its `kinds`


class HostLens(Lens):
    """A lens on the processor."""

    walls: Shared[Span[Byte]]  # the `kinds` of an agent that is off the board


@kernel
def _nothing(w: World, lens: Lens) -> None:
    pass


class Viewer(NamedTuple):
    """A `view` kernel, with the lens that it needs and that lens's further setup."""

    view: Kernel
    prepare: Kernel = _nothing  # `(w, lens)`, before a world's first view
    lens: type[HostLens] = HostLens
    setup: Mapping[str, Any] = {}
    blanks: Mapping[str, int] = {}  # what a span starts full of, if not zeros


def picture_taker(view: Kernel, prepare: Kernel, render: Kernel) -> Work:
    """It has no `fill` or `copy`, since a call would drive all vectors out of their registers."""

    @kernel
    def take_picture(w: World, lens: HostLens, slot: int, pixels: Span[int]) -> None:
        agent, palette = w.agents[lens.seats[slot]], lens.palette
        if slot == 0:
            prepare(w, lens)
        if agent.on_board:
            view(w, agent, lens)
        if w.options.colour_mode == "random" and slot == 0:
            _recolour(w, lens)
        if w.options.colour_mode == "relative":
            palette = part(lens.palettes, slot * len(palette), len(palette))
        kinds = lens.kinds if agent.on_board else lens.walls
        render(w, lens, slot, kinds, palette, own_row(w, lens, slot, pixels, lens.picture_size))

    return take_picture


@kernel
def _recolour(w: World, lens: Lens) -> None:
    for agent in w.agents:
        first = lens.first_agent
        while first < len(lens.palette):
            own, drawn = first + agent.index * lens.poses, first + agent.colour * lens.poses
            for pose in range(lens.poses):
                lens.palette[own + pose] = lens.palettes[drawn + pose]
            first += TABLE


@cache
def renderer(channels: int, is_plain: bool, woven: int, can_permute: bool) -> Kernel:
    """The kernel that finishes a picture. Only what a sensor needs is compiled.

    A stack of `woven` frames is put together by vector code, and any other pixel by pixel.
    """
    paint_block, paint_cells = PAINTERS[channels], WIDE_PAINTERS[channels]
    weave_block = frame_weaver(channels, woven)

    @kernel
    def paint_in_blocks(
        w: World, lens: Lens, slot: int, kinds: Span[int], palette: Span[int], out: Span[int]
    ) -> None:
        count = lens.height * lens.width
        if channels == 1 and lens.as_kinds:
            copy(part(kinds, 0, count), out)
            return
        for block in range(0, count, BLOCK):
            # The last block overlaps the one before, and so ends where the picture does.
            paint_block(kinds, max(min(block, count - BLOCK), 0), palette, lens.num_kinds, out)

    @kernel
    def paint_by_permutes(
        w: World, lens: Lens, slot: int, kinds: Span[int], palette: Span[int], out: Span[int]
    ) -> None:
        num_kinds = TABLE if channels == 1 and lens.as_kinds else lens.num_kinds
        paint_cells(part(kinds, 0, lens.height * lens.width), palette, num_kinds, out)

    paint = paint_by_permutes if can_permute else paint_in_blocks

    @kernel
    def paint_stack_and_enlarge(
        w: World, lens: Lens, slot: int, kinds: Span[int], palette: Span[int], out: Span[int]
    ) -> None:
        paint(w, lens, slot, kinds, palette, lens.frame)
        frames = part(lens.frame, 0, lens.height * lens.width * channels)
        if lens.stack == 1:
            _enlarge(lens, frames, out)
            return
        ring, oldest = _remember(w, w.agents[lens.seats[slot]], lens, slot, frames)
        count, stacked = lens.height * lens.width, out if lens.scale == 1 else lens.stacked
        if woven > 1:
            for pixel in range(0, count, LANES):  # the last block overlaps the one before
                weave_block(ring, oldest, min(pixel, count - LANES), stacked)
        else:
            for age in range(lens.stack):
                frame = part(ring, (oldest + age) % lens.stack * len(frames), len(frames))
                for pixel in range(count):
                    for channel in range(channels):
                        place = (pixel * lens.stack + age) * channels + channel
                        stacked[place] = frame[pixel * channels + channel]
        if lens.scale > 1:
            _enlarge(lens, stacked, out)

    return paint if is_plain else paint_stack_and_enlarge


@kernel
def _remember(
    w: World, agent: Agent, lens: Lens, slot: int, frame: Span[int]
) -> tuple[Span[int], int]:
    """Put a frame in its seat's ring. Gives the ring, and the place of the oldest frame in it."""
    seat, size = w.index * len(lens.seats) + slot, len(frame)
    ring = own_row(w, lens, slot, lens.history, size * lens.stack)
    dropped, newest = frames_to_drop(w, agent, lens, slot), lens.newest[seat]
    for _ in range(max(dropped, 1)):
        newest = 0 if newest + min(dropped, 1) == lens.stack else newest + min(dropped, 1)
        copy(frame, part(ring, newest * size, size))
    lens.newest[seat] = newest
    return ring, 0 if newest + 1 == lens.stack else newest + 1


@kernel
def _enlarge(lens: Lens, image: Span[int], out: Span[int]) -> None:
    if lens.scale == 1:
        copy(image, out)
        return
    depth = lens.channels * lens.stack
    length = lens.width * lens.scale * depth
    for row in range(lens.height):
        at = 0
        for pixel in range(row * lens.width, (row + 1) * lens.width):
            for _ in range(lens.scale):
                for done in range(0, depth, LANES):  # the next pixel overwrites the excess
                    copy_lanes(image, pixel * depth + done, lens.line, at + done)
                at += depth
        for line in range(row * lens.scale, (row + 1) * lens.scale):
            copy(part(lens.line, 0, length), part(out, line * length, length))
