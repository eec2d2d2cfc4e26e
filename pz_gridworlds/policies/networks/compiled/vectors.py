"""What the learner's kernels are written in: matrices, and vectors of float32 from their rows.

Vectors take + - * / with each other and with numbers. Each function's Python body says what its
compiled form does, which uses only LLVM's portable operations. Nothing here checks an index.
"""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import signature
from numba.extending import register_model
from numpy.typing import NDArray

from ....engine.core.guards import I32, I64
from ....engine.core.numba_types import typed
from ....engine.core.primitives import Emitter, compiles

LANES = 16  # the last such vector of a row may hang over its end
WIDE = 64  # such vectors may not
T = TypeVar("T")
Vector = NDArray[np.floating[Any]]

_SINGLE, _BYTE = ir.FloatType(), ir.IntType(8)
_LEAST_EXPONENT, _MOST_EXPONENT = -87.0, 88.0  # between which `exp` gives a normal float32


class Matrix(NamedTuple):
    address: int
    rows: int
    cols: int
    row_step: int  # in bytes
    col_step: int  # only `number_at` and `put_number` take columns that lie apart
    first: int  # the rows of its member that came before this block


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector({lanes})")
        self.vector = ir.VectorType(_SINGLE, lanes)


register_model(_VectorType)(lambda models, kind: PrimitiveModel(models, kind, kind.vector))


@cache
def matrix_reader(count: int) -> Callable[[int], tuple[Matrix, ...]]:
    size, matrix = len(Matrix._fields), types.NamedUniTuple(types.int64, 6, Matrix)

    def matrices_at(address: int) -> tuple[Matrix, ...]:
        words = (ctypes.c_int64 * size * count).from_address(address)
        return tuple(Matrix(*each) for each in words)

    @compiles(matrices_at, types.UniTuple(matrix, count))
    def _(context: Any, builder: Any, sig: Any, address: Any) -> Any:
        kind = context.get_value_type(sig.return_type)
        return builder.load(builder.inttoptr(address, kind.as_pointer()))

    return matrices_at


# Single items.


def _place(matrix: Matrix, row: int, col: int) -> int:
    return matrix.address + row * matrix.row_step + col * matrix.col_step


def _pointer(builder: Any, item: Any, args: Any, step: int = 0) -> Any:
    """`args` begin with a matrix, a row and a column. A `step` stands for its `col_step`."""
    matrix, row, col = args[:3]
    address, _, _, row_step, col_step, _ = cgutils.unpack_tuple(builder, matrix)
    ahead = builder.add(
        builder.mul(row, row_step), builder.mul(col, I64(step) if step else col_step)
    )
    start = builder.inttoptr(address, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(start, [ahead]), item.as_pointer())


def _accessors(
    item: Any, stored: Any, python: type[T]
) -> tuple[Callable[[Matrix, int, int], T], Callable[[Matrix, int, int, T], None]]:
    wide = types.float64 if python is float else types.int64
    step = 0 if stored == types.float32 else ctypes.sizeof(item)  # a constant is quicker

    def get(matrix: Matrix, row: int, col: int) -> Any:
        return item.from_address(_place(matrix, row, col)).value

    def put(matrix: Matrix, row: int, col: int, value: Any) -> None:
        item.from_address(_place(matrix, row, col)).value = value

    @compiles(get, wide)
    def _get(context: Any, builder: Any, sig: Any, *where: Any) -> Any:
        value = builder.load(_pointer(builder, context.get_data_type(stored), where, step))
        return context.cast(builder, value, stored, wide)

    @compiles(put)
    def _put(context: Any, builder: Any, sig: Any, *args: Any) -> None:
        value = context.cast(builder, args[3], sig.args[3], stored)
        builder.store(value, _pointer(builder, value.type, args, step))

    get.__name__, put.__name__ = f"get_{stored}", f"put_{stored}"  # a digest is of the name
    return get, put


number_at, put_number = _accessors(ctypes.c_float, types.float32, float)
_, put_double = _accessors(ctypes.c_double, types.float64, float)
long_at, put_long = _accessors(ctypes.c_int64, types.int64, int)
int_at, put_int = _accessors(ctypes.c_int32, types.int32, int)
byte_at, put_byte = _accessors(ctypes.c_uint8, types.uint8, int)


def prefetch(address: int) -> None:
    """A hint that this byte will be read soon."""


