"""The machine code for each operation on records, spans and choices."""

from __future__ import annotations

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import (
    RefType,
    iternext_impl,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
)

from .fields import SCRATCH_GAP, Mark
from .guards import I64 as I64
from .guards import check_index as check_index
from .guards import check_value, require
from .mistakes import LIST_IS_FULL
from .numba_types import (
    ChoiceType,
    ListType,
    RecordType,
    SpanIteratorType,
    SpanType,
    item_limits,
    stored_type,
    widened,
)

THREAD_INDEX = "pz_thread_index"  # each target defines this function


def offset(builder: Any, pointer: Any, count: Any) -> Any:
    """`pointer` moved on by `count` bytes."""
    return builder.gep(pointer, [I64(count) if isinstance(count, int) else count])


def thread_of(builder: Any) -> Any:
    """A GPU's thread's number. It is 0 on the processor, whose threads have their own records."""
    kind = ir.FunctionType(I64, [])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, THREAD_INDEX), [])


def make_span(context: Any, builder: Any, span: SpanType, data: Any, length: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [data, length], context.get_value_type(span))


def item_size(context: Any, span: SpanType) -> int:
    if isinstance(span.stored, RecordType):
        return span.stored.layout.size
    return int(context.get_abi_sizeof(context.get_data_type(span.stored)))


def tag_access(builder: Any, access: Any, family: str) -> None:
    """Tell LLVM that memory of different families never overlaps.

    Without this, every write to a grid would force all fields to be read again.
    """
    note = builder.module.add_metadata
    kind = note([family, note(["pz_gridworlds"]), I64(0)])
    access.set_metadata("tbaa", note([kind, kind, I64(0)]))


def _load(context: Any, builder: Any, stored: Any, pointer: Any, family: str | None) -> Any:
    """Read a value. With no family, it is one that compiled code never changes."""
    model = context.data_model_manager[stored]
    raw = builder.load(builder.bitcast(pointer, model.get_data_type().as_pointer()))
    if family:
        tag_access(builder, raw, family)
    else:
        raw.set_metadata("invariant.load", builder.module.add_metadata([]))
    return context.cast(builder, model.from_data(builder, raw), stored, widened(stored))


def _store(context: Any, builder: Any, stored: Any, pointer: Any, value: Any, family: str) -> None:
    model = context.data_model_manager[stored]
    raw = model.as_data(builder, context.cast(builder, value, widened(stored), stored))
    tag_access(builder, builder.store(raw, builder.bitcast(pointer, raw.type.as_pointer())), family)


def get_field(context: Any, builder: Any, record: RecordType, pointer: Any, name: str) -> Any:
    field = record.layout.fields[name]
    stored = stored_type(field)
    place = offset(builder, pointer, record.layout.offsets[name])
    if isinstance(stored, SpanType):
        data = _load(context, builder, types.voidptr, place, None)
        length = _load(context, builder, types.int64, offset(builder, place, 8), None)
        if Mark.SCRATCH in field.marks:
            stride = builder.mul(
                builder.add(length, I64(SCRATCH_GAP)), I64(item_size(context, stored))
            )
            data = offset(builder, data, builder.mul(thread_of(builder), stride))
        return make_span(context, builder, stored, data, length)
    return _load(context, builder, stored, place, None if field.is_constant else name)


lower_getattr_generic(RecordType)(get_field)


@lower_setattr_generic(RecordType)
def _set_field(context: Any, builder: Any, sig: Any, args: Any, name: str) -> None:
    layout = sig.args[0].layout
    if layout.fields[name].is_constant:
        raise TypeError(f"Rules cannot assign to {layout.cls.__name__}.{name}: it is constant")
    stored = stored_type(layout.fields[name])
    value = context.cast(builder, args[1], sig.args[1], widened(stored))
    _store(context, builder, stored, offset(builder, args[0], layout.offsets[name]), value, name)


@lower_builtin(operator.is_, RecordType, RecordType)
def _same_record(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.icmp_unsigned("==", *args)


@lower_cast(types.StringLiteral, ChoiceType)
def _choose(context: Any, builder: Any, text: Any, choice: ChoiceType, value: Any) -> Any:
    return context.get_constant(types.uint8, choice.choices.index(text.literal_value))


@lower_builtin(operator.eq, ChoiceType, ChoiceType)
def _same_choice(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.icmp_unsigned("==", *args)


@lower_builtin(operator.ne, ChoiceType, ChoiceType)
def _other_choice(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.icmp_unsigned("!=", *args)


def _items(context: Any, builder: Any, span: SpanType, value: Any) -> tuple[Any, Any]:
    data, length = cgutils.unpack_tuple(builder, value, 2)
    if isinstance(span, ListType):
        used = _load(context, builder, span.stored, data, "list length")
        return offset(builder, data, item_size(context, span)), used
    return data, length


def _place(context: Any, builder: Any, span: SpanType, data: Any, index: Any) -> Any:
    return offset(builder, data, builder.mul(index, I64(item_size(context, span))))


def _read(context: Any, builder: Any, span: SpanType, data: Any, index: Any) -> Any:
    place = _place(context, builder, span, data, index)
    if isinstance(span.stored, RecordType):
        return place
    return _load(context, builder, span.stored, place, f"{span.stored} item")


@lower_builtin(len, SpanType)
def _length(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return _items(context, builder, sig.args[0], args[0])[1]


@lower_builtin(operator.getitem, SpanType, types.Integer)
def _get_item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    data, length = _items(context, builder, sig.args[0], args[0])
    check_index(context, builder, args[1], length)
    return _read(context, builder, sig.args[0], data, args[1])


@lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    span = sig.args[0]
    data, length = _items(context, builder, span, args[0])
    check_index(context, builder, args[1], length)
    place = _place(context, builder, span, data, args[1])
    _store(context, builder, span.stored, place, args[2], f"{span.stored} item")
    return context.get_dummy_value()


@lower_builtin("int_list.append", ListType, types.Number)
def _append(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    items = sig.args[0]
    data, slots = cgutils.unpack_tuple(builder, args[0], 2)
    used = builder.add(_items(context, builder, items, args[0])[1], I64(1))
    require(context, builder, builder.icmp_unsigned("<", used, slots), IndexError(LIST_IS_FULL))
    check_value(context, builder, args[1], sig.args[1], item_limits(items))
    place = _place(context, builder, items, data, used)
    item = context.cast(builder, args[1], sig.args[1], types.int64)
    _store(context, builder, items.stored, place, item, f"{items.stored} item")
    _store(context, builder, items.stored, data, used, "list length")
    return context.get_dummy_value()


@lower_builtin("int_list.clear", ListType)
def _clear(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    data = builder.extract_value(args[0], 0)
    _store(context, builder, sig.args[0].stored, data, I64(0), "list length")
    return context.get_dummy_value()


@lower_builtin("getiter", SpanType)
def _iterate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    data, length = _items(context, builder, sig.args[0], args[0])
    index = cgutils.alloca_once_value(builder, I64(0))
    kind = context.get_value_type(sig.return_type)
    return cgutils.make_anonymous_struct(builder, [data, length, index], kind)


@lower_builtin("iternext", SpanIteratorType)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    data, length, position = cgutils.unpack_tuple(builder, args[0], 3)
    index = builder.load(position)
    more = builder.icmp_signed("<", index, length)
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(_read(context, builder, sig.args[0].span, data, index))
        builder.store(builder.add(index, I64(1), flags=["nsw"]), position)
