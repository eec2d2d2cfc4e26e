"""The few operations that rules cannot spell in plain Python and have compiled.

Each is a Python function, which interpreted runs call, and the LLVM code that
stands in for it in compiled ones.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import signature

from ...foundation.hints import cached_by_class
from .fields import Domain
from .guards import I32, assignment, check_value, checks_are_on, count_turns
from .kernels import PRIMITIVES, WHOLE_RECORD
from .lowering import I64, check_index, get_field, item_size, make_span, offset, thread_of
from .mistakes import limits_of
from .numba_types import item_limits, record_type, span_type, stored_type, typed, widened
from .records import layout_of
from .spans import ITEM, Span, array_type, checked_index

T = TypeVar("T")
Emitter = Callable[..., Any]
_TURN_BITS = 4  # filling or copying 16 items counts as one turn of a loop


def compiles(function: Any, returns: Any = types.none) -> Callable[[Emitter], Emitter]:
    """Make `emit(context, builder, signature, *values)` the compiled form of `function`.

    `returns` is a Numba type, or a function from the arguments' types to one.
    """

    def register(emit: Emitter) -> Emitter:
        def rule(*args: Any) -> Any:
            result = returns if isinstance(returns, types.Type) else returns(*args)
            return signature(result, *(a if a == types.uint64 else widened(a) for a in args))

        def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            value = emit(context, builder, sig, *args)
            return context.get_dummy_value() if value is None else value

        PRIMITIVES[function] = emit
        typed(function, rule)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return emit

    return register


@cached_by_class
def opener(cls: type) -> Callable[[int], Any]:
    """The function that turns an address into a record of this class."""

    def open_record(address: int) -> Any:
        return layout_of(cls).checked.view_at(int(address))

    @compiles(open_record, record_type(cls))
    def _(context: Any, builder: Any, sig: Any, address: Any) -> Any:
        return builder.inttoptr(address, cgutils.voidptr_t)

    return open_record


def _clearer(lifetime: int) -> Callable[[Any], None]:
    """Zeroes all that lives no longer than this: in a record, and in whatever it holds."""

    def clear(record: Any) -> None:
        layout = record._layout
        for start, size in layout.stretches(lifetime):
            ctypes.memset(ctypes.addressof(record) + start, 0, size)
        for name, field in layout.fields.items():
            if field.record and field.items_lifetime:
                for inner in getattr(record, name):
                    clear(inner)
            elif field.items_lifetime >= lifetime:
                items = getattr(record, name)
                items.clear() if field.form == "list" else fill(items, 0)

    def emit(context: Any, builder: Any, kind: Any, record: Any) -> None:
        layout = kind.layout
        for start, size in layout.stretches(lifetime):
            cgutils.memset(builder, offset(builder, record, start), I64(size), 0)
        for name, field in layout.fields.items():
            if field.items_lifetime < (1 if field.record else lifetime):
                continue
            span = stored_type(field)
            data, length = cgutils.unpack_tuple(
                builder, get_field(context, builder, kind, record, name), 2
            )
            step = I64(item_size(context, span))
            if field.record:
                with cgutils.for_range(builder, length) as loop:
                    inner = offset(builder, data, builder.mul(loop.index, step))
                    emit(context, builder, span.stored, inner)
            else:
                count = step if field.form == "list" else builder.mul(length, step)
                cgutils.memset(builder, data, count, 0)

    compiles(clear)(
        lambda context, builder, sig, record: emit(context, builder, sig.args[0], record)
    )
    WHOLE_RECORD.add(clear)
    return clear


clear_episode_fields = _clearer(1)
clear_step_fields = _clearer(2)


def part(span: Span[T], start: int, length: int) -> Span[T]:
    """Returns `length` items of a `span` from `start` on, which share its memory."""
    item = span._type_  # type: ignore[attr-defined]
    checked_index(start, len(span) + 1)
    checked_index(length, len(span) + 1 - start)
    window: Span[T] = array_type(item, length).from_buffer(span, start * ctypes.sizeof(item))
    return window


@compiles(part, lambda span, start, length: span)
def _part(context: Any, builder: Any, sig: Any, span: Any, start: Any, length: Any) -> Any:
    data, available = cgutils.unpack_tuple(builder, span, 2)
    limit = builder.add(available, I64(1))
    check_index(context, builder, start, limit)
    check_index(context, builder, length, builder.sub(limit, start))
    skipped = builder.mul(start, I64(item_size(context, sig.args[0])))
    return make_span(context, builder, sig.args[0], offset(builder, data, skipped), length)


def copy(source: Span[T], target: Span[T]) -> None:
    """Copy the span `source` over the start of `target`, which may overlap it."""
    checked_index(len(source), len(target) + 1)
    target[: len(source)] = source[:]  # type: ignore[index]


def _same_items(source: Any, target: Any) -> Any:
    if source.stored != target.stored:
        raise errors.TypingError("copy takes two spans of one type. Copy others item by item.")
    return types.none


@compiles(copy, _same_items)
def _copy(context: Any, builder: Any, sig: Any, source: Any, target: Any) -> None:
    data, length = cgutils.unpack_tuple(builder, source, 2)
    destination, room = cgutils.unpack_tuple(builder, target, 2)
    check_index(context, builder, length, builder.add(room, I64(1)))
    count_turns(builder, builder.lshr(length, I64(_TURN_BITS)))
    cgutils.raw_memmove(builder, destination, data, length, item_size(context, sig.args[0]))


def fill(span: Span[T], value: T) -> None:
    """Set every item of a `span` to a `value`."""
    items = np.ctypeslib.as_array(span)
    items[:] = limits.checked(value) if (limits := limits_of(ITEM, items.dtype)) else value  # type: ignore[arg-type]


@compiles(fill)
def _fill(context: Any, builder: Any, sig: Any, span: Any, value: Any) -> None:
    data, length = cgutils.unpack_tuple(builder, span, 2)
    stored = sig.args[0].stored
    check_value(context, builder, value, sig.args[1], item_limits(sig.args[0]))
    count_turns(builder, builder.lshr(length, I64(_TURN_BITS)))
    value = context.cast(builder, value, sig.args[1], stored)
    item = context.get_value_as_data(builder, stored, value)
    items = builder.bitcast(data, item.type.as_pointer())
    with cgutils.for_range(builder, length) as loop:
        builder.store(item, builder.gep(items, [loop.index]))


@cache
def span_opener(number: Any) -> Callable[[int, int], Span[Any]]:
    """The function that turns an address and a length into a span of this ctypes type."""

    def open_span(address: int, length: int) -> Span[Any]:
        items: Span[Any] = array_type(number, length).from_address(address)
        return items

    @compiles(open_span, span_type(number))
    def _(context: Any, builder: Any, sig: Any, address: Any, length: Any) -> Any:
        data = builder.inttoptr(address, cgutils.voidptr_t)
        return make_span(context, builder, sig.return_type, data, length)

    open_span.__name__ += f"_{np.dtype(number)}"  # a primitive's digest is of its name
    return open_span


def address_of(span: Span[Any]) -> int:
    return ctypes.addressof(span)  # type: ignore[arg-type]


@compiles(address_of, types.int64)
def _address_of(context: Any, builder: Any, sig: Any, span: Any) -> Any:
    return builder.ptrtoint(builder.extract_value(span, 0), I64)


def is_checked() -> bool:
    """Whether this loop has checks. Where it has none, the code behind this test is dropped."""
    return True


@compiles(is_checked, types.boolean)
def _is_checked(context: Any, builder: Any, sig: Any) -> Any:
    return context.get_constant(types.boolean, checks_are_on(builder))


@cache
def suspicion(domain: Domain) -> Callable[[int], bool]:
    def suspect(count: int) -> bool:
        """Whether a user's line may have given a field of this domain a value not in range(count).

        Whatever the calling kernel raises from here on is blamed on that line.
        """
        return True

    @compiles(suspect, types.boolean)
    def _(context: Any, builder: Any, sig: Any, count: Any) -> Any:
        if not checks_are_on(builder):
            return cgutils.false_bit
        highest, site = map(builder.load, assignment(builder, domain))
        builder.suspect = builder.suspect or cgutils.alloca_once(builder, I32)
        builder.store(builder.trunc(site, I32), builder.suspect)
        return builder.and_(builder.is_set(site), builder.icmp_unsigned(">=", highest, count))

    suspect.__name__ += f"_{domain.name.lower()}"  # a primitive's digest is of its name
    return suspect


def forget_suspects() -> None:
    """Before the next world's turn."""


