"""Sixteen cells at a time: the inner steps of every camera.

The compiled forms use only LLVM's portable vector operations. Each function's
Python body says what it does, and is what interpreted runs execute.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .lowering import I64, check_index, offset, tag_access
from .primitives import compiles
from .spans import Span

LANES = 16
BLOCK = 32  # pixels coloured at a time
TABLE = 256  # entries in one channel of a palette

_BYTE, _I32 = ir.IntType(8), ir.IntType(32)
_ROW, _BLOCK = ir.VectorType(_BYTE, LANES), ir.VectorType(_BYTE, BLOCK)


def copy_tile(
    layers: tuple[Span[int], ...],
    corner: int,
    steps: tuple[int, int],
    shape: tuple[int, int],
    filler: int,
    out: Span[int],
    at: int,
    width: int,
) -> None:
    """Write 16 × 16 cells into a picture that is `width` wide, row by row.

    The first `shape` of them get the highest kind of the layers, and the rest `filler`.
    `steps` lead from a cell to the one shown below it and the one to its right; one of
    the two is 1 or -1.
    """
    for row in range(LANES):
        for col in range(LANES):
            cell = corner + row * steps[0] + col * steps[1]
            inside = row < shape[0] and col < shape[1]
            out[at + row * width + col] = max(layer[cell] for layer in layers) if inside else filler


@compiles(copy_tile)
def _copy_tile(context: Any, builder: Any, sig: Any, *args: Any) -> None:
    """Always does the whole tile: a loop of varying length would be mispredicted."""
    layers, corner, steps, shape, filler, out, at, width = args
    layers, (down, across), (rows, cols) = (
        cgutils.unpack_tuple(builder, values) for values in (layers, steps, shape)
    )
    is_used = builder.icmp_signed("<", _ROW(list(range(LANES))), splat(builder, cols))
    heights, filler = (
        builder.select(is_used, splat(builder, rows), _ROW(None)),
        splat(builder, filler),
    )

    def write(lines: list[Any]) -> None:
        for row, line in enumerate(lines):
            inside = builder.icmp_signed(">", heights, _ROW([row] * LANES))
            place = builder.add(at, builder.mul(width, I64(row)))
            store(context, builder, builder.select(inside, line, filler), out, place)

    is_upright = builder.icmp_unsigned("<=", builder.add(across, I64(1)), I64(2))
    with builder.if_else(is_upright) as (upright, sideways):
        with upright:
            write(_read_lines(builder, layers, corner, down, across))
        with sideways:
            write(_transposed(builder, _read_lines(builder, layers, corner, across, down)))


def _read_lines(builder: Any, layers: Any, corner: Any, step: Any, along: Any) -> list[Any]:
    """Sixteen lines, `step` apart, each running `along`: forwards or backwards in memory."""
    first = builder.add(corner, builder.and_(builder.ashr(along, I64(63)), I64(1 - LANES)))
    is_mirrored = builder.icmp_signed("<", splat(builder, along), _ROW(None))
    lines = []
    for line in range(LANES):
        start = builder.add(first, builder.mul(step, I64(line)))
        top = highest(builder, [load(builder, layer, start) for layer in layers])
        backwards = shuffle(builder, top, top, range(LANES - 1, -1, -1))
        lines.append(builder.select(is_mirrored, backwards, top))
    return lines


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    half = LANES // 2
    zips = [[base + i // 2 + LANES * (i % 2) for i in range(LANES)] for base in (0, half)]
    for _ in range(4):  # four perfect shuffles of sixteen rows are a transposition
        rows = [shuffle(builder, rows[i], rows[i + half], z) for i in range(half) for z in zips]
    return rows


def copy_lanes(source: Span[int], start: int, out: Span[int], at: int) -> None:
    """Copy 16 bytes to another span. Any that lie past the end of `source` are arbitrary."""
    for lane in range(min(LANES, len(source) - start)):
        out[at + lane] = source[start + lane]


@compiles(copy_lanes)
def _copy_lanes(
    context: Any, builder: Any, sig: Any, source: Any, start: Any, out: Any, at: Any
) -> None:
    store(context, builder, load(builder, source, start), out, at)


@cache
def plane_writer(depth: int) -> Any:
    def write_planes(layers: tuple[Span[int], ...], cell: int, out: Span[int], at: int) -> None:
        """For 16 cells, `depth` bytes each: the layers' highest kind, the first's, and zeros."""
        for lane in range(min(LANES, len(layers[0]) - cell)):
            kinds = [layer[cell + lane] for layer in layers]
            for plane, value in enumerate([max(kinds), kinds[0], *[0] * (depth - 2)]):
                out[at + lane * depth + plane] = value

    @compiles(write_planes)
    def _(context: Any, builder: Any, sig: Any, layers: Any, cell: Any, out: Any, at: Any) -> None:
        lines = [load(builder, layer, cell) for layer in cgutils.unpack_tuple(builder, layers)]
        both = shuffle(builder, highest(builder, lines), lines[0], range(2 * LANES))
        order = [
            min(plane * LANES + lane, 2 * LANES) for lane in range(LANES) for plane in range(depth)
        ]
        store(context, builder, shuffle(builder, both, both.type(None), order), out, at)

    write_planes.__name__ += f"_{depth}"  # a primitive's digest is of its name
    return write_planes


@cache
def frame_weaver(channels: int, stack: int) -> Any:
    def weave_block(ring: Span[int], oldest: int, pixel: int, out: Span[int]) -> None:
        """For 16 pixels from `pixel` on, put each one's frames side by side, the oldest first."""
        size = len(ring) // stack
        for place in range(pixel, pixel + LANES):
            for age in range(stack):
                at = (oldest + age) % stack * size + place * channels
                for channel in range(channels):
                    out[(place * stack + age) * channels + channel] = ring[at + channel]

    @compiles(weave_block)
    def _(
        context: Any, builder: Any, sig: Any, ring: Any, oldest: Any, pixel: Any, out: Any
    ) -> None:
        size, start = (
            builder.udiv(builder.extract_value(ring, 1), I64(stack)),
            builder.mul(pixel, I64(channels)),
        )
        depth = channels * stack
        chunk = ir.VectorType(_BYTE, math.gcd(LANES * depth, 64))
        for first in range(0, LANES * depth, chunk.count):
            places = range(first, first + chunk.count)
            skipped, woven = first // depth * channels, chunk(None)
            for age in range(stack):
                place = builder.urem(builder.add(oldest, I64(age)), I64(stack))
                at = builder.add(builder.mul(place, size), builder.add(start, I64(skipped)))
                order = [
                    chunk.count + place // depth * channels + place % channels - skipped
                    if place % depth // channels == age
                    else place - first
                    for place in places
                ]
                woven = shuffle(builder, woven, load(builder, ring, at, chunk), order)
            at = builder.add(builder.mul(start, I64(stack)), I64(first))
            store(context, builder, woven, out, at)

    weave_block.__name__ += f"_{channels}_{stack}"
    return weave_block


