"""Numba's types for records, spans and choices, and what each operation on them yields."""

from __future__ import annotations

import ctypes
import difflib
import hashlib
import operator
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import errors
from numba.core.typeconv import Conversion
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    bound_function,
    infer_getattr,
    infer_global,
    signature,
)
from numba.extending import models, register_model

from .fields import Field
from .mistakes import Limits, limits_of
from .records import layout_of
from .spans import ITEM

_UNDECLARED = (
    "Declare it as a number or choice. Rules know only the classes that the game's `world` names, "
    "so name a new class there, as in `options: Mine`."
)


class RecordType(types.Type):
    """A pointer to a record."""

    def __init__(self, cls: type) -> None:
        self.layout = layout_of(cls)
        # Names reach the linker, so two layouts of one class name must differ here.
        digest = hashlib.sha256(self.layout.identity.encode()).hexdigest()[:8]
        super().__init__(f"{cls.__name__}_{digest}")


class ChoiceType(types.Type):
    """One of a few strings, stored as its position among them."""

    def __init__(self, choices: tuple[str, ...]) -> None:
        self.choices = choices
        super().__init__(f"Choice{choices}")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        if isinstance(other, types.StringLiteral) and other.literal_value in self.choices:
            return Conversion.safe
        return None


class SpanType(types.IterableType):
    """A pointer and a length. `stored` is the items' type in memory."""

    def __init__(self, stored: Any) -> None:
        self.stored = stored
        super().__init__(f"{type(self).__name__}[{stored}]")

    @property
    def iterator_type(self) -> SpanIteratorType:
        return SpanIteratorType(self)


class ListType(SpanType):
    """A span whose first item says how many of the others are in use."""


class SpanIteratorType(types.SimpleIteratorType):
    def __init__(self, span: SpanType) -> None:
        self.span = span
        super().__init__(f"iter({span})", widened(span.stored))


register_model(RecordType)(models.OpaqueModel)


@register_model(ChoiceType)
class ChoiceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, choice: ChoiceType) -> None:
        super().__init__(manager, choice, manager.lookup(types.uint8).get_value_type())


@register_model(ListType)
@register_model(SpanType)
class SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, [("data", types.voidptr), ("length", types.int64)])


@register_model(SpanIteratorType)
class SpanIteratorModel(models.StructModel):
    def __init__(self, manager: Any, iterator: SpanIteratorType) -> None:
        members = [
            ("data", types.voidptr),
            ("length", types.int64),
            ("index", types.EphemeralPointer(types.int64)),
        ]
        super().__init__(manager, iterator, members)


record_type = cache(RecordType)


def span_type(number: Any = ctypes.c_uint8) -> SpanType:
    return SpanType(from_dtype(np.dtype(number)))


def stored_type(field: Field) -> Any:
    if field.form == "choice":
        return ChoiceType(field.choices)
    item = record_type(field.record) if field.record else from_dtype(np.dtype(field.number))
    if field.form == "list":
        return ListType(item)
    return SpanType(item) if field.form == "span" else item


def widened(stored: Any) -> Any:
    """Numbers are read at full width, as Python reads them.

    This also means that a helper compiles once, whichever field feeds it.
    """
    stored = types.unliteral(stored)
    if isinstance(stored, types.Integer | types.IntEnumMember):
        return types.int64
    return types.float64 if isinstance(stored, types.Float) else stored


def item_limits(span: SpanType) -> Limits | None:
    return limits_of(ITEM, np.dtype(span.stored.name))


def typed(function: Any, rule: Any, literals: bool = False, keywords: bool = False) -> None:
    """Declare `rule(*argument types)` as the source of `function`'s signatures."""

    class Template(AbstractTemplate):
        key = staticmethod(function)
        prefer_literal = literals

        def generic(self, args: Any, named: Any) -> Any:
            return rule(*args, **named) if keywords or not named else None

    infer_global(function, types.Function(Template))


@infer_getattr
class RecordAttributes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        fields = record.layout.fields
        if name not in fields:
            close = difflib.get_close_matches(name, fields, 1)
            hint = f"Did you mean {close[0]!r}?" if close else _UNDECLARED
            raise errors.TypingError(f"{record.layout.cls.__name__} has no field {name!r}. {hint}")
        return widened(stored_type(fields[name]))


@infer_getattr
class ListMethods(AttributeTemplate):
    key = ListType

    @bound_function("int_list.append")
    def resolve_append(self, items: ListType, args: Any, keywords: Any) -> Any:
        is_real = len(args) == 1 and isinstance(args[0], types.Float)
        return signature(types.none, types.float64 if is_real else types.int64)

    @bound_function("int_list.clear")
    def resolve_clear(self, items: ListType, args: Any, keywords: Any) -> Any:
        return signature(types.none)


def _length(span: Any) -> Any:
    return signature(types.int64, span) if isinstance(span, SpanType) else None


def _get_item(span: Any, index: Any) -> Any:
    if isinstance(span, SpanType) and widened(index) == types.int64:
        return signature(widened(span.stored), span, types.int64)
    return None


def _set_item(span: Any, index: Any, value: Any) -> Any:
    item = _get_item(span, index)
    if item and not isinstance(span.stored, RecordType):
        return signature(types.none, span, types.int64, item.return_type)
    return None


def _compare_choice(choice: Any, other: Any) -> Any:
    if isinstance(choice, ChoiceType) and (other == choice or choice.can_convert_from(None, other)):
        return signature(types.boolean, choice, choice)
    return None


typed(len, _length)
typed(operator.getitem, _get_item)
typed(operator.setitem, _set_item)
typed(operator.eq, _compare_choice, literals=True)
typed(operator.ne, _compare_choice, literals=True)