@compiles(forget_suspects)
def _forget_suspects(context: Any, builder: Any, sig: Any) -> None:
    for domain in Domain if checks_are_on(builder) else ():
        for word in assignment(builder, domain):
            builder.store(I64(0), word)


def thread_index() -> int:
    """The number of a GPU's thread. On the processor it is always 0."""
    return 0


@compiles(thread_index, types.int64)
def _thread_index(context: Any, builder: Any, sig: Any) -> Any:
    return thread_of(builder)


def unsigned(value: int) -> int:
    """The low 64 bits, so that products wrap and shifts bring in zeros."""
    return value & 0xFFFF_FFFF_FFFF_FFFF


def signed(value: int) -> int:
    """Back from `unsigned` to an ordinary int."""
    return ctypes.c_int64(value).value


@compiles(signed, types.int64)
@compiles(unsigned, types.uint64)
def _same_bits(context: Any, builder: Any, sig: Any, value: Any) -> Any:
    return value


def to_single(value: float) -> float:
    """Returns a `value`, rounded to the nearest float32."""
    return ctypes.c_float(value).value


@compiles(to_single, types.float64)
def _to_single(context: Any, builder: Any, sig: Any, value: Any) -> Any:
    return builder.fpext(builder.fptrunc(value, ir.FloatType()), ir.DoubleType())
