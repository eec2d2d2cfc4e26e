"""Sets of up to 1,024 cells as bits, in spans of 16 words. Bit `k` of the whole is cell `k`.

As in `simd.py`, each function's Python body says what its compiled form does.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .guards import I32, I64, check_index
from .lowering import offset
from .primitives import compiles, signed, unsigned
from .simd import splat
from .spans import Span

WORD, WORDS = 64, 16

_BYTES, _BOARD = ir.VectorType(ir.IntType(8), WORD), ir.VectorType(I64, WORDS)


def bits_equal(kinds: Span[int], at: int, kind: int) -> int:
    """A bit for each of 64 bytes from `at` on, set if the byte is this `kind`."""
    return signed(sum((kinds[at + bit] == kind) << bit for bit in range(WORD)))


@compiles(bits_equal, types.int64)
def _bits_equal(context: Any, builder: Any, sig: Any, kinds: Any, at: Any, kind: Any) -> Any:
    data, length = cgutils.unpack_tuple(builder, kinds, 2)
    check_index(context, builder, builder.add(at, I64(WORD - 1)), length)
    found = builder.load(builder.bitcast(offset(builder, data, at), _BYTES.as_pointer()), align=1)
    return builder.bitcast(builder.icmp_unsigned("==", found, splat(builder, kind, _BYTES)), I64)


def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


@compiles(lowest_bit, types.int64)
def _lowest_bit(context: Any, builder: Any, sig: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.true_bit)


def spread(cells: Span[int], within: Span[int], row: int) -> bool:
    """Add those neighbours of `cells` that lie `within` another set. Returns whether any is new.

    A `row` has fewer than 64 cells.
    """
    old = _as_number(cells)
    new = old | (old << 1 | old >> 1 | old << row | old >> row) & _as_number(within)
    for word in range(WORDS):
        cells[word] = signed(unsigned(new >> WORD * word))
    return new != old


@compiles(spread, types.boolean)
def _spread(context: Any, builder: Any, sig: Any, cells: Any, within: Any, row: Any) -> Any:
    place, allowed = _place(context, builder, cells), _place(context, builder, within)
    old, near = builder.load(place, align=8), _BOARD(None)
    before, after = (
        builder.shuffle_vector(old, _BOARD(None), ir.VectorType(I32, WORDS)(order))
        for order in ([WORDS, *range(WORDS - 1)], [*range(1, WORDS + 1)])
    )
    for step in (_BOARD([1] * WORDS), splat(builder, row, _BOARD)):
        rest = builder.sub(_BOARD([WORD] * WORDS), step)
        onwards = builder.or_(builder.shl(old, step), builder.lshr(before, rest))
        backwards = builder.or_(builder.lshr(old, step), builder.shl(after, rest))
        near = builder.or_(near, builder.or_(onwards, backwards))
    new = builder.or_(old, builder.and_(near, builder.load(allowed, align=8)))
    builder.store(new, place, align=8)
    changed = builder.bitcast(builder.icmp_unsigned("!=", new, old), ir.IntType(WORDS))
    return builder.icmp_unsigned("!=", changed, changed.type(0))


def count_cells(cells: Span[int]) -> int:
    return _as_number(cells).bit_count()


@compiles(count_cells, types.int64)
def _count_cells(context: Any, builder: Any, sig: Any, cells: Any) -> Any:
    def call(name: str, returns: Any, value: Any) -> Any:
        kind = ir.FunctionType(returns, [_BOARD])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WORDS}i64")
        return builder.call(function, [value])

    words = builder.load(_place(context, builder, cells), align=8)
    return call("vector.reduce.add", I64, call("ctpop", _BOARD, words))


def _as_number(cells: Span[int]) -> int:
    return sum(unsigned(cells[word]) << WORD * word for word in range(WORDS))


def _place(context: Any, builder: Any, cells: Any) -> Any:
    data, length = cgutils.unpack_tuple(builder, cells, 2)
    check_index(context, builder, I64(WORDS - 1), length)
    return builder.bitcast(data, _BOARD.as_pointer())
