"""The inner steps of a sparse layer: finding the cells that count, and adding float32 rows."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numba.extending import register_model
from numpy.typing import NDArray

from ...engine.core.lowering import I64, check_index, offset
from ...engine.core.primitives import compiles, signed
from ...engine.core.simd import splat
from ...engine.core.spans import Span

MOST_LANES, WORD = 128, 64
Row = NDArray[np.float32]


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


class RowType(types.Type):  # type: ignore[misc]
    """Some float32 numbers, which compiled code keeps in the processor's vector registers."""

    def __init__(self, lanes: int) -> None:
        super().__init__(f"Row({lanes})")
        self.vector = ir.VectorType(ir.FloatType(), lanes)


register_model(RowType)(lambda models, row: PrimitiveModel(models, row, row.vector))


@cache
def row_kernels(lanes: int) -> dict[str, Any]:
    """By name. Each works on a row of `lanes` numbers."""
    row_type = RowType(lanes)

    def zero_row() -> Row:
        return np.zeros(lanes, np.float32)

    def plus_row(row: Row, numbers: Span[float], at: int) -> Row:
        return row + np.array([numbers[at + lane] for lane in range(lanes)], np.float32)

    def put_row(row: Row, numbers: Span[float], at: int) -> None:
        for lane in range(lanes):
            numbers[at + lane] = row[lane]

    def place(context: Any, builder: Any, span: Any, index: Any) -> Any:
        data, length = cgutils.unpack_tuple(builder, span, 2)
        check_index(context, builder, builder.add(index, I64(lanes - 1)), length)
        start = offset(builder, data, builder.mul(index, I64(4)))
        return builder.bitcast(start, row_type.vector.as_pointer())

    @compiles(zero_row, row_type)
    def _zero_row(context: Any, builder: Any, sig: Any) -> Any:
        return row_type.vector(None)

    @compiles(plus_row, row_type)
    def _plus_row(context: Any, builder: Any, sig: Any, row: Any, *where: Any) -> Any:
        return builder.fadd(row, builder.load(place(context, builder, *where), align=4))

    @compiles(put_row)
    def _put_row(context: Any, builder: Any, sig: Any, row: Any, *where: Any) -> None:
        builder.store(row, place(context, builder, *where), align=4)

    kernels: dict[str, Any] = {each.__name__: each for each in (zero_row, plus_row, put_row)}
    for kernel in kernels.values():
        kernel.__name__ += f"_{lanes}"  # a primitive's digest is of its name
    return kernels