def highest(builder: Any, lines: list[Any]) -> Any:
    top, *others = lines
    for other in others:
        top = builder.select(builder.icmp_unsigned(">", top, other), top, other)
    return top


def _painter(channels: int) -> Any:
    def paint_block(
        kinds: Span[int], start: int, palette: Span[int], num_kinds: int, out: Span[int]
    ) -> None:
        """Colour 32 pixels from `start` on."""
        for pixel in range(start, start + BLOCK):
            for channel in range(channels):
                out[pixel * channels + channel] = palette[channel * TABLE + kinds[pixel]]

    @compiles(paint_block)
    def _(context: Any, builder: Any, sig: Any, *args: Any) -> None:
        kinds, start, palette, num_kinds, out = args
        kind = load(builder, kinds, start, _BLOCK)
        planes = [cgutils.alloca_once_value(builder, kind) for _ in range(channels)]
        with cgutils.for_range_slice(builder, I64(0), num_kinds, I64(LANES)) as (first, _):
            index = builder.sub(kind, splat(builder, first, _BLOCK))
            in_reach = builder.icmp_unsigned("<", index, _BLOCK([LANES] * BLOCK))
            for channel, plane in enumerate(planes):
                table = load(builder, palette, builder.add(first, I64(channel * TABLE)))
                found = _look_up(builder, table, index)
                builder.store(builder.select(in_reach, found, builder.load(plane)), plane)
        pixels = _interleave(builder, [builder.load(plane) for plane in planes])
        store(context, builder, pixels, out, builder.mul(start, I64(channels)))

    return paint_block


PAINTERS = {channels: _painter(channels) for channels in (1, 3)}


def _look_up(builder: Any, table: Any, index: Any) -> Any:
    """LLVM turns these picks from one register into a single byte shuffle.

    It does so only while all of them lie in one basic block and feed a `select`.
    """
    last, found = _BLOCK([LANES - 1] * BLOCK), _BLOCK(ir.Undefined)
    low = builder.select(builder.icmp_unsigned("<", index, last), index, last)
    for lane in map(_I32, range(BLOCK)):
        value = builder.extract_element(table, builder.extract_element(low, lane))
        found = builder.insert_element(found, value, lane)
    return found


def _interleave(builder: Any, planes: list[Any]) -> Any:
    if len(planes) == 1:
        return planes[0]
    red, green, blue = planes
    first = shuffle(builder, red, green, range(2 * BLOCK))
    last = shuffle(builder, blue, _BLOCK(ir.Undefined), range(2 * BLOCK))
    order = [channel * BLOCK + pixel for pixel in range(BLOCK) for channel in range(3)]
    return shuffle(builder, first, last, order)


def address(builder: Any, span: Any, index: Any, vector: Any) -> Any:
    place = offset(builder, builder.extract_value(span, 0), index)
    return builder.bitcast(place, vector.as_pointer())


def load(builder: Any, span: Any, index: Any, vector: Any = _ROW) -> Any:
    """Unchecked: every span has slack on both sides for this."""
    return builder.load(address(builder, span, index, vector), align=1)


def store(context: Any, builder: Any, values: Any, span: Any, index: Any) -> None:
    for end in (index, builder.add(index, I64(values.type.count - 1))):
        check_index(context, builder, end, builder.extract_value(span, 1))
    store = builder.store(values, address(builder, span, index, values.type), align=1)
    tag_access(builder, store, "uint8 item")


def shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(list(order)))


def splat(builder: Any, value: Any, vector: Any = _ROW) -> Any:
    item = builder.trunc(value, vector.element)
    single = builder.insert_element(vector(ir.Undefined), item, _I32(0))
    return shuffle(builder, single, single, [0] * vector.count)
