"""Annotated classes as memory layouts.

A record class only declares fields. `layout_of` turns it into a C struct that
Python reads through ctypes and compiled code reads through one pointer, so both
run the same rules on the same bytes. Sizes are never part of a type: a new map
or agent count needs no new compilation.
"""

from __future__ import annotations

import ctypes
import dataclasses
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache
from typing import (
    Annotated,
    Any,
    Literal,
    Protocol,
    TypeAlias,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)
from weakref import WeakValueDictionary

import numpy as np

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Mark(Enum):
    CONSTANT = auto()
    KEPT = auto()
    PER_STEP = auto()
    INFO = auto()
    SHARED = auto()
    SCRATCH = auto()


Constant: TypeAlias = Annotated[T, Mark.CONSTANT]  # set at start-up; rules only read it
Kept: TypeAlias = Annotated[T, Mark.KEPT]  # survives a reset, which zeroes the rest
PerStep: TypeAlias = Annotated[T, Mark.PER_STEP]  # zeroed before every step
Info: TypeAlias = Annotated[T, Mark.INFO]  # reported in the step's infos
Event: TypeAlias = Annotated[T, Mark.PER_STEP, Mark.INFO]
Shared: TypeAlias = Annotated[T, Mark.SHARED]  # one read-only span for all worlds
Scratch: TypeAlias = Annotated[T, Mark.SCRATCH]  # one span per thread, for working

# Storage widths. Whatever its width, a number is read as a Python int or float.
Byte: TypeAlias = Annotated[int, ctypes.c_uint8]
Small: TypeAlias = Annotated[int, ctypes.c_int16]
Wide: TypeAlias = Annotated[int, ctypes.c_int64]
Single: TypeAlias = Annotated[float, ctypes.c_float]

_DEFAULT_WIDTHS = {bool: ctypes.c_bool, int: ctypes.c_int32, float: ctypes.c_double}


