"""Annotated classes as memory layouts.

A record class only declares fields. `layout_of` turns it into a C struct that
Python reads through ctypes and compiled code reads through one pointer, so both
run the same rules on the same bytes. Sizes are never part of a type: a new map
or agent count needs no new compilation.
"""

from __future__ import annotations

import ctypes
import dataclasses
import inspect
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import (
    Any,
    NamedTuple,
)
from weakref import WeakValueDictionary

import numpy as np

from ...foundation.hints import cached_by_class, hints_of
from .fields import Field, Mark, Record, field_of, misuse
from .mistakes import Source
from .spans import IntList, array_type, checked_index

_CACHE_LINE = 64


class RecordSpan:
    """A span of records, as interpreted rules see it."""

    def __init__(self, layout: Layout, address: int, length: int) -> None:
        self._layout = layout
        self._addresses = range(address, address + length * layout.size, layout.size)

    def __len__(self) -> int:
        return len(self._addresses)

    def __getitem__(self, index: int) -> Any:
        return self._layout.view_at(self._addresses[checked_index(index, len(self))])

    def __iter__(self) -> Iterator[Any]:
        return map(self._layout.view_at, self._addresses)


class Usage(NamedTuple):
    """What some kernels may do with a record, and which of them are a user's."""

    names: frozenset[str] = frozenset()  # among them, those of all the fields that they use
    is_whole: bool = False  # they also use every field without naming it, as a reset does
    sources: tuple[Source, ...] = ()  # callers before their helpers

    @classmethod
    def of_all(cls, usages: Iterable[Usage]) -> Usage:
        usages = list(usages)
        names = frozenset().union(*(usage.names for usage in usages))
        sources = {id(each): each for usage in usages for each in usage.sources}
        return cls(names, any(usage.is_whole for usage in usages), tuple(sources.values()))


class Layout:
    """Where each field of a record class lives."""

    def __init__(self, cls: type, fields: list[Field], is_checked: bool = False) -> None:
        self.cls = cls
        self.fields = {field.name: field for field in fields}
        # A base class's fields come first, so that they lie alike in all of its subclasses.
        # Those of one lifetime lie together, so that one fill clears them.
        bases = [inspect.get_annotations(base) for base in reversed(cls.__mro__)]
        depth = {
            name: next(k for k, own in enumerate(bases) if name in own) for name in self.fields
        }
        stored = sorted(
            fields, key=lambda f: (depth[f.name], f.lifetime, -ctypes.sizeof(f.storage))
        )
        self._stored = stored
        members: dict[str, Any] = {
            f.name: _accessor(f, is_checked) for f in fields if f.form != "number"
        }
        if is_checked:
            members["__setattr__"] = _set_within_limits
        members["_fields_"] = [(_slot(f), f.storage) for f in stored]
        members |= {"__slots__": ("__weakref__",), "_layout": self}
        self.view: Any = type(cls.__name__, (ctypes.Structure,), members)
        self._views: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self.size = ctypes.sizeof(self.view)
        if self.size > _CACHE_LINE:  # so that most games' agents are equally far apart
            self.size += -self.size % _CACHE_LINE
        self.offsets = {f.name: getattr(self.view, _slot(f)).offset for f in fields}
        self.dtype = np.dtype(
            {
                "names": list(self.fields),
                "formats": [np.dtype(f.storage) for f in fields],
                "offsets": list(self.offsets.values()),
                "itemsize": self.size,
            }
        )

    @cached_property
    def checked(self) -> Layout:
        """The same for interpreted rules. Its views refuse a number that a field cannot hold."""
        return Layout(self.cls, list(self.fields.values()), is_checked=True)

    def view_at(self, address: int) -> Any:
        """One object for each record, so that `is` means what it does in compiled code."""
        return self._views.get(address) or self._views.setdefault(
            address, self.view.from_address(address)
        )

    def stretches(self, lifetime: int) -> list[tuple[int, int]]:
        """The start and size of each run of fields with this lifetime or a shorter one."""
        found = []
        for is_short_lived, run in groupby(self._stored, lambda field: field.lifetime >= lifetime):
            fields = list(run)
            start, last = self.offsets[fields[0].name], fields[-1]
            if is_short_lived:
                found.append((start, self.offsets[last.name] + ctypes.sizeof(last.storage) - start))
        return found

    def marked(self, mark: Mark) -> list[str]:
        return [name for name, field in self.fields.items() if mark in field.marks]

    def describe(self, usage: Usage) -> str:
        """All that such kernels assume about this layout, once they are compiled.

        Options and other references are never used whole. No class's name is part of it.
        """
        parts, names, whole = [], usage.names, usage.is_whole
        for name, field in sorted(self.fields.items()):
            if not (name in names or (whole and field.form != "reference")):
                continue
            held = field.number.__name__ if field.record is None else ""
            if field.record:
                inner, is_span = layout_of(field.record), field.form == "span"
                held = f"{inner.size * is_span} {inner.describe(Usage(names, whole and is_span))}"
            marks = sorted(mark.name for mark in field.marks)
            checks = field.choices, field.limits, field.domain, field.fence
            parts.append(f"{name}@{self.offsets[name]}:{field.form}{marks}{checks}({held})")
        return " ".join(parts)

    @cached_property
    def identity(self) -> str:
        """Equal only for layouts that any kernel may take for one another."""
        inner = (layout_of(field.record).identity for field in self.fields.values() if field.record)
        whole = self.describe(Usage(is_whole=True))
        return f"{self.cls.__name__} {list(self.fields)} {whole} {list(inner)}"


@cached_by_class
def layout_of(cls: type) -> Layout:
    """The layout of a record class, or of the plain numbers of a dataclass."""
    hints = hints_of(cls)
    if dataclasses.is_dataclass(cls):
        found = (field_of(f.name, hints[f.name], Mark.CONSTANT) for f in dataclasses.fields(cls))
        return Layout(cls, [field for field in found if field and not field.is_pointer])
    inherited = {
        name: field
        for base in cls.__bases__
        if issubclass(base, Record)
        for name, field in layout_of(base).fields.items()
    }
    fields = []
    for name, hint in hints.items():
        field = field_of(name, hint)
        if field is None:
            raise TypeError(
                f"{cls.__name__}.{name} is a {hint}, but a record holds only bool, int, "
                "float, Literal strings, Span, IntList and options"
            )
        if reason := misuse(field, inherited.get(name), getattr(cls, name, None)):
            raise TypeError(f"{cls.__name__}.{name}: {reason}")
        fields.append(field)
    return Layout(cls, fields)


def _slot(field: Field) -> str:
    return field.name if field.form == "number" else f"_{field.name}"


def _set_within_limits(view: Any, name: str, value: Any) -> None:
    field = view._layout.fields.get(name)
    if field and field.form == "number" and field.limits:
        value = field.limits.checked(value)
    ctypes.Structure.__setattr__(view, name, value)


def _accessor(field: Field, is_checked: bool) -> property:
    slot = _slot(field)

    def read(view: Any) -> Any:
        stored = getattr(view, slot)
        if field.form == "choice":
            return field.choices[stored]
        if field.record and field.form == "reference":
            return layout_of(field.record).view_at(stored)
        if field.record:
            layout = layout_of(field.record)
            return RecordSpan(
                layout.checked if is_checked else layout, stored.address, stored.length
            )
        items = array_type(field.number, stored.length).from_address(stored.address)
        return IntList(items) if field.form == "list" else items

    def choose(view: Any, choice: str) -> None:
        setattr(view, slot, field.choices.index(choice))

    return property(read, choose if field.form == "choice" else None)
