"""Sixteen cells at a time: the inner steps of every camera.

The compiled forms use only LLVM's portable vector operations. Each function's
Python body says what it does, and is what interpreted runs execute.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .lowering import I64, check_index, offset, tag_access
from .primitives import compiles
from .records import Span

LANES = 16
BLOCK = 32  # pixels coloured at a time
TABLE = 256  # entries in one channel of a palette

_BYTE, _I32 = ir.IntType(8), ir.IntType(32)
_ROW, _BLOCK = ir.VectorType(_BYTE, LANES), ir.VectorType(_BYTE, BLOCK)


def top_kinds(
    layers: tuple[Span[int], ...],
    start: int,
    lanes: tuple[int, int],
    outside: int,
    mirrored: bool,
    out: Span[int],
    at: int,
) -> None:
    """Write the highest kind of 16 cells in a row; `outside` beyond the range `lanes`."""
    for lane in range(LANES):
        inside = lanes[0] <= lane < lanes[1]
        kind = max(layer[start + lane] for layer in layers) if inside else outside
        out[at + (LANES - 1 - lane if mirrored else lane)] = kind


@compiles(top_kinds)
def _top_kinds(context: Any, builder: Any, sig: Any, *args: Any) -> None:
    layers, start, lanes, outside, mirrored, out, at = args
    top, *others = (_load(builder, span, start) for span in cgutils.unpack_tuple(builder, layers))
    for other in others:
        top = builder.select(builder.icmp_unsigned(">", top, other), top, other)
    first, stop = (_splat(builder, bound) for bound in cgutils.unpack_tuple(builder, lanes))
    lane = _ROW(list(range(LANES)))
    after, before = builder.icmp_signed(">=", lane, first), builder.icmp_signed("<", lane, stop)
    row = builder.select(builder.and_(after, before), top, _splat(builder, outside))
    backwards = _shuffle(builder, row, row, range(LANES - 1, -1, -1))
    _store(context, builder, builder.select(mirrored, backwards, row), out, at)


def transpose(tile: Span[int]) -> None:
    """Swap the rows and columns of a 16 × 16 tile."""
    swapped = [tile[col * LANES + row] for row in range(LANES) for col in range(LANES)]
    for index, kind in enumerate(swapped):
        tile[index] = kind


@compiles(transpose)
def _transpose(context: Any, builder: Any, sig: Any, tile: Any) -> None:
    rows = [_load(builder, tile, I64(row * LANES)) for row in range(LANES)]
    half = LANES // 2
    zips = [[base + i // 2 + LANES * (i % 2) for i in range(LANES)] for base in (0, half)]
    for _ in range(4):  # four perfect shuffles of sixteen rows are a transposition
        rows = [_shuffle(builder, rows[i], rows[i + half], z) for i in range(half) for z in zips]
    for index, row in enumerate(rows):
        _store(context, builder, row, tile, I64(index * LANES))


def copy_lanes(source: Span[int], start: int, out: Span[int], at: int) -> None:
    """Copy 16 bytes."""
    for lane, value in enumerate([source[start + lane] for lane in range(LANES)]):
        out[at + lane] = value


@compiles(copy_lanes)
def _copy_lanes(
    context: Any, builder: Any, sig: Any, source: Any, start: Any, out: Any, at: Any
) -> None:
    _store(context, builder, _load(builder, source, start), out, at)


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
        kind = _load(builder, kinds, start, _BLOCK)
        planes = [cgutils.alloca_once_value(builder, kind) for _ in range(channels)]
        with cgutils.for_range_slice(builder, I64(0), num_kinds, I64(LANES)) as (first, _):
            index = builder.sub(kind, _splat(builder, first, _BLOCK))
            in_reach = builder.icmp_unsigned("<", index, _BLOCK([LANES] * BLOCK))
            for channel, plane in enumerate(planes):
                table = _load(builder, palette, builder.add(first, I64(channel * TABLE)))
                found = _look_up(builder, table, index)
                builder.store(builder.select(in_reach, found, builder.load(plane)), plane)
        pixels = _interleave(builder, [builder.load(plane) for plane in planes])
        _store(context, builder, pixels, out, builder.mul(start, I64(channels)))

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
    first = _shuffle(builder, red, green, range(2 * BLOCK))
    last = _shuffle(builder, blue, _BLOCK(ir.Undefined), range(2 * BLOCK))
    order = [channel * BLOCK + pixel for pixel in range(BLOCK) for channel in range(3)]
    return _shuffle(builder, first, last, order)


def _address(builder: Any, span: Any, index: Any, vector: Any) -> Any:
    place = offset(builder, builder.extract_value(span, 0), index)
    return builder.bitcast(place, vector.as_pointer())


def _load(builder: Any, span: Any, index: Any, vector: Any = _ROW) -> Any:
    """Unchecked: every span has slack on both sides for this."""
    return builder.load(_address(builder, span, index, vector), align=1)


def _store(context: Any, builder: Any, values: Any, span: Any, index: Any) -> None:
    for end in (index, builder.add(index, I64(values.type.count - 1))):
        check_index(context, builder, end, builder.extract_value(span, 1))
    store = builder.store(values, _address(builder, span, index, values.type), align=1)
    tag_access(builder, store, "uint8 item")


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(list(order)))


def _splat(builder: Any, value: Any, vector: Any = _ROW) -> Any:
    single = builder.insert_element(vector(ir.Undefined), builder.trunc(value, _BYTE), _I32(0))
    return _shuffle(builder, single, single, [0] * vector.count)
