"""The inner steps of a sparse layer: finding the cells that count, and adding float32 rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ...engine.core.lowering import I64, check_index, offset
from ...engine.core.primitives import compiles, signed
from ...engine.core.simd import splat
from ...engine.core.spans import Span

MOST_LANES = WORD = 64
RowKernel = Callable[[Span[float], Span[int], int, Span[float], int], None]


def other_than(kinds: Span[int], at: int, first: int, second: int) -> int:
    """A bit for each of 64 bytes from `at` on, set if the byte is neither of these."""
    return signed(sum((kinds[at + bit] not in (first, second)) << bit for bit in range(WORD)))


@compiles(other_than, types.int64)
def _other_than(context: Any, builder: Any, sig: Any, kinds: Any, at: Any, *values: Any) -> Any:
    data, length = cgutils.unpack_tuple(builder, kinds, 2)
    check_index(context, builder, builder.add(at, I64(WORD - 1)), length)
    vector = ir.VectorType(ir.IntType(8), WORD)
    found = builder.load(builder.bitcast(offset(builder, data, at), vector.as_pointer()), align=1)
    differ = (builder.icmp_unsigned("!=", found, splat(builder, value, vector)) for value in values)
    return builder.bitcast(builder.and_(*differ), I64)


def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


@compiles(lowest_bit, types.int64)
def _lowest_bit(context: Any, builder: Any, sig: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.true_bit)


@cache
def row_kernels(lanes: int) -> tuple[RowKernel, RowKernel]:
    """Each works on `lanes` numbers: of the table from `shift` past each start, and of `row`."""
    vector = ir.VectorType(ir.FloatType(), lanes)

    def add_up(
        table: Span[float], starts: Span[int], shift: int, row: Span[float], at: int
    ) -> None:
        for lane in range(lanes):
            row[at + lane] = sum(table[start + shift + lane] for start in starts)

    def add_to(
        table: Span[float], starts: Span[int], shift: int, row: Span[float], at: int
    ) -> None:
        for start in starts:
            for lane in range(lanes):
                table[start + shift + lane] += row[at + lane]

    def place(context: Any, builder: Any, span: Any, index: Any) -> Any:
        data, length = cgutils.unpack_tuple(builder, span, 2)
        check_index(context, builder, builder.add(index, I64(lanes - 1)), length)
        return builder.bitcast(
            offset(builder, data, builder.mul(index, I64(4))), vector.as_pointer()
        )

    def each_place(context: Any, builder: Any, table: Any, starts: Any, shift: Any) -> Any:
        data, count = cgutils.unpack_tuple(builder, starts, 2)
        with cgutils.for_range(builder, count) as loop:
            start = builder.load(builder.gep(builder.bitcast(data, I64.as_pointer()), [loop.index]))
            yield place(context, builder, table, builder.add(start, shift))

    @compiles(add_up)
    def _add_up(context: Any, builder: Any, sig: Any, *args: Any) -> None:
        total = cgutils.alloca_once(builder, vector)
        builder.store(vector(None), total)
        for entry in each_place(context, builder, *args[:3]):
            builder.store(builder.fadd(builder.load(total), builder.load(entry, align=4)), total)
        builder.store(builder.load(total), place(context, builder, *args[3:]), align=4)

    @compiles(add_to)
    def _add_to(context: Any, builder: Any, sig: Any, *args: Any) -> None:
        row = builder.load(place(context, builder, *args[3:]), align=4)
        for entry in each_place(context, builder, *args[:3]):
            builder.store(builder.fadd(builder.load(entry, align=4), row), entry, align=4)

    add_up.__name__ += f"_{lanes}"  # a primitive's digest is of its name
    add_to.__name__ += f"_{lanes}"
    return add_up, add_to
