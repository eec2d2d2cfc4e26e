"""Copying a record's fields into a row of numbers, by their names."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils

from .lowering import I64, get_field
from .numba_types import ChoiceType, SpanType, stored_type, widened
from .primitives import compiles
from .spans import Span


@cache
def field_copier(names: tuple[str, ...], low: float, high: float) -> Callable[..., int]:
    def copy_fields(record: Any, out: Span[Any], at: int) -> int:
        """Write them from `at` on, clipped, and give the next place. A span gives all its items."""
        is_float = isinstance(out[0], float)
        for name in names:
            field, value = record._layout.fields[name], getattr(record, name)
            value = field.choices.index(value) if field.choices else value
            for number in value if field.is_pointer else [value]:
                out[at] = (float if is_float else int)(min(max(number, low), high))
                at += 1
        return at

    @compiles(copy_fields, types.int64)
    def _(context: Any, builder: Any, sig: Any, record: Any, out: Any, at: Any) -> Any:
        def call(function: Any, returns: Any, *pairs: tuple[Any, Any]) -> Any:
            kinds, values = zip(*pairs, strict=True)
            return context.get_function(function, returns(*kinds))(builder, values)

        def write(value: Any, kind: Any) -> None:
            number = context.cast(builder, value, kind, types.float64)
            for bound, beyond in ((number.type(low), "<"), (number.type(high), ">")):
                number = builder.select(builder.fcmp_ordered(beyond, number, bound), bound, number)
            item, index = widened(sig.args[1].stored), builder.load(place)
            number = context.cast(builder, number, types.float64, item)
            call(
                operator.setitem,
                types.none,
                (sig.args[1], out),
                (types.int64, index),
                (item, number),
            )
            builder.store(builder.add(index, I64(1)), place)

        place = cgutils.alloca_once_value(builder, at)
        for name in names:
            kind = widened(stored_type(sig.args[0].layout.fields[name]))
            value = get_field(context, builder, sig.args[0], record, name)
            if not isinstance(kind, SpanType):
                write(value, types.uint8 if isinstance(kind, ChoiceType) else kind)
                continue
            with cgutils.for_range(builder, call(len, types.int64, (kind, value))) as loop:
                item = widened(kind.stored)
                write(call(operator.getitem, item, (kind, value), (types.int64, loop.index)), item)
        return builder.load(place)

    return copy_fields
