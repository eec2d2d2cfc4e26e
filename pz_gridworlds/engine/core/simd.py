"""Sixteen cells at a time: the inner steps of every camera.

The compiled forms use only LLVM's portable vector operations. Each function's
Python body says what it does, and is what interpreted runs execute.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .lowering import I64, check_index, offset
from .primitives import compiles
from .records import Span

LANES = 16
TABLE = 256  # entries in one channel of a palette

_BYTE, _I32 = ir.IntType(8), ir.IntType(32)
_ROW = ir.VectorType(_BYTE, LANES)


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


def _painter(channels: int, banks: int) -> Any:
    def paint_lanes(kinds: Span[int], start: int, palette: Span[int], out: Span[int]) -> bool:
        """Colour 16 pixels. If it returns true, some kind was too high to look up."""
        for pixel in range(start, start + LANES):
            for channel in range(channels):
                out[pixel * channels + channel] = palette[channel * TABLE + kinds[pixel]]
        return False

    @compiles(paint_lanes, types.boolean)
    def _(context: Any, builder: Any, sig: Any, *args: Any) -> Any:
        kinds, start, palette, out = args
        kind = _load(builder, kinds, start)
        planes = [_look_up(builder, palette, c * TABLE, kind, banks) for c in range(channels)]
        for index, row in enumerate(_interleave(builder, planes)):
            at = builder.add(builder.mul(start, I64(channels)), I64(index * LANES))
            _store(context, builder, row, out, at)
        missed = builder.icmp_unsigned(">=", kind, _ROW([banks * LANES] * LANES))
        bits = builder.bitcast(missed, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return paint_lanes


PAINTERS = {(channels, banks): _painter(channels, banks) for channels in (1, 3) for banks in (1, 2)}


def _look_up(builder: Any, palette: Any, first: int, kind: Any, banks: int) -> Any:
    """LLVM turns sixteen picks from one register into a single byte shuffle."""
    low = builder.and_(kind, _ROW([LANES - 1] * LANES))
    result = None
    for bank in range(banks):
        table, found = _load(builder, palette, I64(first + bank * LANES)), _ROW(ir.Undefined)
        for lane in map(_I32, range(LANES)):
            value = builder.extract_element(table, builder.extract_element(low, lane))
            found = builder.insert_element(found, value, lane)
        in_bank = builder.icmp_signed(">=", kind, _ROW([bank * LANES] * LANES))
        result = found if result is None else builder.select(in_bank, found, result)
    return result


def _interleave(builder: Any, planes: list[Any]) -> list[Any]:
    if len(planes) == 1:
        return planes
    red, green, blue = planes
    first = _shuffle(builder, red, green, range(2 * LANES))
    last = _shuffle(builder, blue, blue, range(2 * LANES))
    order = [channel * LANES + pixel for pixel in range(LANES) for channel in range(3)]
    return [_shuffle(builder, first, last, order[i * LANES : (i + 1) * LANES]) for i in range(3)]


def _address(builder: Any, span: Any, index: Any) -> Any:
    place = offset(builder, builder.extract_value(span, 0), index)
    return builder.bitcast(place, _ROW.as_pointer())


def _load(builder: Any, span: Any, index: Any) -> Any:
    """Unchecked: every span has slack on both sides for this."""
    return builder.load(_address(builder, span, index), align=1)


def _store(context: Any, builder: Any, row: Any, span: Any, index: Any) -> None:
    for end in (index, builder.add(index, I64(LANES - 1))):
        check_index(context, builder, end, builder.extract_value(span, 1))
    builder.store(row, _address(builder, span, index), align=1)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(list(order)))


def _splat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(_ROW(ir.Undefined), builder.trunc(value, _BYTE), _I32(0))
    return _shuffle(builder, single, single, [0] * LANES)