class Span(Protocol[T_co]):
    """A fixed number of items in a row. Indices are never negative."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> T_co: ...
    def __setitem__(self, index: int, value: Any, /) -> None: ...
    def __iter__(self) -> Iterator[T_co]: ...


class IntList:
    """A list of ints with a fixed capacity. Its first slot holds its length."""

    def __init__(self, slots: Any) -> None:
        self._slots = slots

    def __len__(self) -> int:
        return int(self._slots[0])

    def __getitem__(self, index: int) -> int:
        return int(self._slots[self._slot(index)])

    def __setitem__(self, index: int, value: int) -> None:
        self._slots[self._slot(index)] = value

    def __iter__(self) -> Iterator[int]:
        return map(int, self._slots[1 : len(self) + 1])

    def append(self, value: int) -> None:
        self._slots[len(self) + 1] = value
        self._slots[0] += 1

    def clear(self) -> None:
        self._slots[0] = 0

    def _slot(self, index: int) -> int:
        if not 0 <= index < len(self):
            raise IndexError("index is out of bounds")
        return index + 1


class RecordSpan:
    """A span of records, as interpreted rules see it."""

    def __init__(self, layout: Layout, address: int, length: int) -> None:
        self._layout = layout
        self._addresses = range(address, address + length * layout.size, layout.size)

    def __len__(self) -> int:
        return len(self._addresses)

    def __getitem__(self, index: int) -> Any:
        if index < 0:
            raise IndexError("index is out of bounds")
        return self._layout.view_at(self._addresses[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._layout.view_at, self._addresses)


class Record:
    """Base of classes whose annotations describe state."""


class Extent(ctypes.Structure):
    """How a record stores a span."""

    _fields_ = (("address", ctypes.c_uint64), ("length", ctypes.c_int64))


@dataclasses.dataclass(frozen=True)
class Field:
    name: str
    form: Literal["number", "choice", "reference", "span", "list"]
    marks: frozenset[Mark] = frozenset()
    number: Any = None  # the ctypes type of a number, or of a span's items
    record: type | None = None  # what a reference points at, or a span holds
    choices: tuple[str, ...] = ()

    @property
    def is_pointer(self) -> bool:
        return self.form not in ("number", "choice")

    @property
    def is_constant(self) -> bool:
        return self.is_pointer or Mark.CONSTANT in self.marks

    @property
    def lifetime(self) -> int:
        """0 outlives episodes, 1 lasts an episode, 2 lasts a step."""
        if self.is_constant or Mark.KEPT in self.marks:
            return 0
        return 2 if Mark.PER_STEP in self.marks else 1

    @property
    def storage(self) -> Any:
        if self.is_pointer:
            return ctypes.c_uint64 if self.form == "reference" else Extent
        return self.number


class Layout:
    """Where each field of a record class lives."""

    def __init__(self, cls: type, fields: list[Field]) -> None:
        self.cls = cls
        self.name = f"{cls.__module__}.{cls.__qualname__}"
        self.fields = {field.name: field for field in fields}
        # Fields of one lifetime lie together, so that one fill clears them.
        stored = sorted(fields, key=lambda f: (f.lifetime, -ctypes.sizeof(f.storage)))
        members: dict[str, Any] = {f.name: _accessor(f) for f in fields if f.form != "number"}
        members["_fields_"] = [(_slot(f), f.storage) for f in stored]
        members |= {"__slots__": ("__weakref__",), "_layout": self}
        self.view: Any = type(cls.__name__, (ctypes.Structure,), members)
        self._views: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self.size = ctypes.sizeof(self.view)
        self.offsets = {f.name: getattr(self.view, _slot(f)).offset for f in fields}
        self.dtype = np.dtype(
            {
                "names": list(self.fields),
                "formats": [np.dtype(f.storage) for f in fields],
                "offsets": list(self.offsets.values()),
                "itemsize": self.size,
            }
        )

    def view_at(self, address: int) -> Any:
        """One object for each record, so that `is` means what it does in compiled code."""
        return self._views.get(address) or self._views.setdefault(
            address, self.view.from_address(address)
        )

    def start_of(self, lifetime: int) -> int:
        """The offset from which every field has this lifetime or a shorter one."""
        fields = self.fields.values()
        offsets = (self.offsets[f.name] for f in fields if f.lifetime >= lifetime)
        return min(offsets, default=self.size)

    def marked(self, mark: Mark) -> list[str]:
        return [name for name, field in self.fields.items() if mark in field.marks]

    def describe(self) -> str:
        """Everything that compiled code assumes about this layout."""
        parts = [self.name]
        for f in self.fields.values():
            inner = layout_of(f.record).describe() if f.record else f.number.__name__
            marks = sorted(mark.name for mark in f.marks)
            parts.append(f"{f.name}:{f.form}{marks}{f.choices}({inner})")
        return " ".join(parts)


def cached_by_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """`functools.cache`, typed so that mypy accepts any class as the key."""
    return cache(function)


@cached_by_class
def layout_of(cls: type) -> Layout:
    """The layout of a record class, or of the plain numbers of a dataclass."""
    hints = get_type_hints(cls, include_extras=True)
    if dataclasses.is_dataclass(cls):
        found = (_field(f.name, hints[f.name], Mark.CONSTANT) for f in dataclasses.fields(cls))
        return Layout(cls, [field for field in found if field and not field.is_pointer])
    fields = []
    for name, hint in hints.items():
        field = _field(name, hint)
        if field is None:
            raise TypeError(
                f"{cls.__name__}.{name} is a {hint}, but a record holds only bool, int, "
                "float, Literal strings, Span, IntList and options"
            )
        fields.append(field)
    return Layout(cls, fields)


def split_hint(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A type and whatever `Annotated` attached to it."""
    if get_origin(hint) is Annotated:
        return get_args(hint)[0], get_args(hint)[1:]
    return hint, ()


def _field(name: str, hint: Any, *more: Mark) -> Field | None:
    base, notes = split_hint(hint)
    marks = frozenset(note for note in notes + more if isinstance(note, Mark))
    if base in _DEFAULT_WIDTHS:
        widths = (note for note in notes if isinstance(note, type))
        return Field(name, "number", marks, next(widths, _DEFAULT_WIDTHS[base]))
    if get_origin(base) is Literal:
        return Field(name, "choice", marks, ctypes.c_uint8, choices=get_args(base))
    if base is IntList:
        return Field(name, "list", marks, ctypes.c_int32)
    if get_origin(base) is Span:
        (item,) = get_args(base)
        if isinstance(item, type) and issubclass(item, Record):
            return Field(name, "span", marks, record=item)
        inner = _field(name, item)
        if inner and inner.form == "number":
            return Field(name, "span", marks, inner.number)
    if isinstance(base, type) and dataclasses.is_dataclass(base):
        return Field(name, "reference", marks, record=base)
    return None


def _slot(field: Field) -> str:
    return field.name if field.form == "number" else f"_{field.name}"


def _accessor(field: Field) -> property:
    slot = _slot(field)

    def read(view: Any) -> Any:
        stored = getattr(view, slot)
        if field.form == "choice":
            return field.choices[stored]
        if field.record and field.form == "reference":
            return layout_of(field.record).view_at(stored)
        if field.record:
            return RecordSpan(layout_of(field.record), stored.address, stored.length)
        items = (field.number * stored.length).from_address(stored.address)
        return IntList(items) if field.form == "list" else items

    def choose(view: Any, choice: str) -> None:
        setattr(view, slot, field.choices.index(choice))

    return property(read, choose if field.form == "choice" else None)
