"""Sixty-four cells at a time: a camera's inner steps on a processor with AVX-512 VBMI.

One of its byte permutes fills a register from any places of two others. Only such a processor
can compile these. As in `simd.py`, each function's Python body says what its compiled form does.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from .guards import I32, I64, check_index
from .primitives import compiles
from .simd import LANES, TABLE, address, highest, load, shuffle, splat, store
from .spans import Span

WIDE, TILE = 64, LANES * LANES
Colouring = Callable[[Any], list[Any]]  # from 64 kinds to the registers of their pixels

_LINE, _WIDE = (ir.VectorType(ir.IntType(8), count) for count in (LANES, WIDE))


def has_byte_permutes() -> bool:
    """Of the processor that is compiled for, which `NUMBA_CPU_FEATURES` may describe."""
    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return "+avx512vbmi" in features.split(",")


def merge_strip(
    layers: tuple[Span[int], ...],
    corner: int,
    stride: int,
    lanes: tuple[int, int],
    filler: int,
    strip: Span[int],
) -> None:
    """Fill a `strip` that is 64 cells wide, from `corner` on in layers with rows `stride` apart.

    The columns in the range `lanes` get the layers' highest kind, and the rest `filler`.
    """
    for place in range(len(strip)):
        row, col = divmod(place, WIDE)
        cell, is_inside = corner + row * stride + col, lanes[0] <= col < lanes[1]
        strip[place] = max(layer[cell] for layer in layers) if is_inside else filler


@compiles(merge_strip)
def _merge_strip(context: Any, builder: Any, sig: Any, *args: Any) -> None:
    layers, corner, stride, lanes, filler, strip = args
    first, last = (_lanes_below(builder, end) for end in cgutils.unpack_tuple(builder, lanes))
    is_inside, filler = builder.xor(first, last), splat(builder, filler, _WIDE)
    layers, length = cgutils.unpack_tuple(builder, layers), builder.extract_value(strip, 1)
    with cgutils.for_range_slice(builder, I64(0), length, I64(WIDE)) as (at, row):
        cell = builder.add(corner, builder.mul(row, stride))
        top = highest(builder, [load(builder, layer, cell, _WIDE) for layer in layers])
        store(context, builder, builder.select(is_inside, top, filler), strip, at)


def pick_from_tile(strip: Span[int], corner: int, picks: Span[int], out: Span[int]) -> None:
    """Write 256 picks from a tile of 16 × 16 cells, which `picks` numbers row by row.

    The tile lies in a `strip` that is 64 cells wide.
    """
    for place in range(TILE):
        row, col = divmod(picks[place], LANES)
        out[place] = strip[corner + row * WIDE + col]


@compiles(pick_from_tile)
def _pick_from_tile(context: Any, builder: Any, sig: Any, *args: Any) -> None:
    strip, corner, picks, out = args
    starts = [builder.add(corner, I64(row * WIDE)) for row in range(LANES)]
    tile = [_checked_load(context, builder, strip, start, _LINE) for start in starts]
    while tile[0].type != _WIDE:
        tile = [_joined(builder, *pair) for pair in zip(tile[::2], tile[1::2], strict=True)]
    for at in map(I64, range(0, TILE, WIDE)):
        found = _look_up(builder, tile, _checked_load(context, builder, picks, at))
        store(context, builder, found, out, at)


def _painter(channels: int) -> Any:
    def paint_cells(kinds: Span[int], palette: Span[int], num_kinds: int, out: Span[int]) -> None:
        """Colour a pixel for each of `kinds`, which are all below `num_kinds`."""
        for pixel in range(len(kinds)):
            for channel in range(channels):
                out[pixel * channels + channel] = palette[channel * TABLE + kinds[pixel]]

    @compiles(paint_cells)
    def _(context: Any, builder: Any, sig: Any, *args: Any) -> None:
        kinds, palette, num_kinds, out = args
        is_few = builder.icmp_signed("<=", num_kinds, I64(WIDE // channels))
        with builder.if_else(is_few) as branches:
            for branch, colouring in zip(branches, (_few_colours, _any_colours), strict=True):
                with branch:
                    colour = colouring(context, builder, palette, channels)
                    _paint(context, builder, colour, kinds, channels, out)

    return paint_cells


WIDE_PAINTERS = {channels: _painter(channels) for channels in (1, 3)}


def _paint(
    context: Any, builder: Any, colour: Colouring, kinds: Any, channels: int, out: Any
) -> None:
    count = builder.extract_value(kinds, 1)
    size, room = builder.mul(count, I64(channels)), builder.extract_value(out, 1)
    check_index(context, builder, size, builder.add(room, I64(1)))

    def painted(first: Any) -> list[tuple[Any, Any]]:
        at = builder.mul(first, I64(channels))
        registers = enumerate(colour(load(builder, kinds, first, _WIDE)))
        return [(values, builder.add(at, I64(n * WIDE))) for n, values in registers]

    whole = builder.and_(count, I64(-WIDE))
    with cgutils.for_range_slice(builder, I64(0), whole, I64(WIDE)) as (first, _):
        for values, at in painted(first):
            store(context, builder, values, out, at)
    for values, at in painted(whole):
        _store_before(builder, size, values, out, at)


def _few_colours(context: Any, builder: Any, palette: Any, channels: int) -> Colouring:
    """Each channel's colours get a share of one register."""
    share, table = WIDE // channels, _WIDE(None)
    for channel in range(channels):
        moved = _checked_load(context, builder, palette, I64(channel * (TABLE - share)))
        order = [lane + WIDE * (lane // share == channel) for lane in range(WIDE)]
        table = shuffle(builder, table, moved, order)

    def colour(kinds: Any) -> list[Any]:
        registers = []
        for places in _places(channels):
            spread = shuffle(builder, kinds, kinds, [place // channels for place in places])
            index = builder.add(spread, _WIDE([place % channels * share for place in places]))
            registers.append(_permute(builder, "permvar", table, index))
        return registers

    return colour


def _any_colours(context: Any, builder: Any, palette: Any, channels: int) -> Colouring:
    tables = [
        [_checked_load(context, builder, palette, I64(start + at)) for at in range(0, TABLE, WIDE)]
        for start in range(0, channels * TABLE, TABLE)
    ]

    def colour(kinds: Any) -> list[Any]:
        planes = [_look_up(builder, table, kinds) for table in tables]
        planes += [_WIDE(ir.Undefined)] * (4 - channels)
        halves = _joined(builder, *planes[:2]), _joined(builder, *planes[2:])
        return [
            shuffle(builder, *halves, [at % channels * WIDE + at // channels for at in places])
            for places in _places(channels)
        ]

    return colour


def _places(channels: int) -> list[range]:
    """Those of each register, among the bytes of 64 pixels."""
    return [range(first, first + WIDE) for first in range(0, channels * WIDE, WIDE)]


def _look_up(builder: Any, table: list[Any], index: Any) -> Any:
    """In a table of 256 bytes, which is four registers."""
    low, high = (_permute(builder, "vpermi2var", table[n], index, table[n + 1]) for n in (0, 2))
    return builder.select(builder.icmp_signed("<", index, _WIDE(None)), high, low)


def _permute(builder: Any, instruction: str, *registers: Any) -> Any:
    kind = ir.FunctionType(_WIDE, [_WIDE] * len(registers))
    name = f"llvm.x86.avx512.{instruction}.qi.512"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), registers)


def _joined(builder: Any, first: Any, second: Any) -> Any:
    return shuffle(builder, first, second, range(2 * first.type.count))


def _checked_load(context: Any, builder: Any, span: Any, index: Any, vector: Any = _WIDE) -> Any:
    for end in (index, builder.add(index, I64(vector.count - 1))):
        check_index(context, builder, end, builder.extract_value(span, 1))
    return load(builder, span, index, vector)


def _store_before(builder: Any, end: Any, values: Any, span: Any, index: Any) -> None:
    """Only the bytes whose places are below `end`."""
    is_stored = _lanes_below(builder, builder.sub(end, index))
    arguments = [values, address(builder, span, index, _WIDE), I32(1), is_stored]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
    name = "llvm.masked.store.v64i8.p0"
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lanes_below(builder: Any, end: Any) -> Any:
    """A flag for each of 64 lanes. `end` may be any number."""
    some = builder.not_(builder.shl(I64(-1), end))
    bits = builder.select(builder.icmp_signed("<", end, I64(WIDE)), some, I64(-1))
    bits = builder.select(builder.icmp_signed("<", end, I64(0)), I64(0), bits)
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDE))
