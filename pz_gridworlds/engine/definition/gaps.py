"""Sixteen geometric gaps at once, for `grid/rare_events.py`.

SplitMix64 is a counter, so its coming draws can be worked out side by side.
"""

from __future__ import annotations

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from ..core.guards import I32, I64, check_index
from ..core.primitives import compiles, signed
from ..core.simd import splat
from ..core.spans import Span
from .randomness import FIRST_FACTOR, INCREMENT, SECOND_FACTOR, draw_ahead, gap_of

GAPS, UNSURE = 16, -1

_LONGS, _INTS, _FLOATS = (ir.VectorType(item, GAPS) for item in (I64, I32, ir.FloatType()))
_ROOT_OF_HALF = 0x3F3504F3  # as a float32's bits
_TOLERANCE = 4e-6  # times 1 + a logarithm's size. That is some dozens of float32's roundings
_LONGEST = 2**20


def estimate_gaps(stream: int, scale: float, out: Span[int]) -> None:
    """Write the `gap_of` every second of the coming draws, or UNSURE for a very long one.

    The compiled form works in float32, so it is also unsure wherever rounding could matter.
    """
    for lane in range(GAPS):
        gap = gap_of(draw_ahead(stream, 2 * lane), scale)
        out[lane] = gap if gap < _LONGEST else UNSURE


@compiles(estimate_gaps)
def _estimate_gaps(context: Any, builder: Any, sig: Any, stream: Any, scale: Any, out: Any) -> None:
    ahead = _LONGS([signed(INCREMENT * (2 * lane + 1)) for lane in range(GAPS)])
    bits = builder.add(splat(builder, stream, _LONGS), ahead)
    for shift, factor in ((30, FIRST_FACTOR), (27, SECOND_FACTOR), (31, 1)):  # `scramble`
        bits = builder.xor(bits, builder.lshr(bits, _all(_LONGS, shift)))
        bits = builder.mul(bits, _all(_LONGS, signed(factor)))
    rest = builder.sub(_all(_LONGS, 2**53), builder.lshr(bits, _all(_LONGS, 11)))
    log = _log(builder, builder.fmul(builder.sitofp(rest, _FLOATS), _all(_FLOATS, 2.0**-53)))

    single = builder.bitcast(builder.fptrunc(scale, _FLOATS.element), I32)
    factor = builder.bitcast(splat(builder, single, _INTS), _FLOATS)
    error = builder.fmul(builder.fsub(_all(_FLOATS, 1.0), log), _all(_FLOATS, _TOLERANCE))
    low, high = (builder.fmul(move(log, error), factor) for move in (builder.fadd, builder.fsub))
    is_short = builder.fcmp_ordered("<", high, _all(_FLOATS, float(_LONGEST)))
    low, high = builder.fptosi(low, _INTS), builder.fptosi(high, _INTS)
    gaps = builder.select(builder.icmp_signed("==", low, high), low, _all(_INTS, UNSURE))

    data, length = cgutils.unpack_tuple(builder, out, 2)
    check_index(context, builder, I64(GAPS - 1), length)
    gaps = builder.select(is_short, gaps, _all(_INTS, UNSURE))
    builder.store(gaps, builder.bitcast(data, _INTS.as_pointer()), align=4)


def _log(builder: Any, numbers: Any) -> Any:
    """For m * 2**e with m near 1, it is e * log(2) + 2 * atanh((m - 1) / (m + 1))."""
    bits = builder.sub(builder.bitcast(numbers, _INTS), _all(_INTS, _ROOT_OF_HALF))
    exponent = builder.sitofp(builder.ashr(bits, _all(_INTS, 23)), _FLOATS)
    fraction = builder.and_(bits, _all(_INTS, 2**23 - 1))
    m = builder.bitcast(builder.add(fraction, _all(_INTS, _ROOT_OF_HALF)), _FLOATS)
    x = builder.fdiv(builder.fsub(m, _all(_FLOATS, 1.0)), builder.fadd(m, _all(_FLOATS, 1.0)))
    series, square = _all(_FLOATS, 2 / 7), builder.fmul(x, x)
    for power in (5, 3, 1):
        series = builder.fadd(builder.fmul(series, square), _all(_FLOATS, 2 / power))
    return builder.fadd(builder.fmul(exponent, _all(_FLOATS, math.log(2))), builder.fmul(series, x))


def _all(vector: Any, value: float) -> Any:
    return vector([value] * GAPS)