@compiles(prefetch)
def _prefetch(context: Any, builder: Any, sig: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    _intrinsic(builder, "prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))


# Loading and storing vectors.


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    if isinstance(value.type, ir.DoubleType):
        value = builder.fptrunc(value, _SINGLE)
    one = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(I32, lanes)([0] * lanes))


def _intrinsic(builder: Any, name: str, returns: Any, *args: Any, **keywords: Any) -> Any:
    kind = ir.FunctionType(returns, [each.type for each in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, args, **keywords)


def _at_the_edge(builder: Any, matrix: Any, col: Any, count: int) -> tuple[Any, Any]:
    """Whether a vector hangs over the row's end, and which lanes do not.

    Only then are they masked, which some processors do slowly.
    """
    left = builder.sub(builder.extract_value(matrix, 2), col)
    lanes = ir.VectorType(_BYTE, count)(list(range(count)))
    inside = builder.icmp_signed("<", lanes, _spread(builder, builder.trunc(left, _BYTE), count))
    return builder.icmp_signed("<", left, I64(count)), inside


def load_or(matrix: Matrix, row: int, col: int, filler: float) -> Vector:
    """A row's numbers from `col` on, with the `filler` past its end."""
    cols = range(col, col + LANES)
    return np.float32([number_at(matrix, row, c) if c < matrix.cols else filler for c in cols])  # type: ignore[arg-type,return-value]


@compiles(load_or, _VectorType(LANES))
def _load_or(context: Any, builder: Any, sig: Any, *args: Any) -> Any:
    return _load_inside(builder, args, _spread(builder, args[3], LANES), 4)


def _load_inside(builder: Any, args: Any, filler: Any, step: int) -> Any:
    kind = filler.type
    name = f"masked.load.v{kind.count}{kind.element.intrinsic_name}.p0"
    pointer, result = _pointer(builder, kind, args, step), cgutils.alloca_once(builder, kind)
    hangs, inside = _at_the_edge(builder, args[0], args[2], kind.count)
    with builder.if_else(hangs) as (partly, wholly):
        with partly:
            loaded = _intrinsic(builder, name, kind, pointer, I32(step), inside, filler)
            builder.store(loaded, result)
        with wholly:
            builder.store(builder.load(pointer, align=step), result)
    return builder.load(result)


def load(matrix: Matrix, row: int, col: int) -> Vector:
    return load_or(matrix, row, col, 0)


@compiles(load, _VectorType(LANES))
def _load(context: Any, builder: Any, sig: Any, *args: Any) -> Any:
    return _load_or(context, builder, sig, *args, _SINGLE(0))


def load_wide(matrix: Matrix, row: int, col: int) -> Vector:
    return np.concatenate([load(matrix, row, c) for c in range(col, col + WIDE, LANES)])


@compiles(load_wide, _VectorType(WIDE))
def _load_wide(context: Any, builder: Any, sig: Any, *args: Any) -> Any:
    return builder.load(_pointer(builder, sig.return_type.vector, args, 4), align=4)


def store(matrix: Matrix, row: int, col: int, vector: Vector) -> None:
    """As far as the row goes."""
    for lane, value in enumerate(vector[: matrix.cols - col]):
        put_number(matrix, row, col + lane, value)


@compiles(store)
def _store(context: Any, builder: Any, sig: Any, *args: Any) -> None:
    vector = args[3]
    pointer = _pointer(builder, vector.type, args, 4)
    if vector.type.count == WIDE:
        builder.store(vector, pointer, align=4)
        return
    hangs, inside = _at_the_edge(builder, args[0], args[2], LANES)
    with builder.if_else(hangs) as (partly, wholly):
        with partly:
            name = f"masked.store.v{LANES}f32.p0"
            _intrinsic(builder, name, ir.VoidType(), vector, pointer, I32(4), inside)
        with wholly:
            builder.store(vector, pointer, align=4)


def list_rows(
    rows: Matrix, end: int, views: Matrix, row: int, col: int, firsts: Matrix, kinds: Matrix
) -> int:
    """Add to a list, from `end` on, for up to 64 of a view's bytes. Returns its new end.

    Each byte has a first row of the table, and in `kinds` its last kind and any kind of background
    besides 0. These are read for all 64, and a vector may be written past the new end.
    """
    for byte in range(col, min(col + WIDE, views.cols)):
        last, blank = byte_at(kinds, 0, byte), byte_at(kinds, 1, byte)
        if (kind := min(byte_at(views, row, byte), last)) not in (0, blank):
            put_int(rows, 0, end, int_at(firsts, 0, byte) + kind - 1 - (0 < blank < kind))
            end += 1
    return end


@compiles(list_rows, types.int64)
def _list_rows(context: Any, builder: Any, sig: Any, *args: Any) -> Any:
    rows, end, views, row, col, firsts, kinds = args
    word, whole = ir.VectorType(_BYTE, WIDE), ir.VectorType(I32, LANES)
    compare, none = builder.icmp_unsigned, word(None)
    last, blank = (
        builder.load(_pointer(builder, word, (kinds, I64(k), col), 1), align=1) for k in (0, 1)
    )
    kind = _load_inside(builder, (views, row, col), none, 1)
    kind = builder.select(compare("<", kind, last), kind, last)
    counts = builder.and_(compare("!=", kind, none), compare("!=", kind, blank))
    is_past = builder.and_(compare("!=", blank, none), compare(">", kind, blank))
    places = builder.sub(kind, builder.select(is_past, word([2] * WIDE), word([1] * WIDE)))
    for lane in range(0, WIDE, LANES):
        picks = whole(list(range(lane, lane + LANES)))
        place, flags = (builder.shuffle_vector(each, each, picks) for each in (places, counts))
        at = _pointer(builder, whole, (firsts, I64(0), builder.add(col, I64(lane))), 4)
        found = builder.add(builder.load(at, align=4), builder.zext(place, whole))
        name = f"experimental.vector.compress.v{LANES}i32"
        packed = _intrinsic(builder, name, whole, found, flags, whole(ir.Undefined))
        builder.store(packed, _pointer(builder, whole, (rows, I64(0), end), 4), align=4)
        bits = builder.zext(builder.bitcast(flags, ir.IntType(LANES)), I64)
        end = builder.add(end, builder.ctpop(bits))
    return end


def zeros() -> Vector:
    return np.zeros(LANES, np.float32)


def wide_zeros() -> Vector:
    return np.zeros(WIDE, np.float32)


@compiles(zeros, _VectorType(LANES))
@compiles(wide_zeros, _VectorType(WIDE))
def _zeros(context: Any, builder: Any, sig: Any) -> Any:
    return sig.return_type.vector(None)


# Arithmetic.


def _teach_operator(function: Any, instruction: str) -> None:
    def rule(*args: Any) -> Any:
        if vectors := [each for each in args if isinstance(each, _VectorType)]:
            return signature(vectors[0], *(a if a in vectors else types.float64 for a in args))
        return None

    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        both = (_spread(builder, each, sig.return_type.vector.count) for each in args)
        return getattr(builder, instruction)(*both, flags=["contract"])  # a × b + c is one step

    typed(function, rule)
    for pair in [(_VectorType,) * 2, (_VectorType, types.Float), (types.Float, _VectorType)]:
        lower_builtin(function, *pair)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _teach_operator(getattr(operator, _name), _instruction)
    _teach_operator(getattr(operator, f"i{_name}"), _instruction)


def _on_vectors(function: Any, returns: Any = None) -> Callable[[Emitter], Emitter]:
    """`compiles`, for an `emit(builder, *vectors)` that gets any numbers spread to vectors."""

    def register(emit: Emitter) -> Emitter:
        compiles(function, returns or _VectorType(LANES))(
            lambda context, builder, sig, *args: emit(
                builder, *(_spread(builder, each, LANES) for each in args)
            )
        )
        return emit

    return register


def _all(value: float, item: Any = _SINGLE) -> Any:
    return ir.VectorType(item, LANES)([value] * LANES)


def _lane_by_lane(builder: Any, name: str, *vectors: Any) -> Any:
    return _intrinsic(builder, f"{name}.v{LANES}f32", vectors[0].type, *vectors)


def _polynomial(builder: Any, x: Any, *factors: float) -> Any:
    """The highest power's factor comes first."""
    value = _all(factors[0])
    for factor in factors[1:]:
        value = _lane_by_lane(builder, "fmuladd", value, x, _all(factor))
    return value


def where_positive(gate: Vector, x: Vector) -> Vector:
    """Elsewhere zero. As in these next two, what is not a number passes."""
    return np.where(gate <= 0, np.float32(0), x)


@_on_vectors(where_positive)
def _where_positive(builder: Any, gate: Any, x: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<=", gate, _all(0)), _all(0), x)


def at_least(x: Vector, low: float | Vector) -> Vector:
    return np.maximum(x, low)


@_on_vectors(at_least)
def _at_least(builder: Any, x: Any, low: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", low, x), low, x)


def at_most(x: Vector, high: float) -> Vector:
    return np.minimum(x, high)


@_on_vectors(at_most)
def _at_most(builder: Any, x: Any, high: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", high, x), high, x)


def root(x: Vector) -> Vector:
    return np.sqrt(x)


@_on_vectors(root)
def _root(builder: Any, x: Any) -> Any:
    return _lane_by_lane(builder, "sqrt", x)


def total(x: Vector) -> float:
    return float(x.sum())


@_on_vectors(total, types.float64)
def _total(builder: Any, x: Any) -> Any:
    return _halving(builder, x, builder.fadd)


def greatest(x: Vector) -> float:
    return float(x.max())


@_on_vectors(greatest, types.float64)
def _greatest(builder: Any, x: Any) -> Any:
    return _halving(builder, x, lambda low, high: _at_least(builder, low, high))


def _halving(builder: Any, x: Any, join: Callable[[Any, Any], Any]) -> Any:
    """In one order on every processor."""
    while half := x.type.count // 2:
        picks = (ir.VectorType(I32, half)(list(range(k, k + half))) for k in (0, half))
        x = join(*(builder.shuffle_vector(x, x, each) for each in picks))
    return builder.fpext(builder.extract_element(x, I32(0)), ir.DoubleType())


def exp(x: Vector) -> Vector:
    """It is never infinite, and 0 where it would be tiny, so that a masked action is impossible."""
    return where_positive(x - _LEAST_EXPONENT, np.exp(at_most(x, _MOST_EXPONENT)))


@_on_vectors(exp)
def _exp(builder: Any, x: Any) -> Any:
    """2 to a whole power, times Taylor's series of the rest."""
    rounder = _all(1.5 * 2**23)  # adding it leaves a whole number in the lowest bits
    within = _at_most(builder, _at_least(builder, x, _all(_LEAST_EXPONENT)), _all(_MOST_EXPONENT))
    rounded = _lane_by_lane(builder, "fmuladd", within, _all(1 / math.log(2)), rounder)
    power, rest = builder.fsub(rounded, rounder), within
    for piece in (355 / 512, math.log(2) - 355 / 512):  # the first product is exact
        rest = _lane_by_lane(builder, "fmuladd", power, _all(-piece), rest)
    series = _polynomial(builder, rest, *(1 / math.factorial(k) for k in range(7, -1, -1)))
    bits = builder.add(builder.bitcast(rounded, _all(0, I32).type), _all(127, I32))
    value = builder.fmul(series, builder.bitcast(builder.shl(bits, _all(23, I32)), x.type))
    return _where_positive(builder, builder.fsub(x, _all(_LEAST_EXPONENT)), value)


def squashed(x: Vector) -> Vector:
    return np.copysign(np.log1p(np.abs(x)), x)


@_on_vectors(squashed)
def _squashed(builder: Any, x: Any) -> Any:
    """The exponent's bits, plus the series of 2 artanh for a fraction between √½ and √2."""
    size = builder.fadd(_lane_by_lane(builder, "fabs", x), _all(1))
    root_half = _all(int(np.float32(0.5**0.5).view(np.int32)), I32)
    bits = builder.sub(builder.bitcast(size, root_half.type), root_half)
    power = builder.sitofp(builder.ashr(bits, _all(23, I32)), x.type)
    fraction = builder.add(builder.and_(bits, _all(2**23 - 1, I32)), root_half)
    fraction = builder.bitcast(fraction, x.type)
    ratio = builder.fdiv(builder.fsub(fraction, _all(1)), builder.fadd(fraction, _all(1)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), *(2 / k for k in (9, 7, 5, 3, 1)))
    log = _lane_by_lane(builder, "fmuladd", power, _all(math.log(2)), builder.fmul(series, ratio))
    is_finite = builder.fcmp_ordered("<", size, _all(math.inf))
    return builder.select(is_finite, _lane_by_lane(builder, "copysign", log, x), x)
