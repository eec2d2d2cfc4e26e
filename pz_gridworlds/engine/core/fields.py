"""The annotations that a record's fields may have, and what each means."""

from __future__ import annotations

import ctypes
import dataclasses
from enum import Enum, IntEnum, auto
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args, get_origin

from ...foundation.hints import split_hint
from .mistakes import Limits, limits_of
from .spans import IntList, Span

T = TypeVar("T")


class Mark(Enum):
    CONSTANT = auto()
    KEPT = auto()
    PER_STEP = auto()
    INFO = auto()
    SHARED = auto()
    SCRATCH = auto()


class Domain(IntEnum):
    """What a field's numbers stand for, if stages that have no checks use them as indexes.

    Rules may pass through a wrong value, as in `facing += 1; facing %= 4`. So a user's store is
    only noted, and the value is checked once the rules have run: see `suspect`.
    """

    ACTION, CELL, DIRECTION, KIND, LOAD = range(5)


class Fence(NamedTuple):
    """A user's line may not write over the items of a span that have this value."""

    value: int
    advice: str


class Bound(NamedTuple):
    """Checked rules may store no greater float here, and no nan."""

    size: float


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
Finite: TypeAlias = Annotated[float, Bound(3.4e38)]  # it is reported as a float32

SCRATCH_GAP = 64  # items between two threads' spans, so that they share no cache line

_DEFAULT_WIDTHS = {bool: ctypes.c_bool, int: ctypes.c_int32, float: ctypes.c_double}


class Record:
    """Base of classes whose annotations describe state.

    Scenes hold the fields that a class adds, unless it is declared with `managed=True`:
    then the game's own code saves them, or works them out again.
    """

    def __init_subclass__(cls, managed: bool = False) -> None:
        cls._is_managed = managed  # type: ignore[attr-defined]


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
    limits: Limits | None = None  # of a number, or of a span's items
    domain: Domain | None = None
    fence: Fence | None = None

    @property
    def is_pointer(self) -> bool:
        return self.form not in ("number", "choice")

    @property
    def is_constant(self) -> bool:
        return self.is_pointer or Mark.CONSTANT in self.marks

    @property
    def is_shared(self) -> bool:
        return Mark.SHARED in self.marks

    @property
    def lifetime(self) -> int:
        """0 outlives episodes, 1 lasts an episode, 2 lasts a step."""
        if self.is_constant or Mark.KEPT in self.marks:
            return 0
        return 2 if Mark.PER_STEP in self.marks else 1

    @property
    def items_lifetime(self) -> int:
        """The same for what a span or list holds."""
        if self.form not in ("span", "list") or self.marks - {Mark.PER_STEP}:
            return 0
        return 2 if self.marks else 1

    @property
    def storage(self) -> Any:
        if self.is_pointer:
            return ctypes.c_uint64 if self.form == "reference" else Extent
        return self.number


def field_of(name: str, hint: Any, *more: Mark) -> Field | None:
    base, notes = split_hint(hint)
    marks = frozenset(note for note in notes + more if isinstance(note, Mark))
    domain, fence = _first(notes, Domain), _first(notes, Fence)
    if base in _DEFAULT_WIDTHS:
        number = _first(notes, type) or _DEFAULT_WIDTHS[base]
        bound = _first(notes, Bound)
        limits = limits_of(name, number, bound.size if bound else None)
        return Field(name, "number", marks, number, limits=limits, domain=domain)
    if get_origin(base) is Literal:
        return Field(name, "choice", marks, ctypes.c_uint8, choices=get_args(base))
    if base is IntList:
        return Field(name, "list", marks, ctypes.c_int32, limits=limits_of(name, ctypes.c_int32))
    if get_origin(base) is Span:
        (item,) = get_args(base)
        if isinstance(item, type) and issubclass(item, Record):
            return Field(name, "span", marks, record=item)
        inner = field_of(name, item)
        if inner and inner.form == "number" and not inner.marks:
            return dataclasses.replace(inner, form="span", marks=marks, domain=domain, fence=fence)
    if isinstance(base, type) and dataclasses.is_dataclass(base):
        return Field(name, "reference", marks, record=base)
    return None


def _first(notes: tuple[Any, ...], kind: type[T]) -> T | None:
    return next((note for note in notes if isinstance(note, kind)), None)


def misuse(field: Field, inherited: Field | None, default: object) -> str | None:
    """Why a record's field would not do what its declaration suggests, if it would not."""
    pooled = field.marks & {Mark.SHARED, Mark.SCRATCH}
    if Mark.INFO in field.marks and field.form != "number":
        return "an Info or Event is one bool, int or float. Give each number a field of its own"
    if pooled and (len(field.marks) > 1 or field.record or not field.is_pointer):
        return "Shared and Scratch apply to a Span of numbers, and take no other mark"
    if Mark.SHARED in pooled and field.form == "list":
        return "a Shared field never changes, so make it a Span"
    if field.record and Mark.PER_STEP in field.marks:
        return "mark the inner record's own fields as PerStep"
    if not all(isinstance(choice, str) for choice in field.choices):
        return "a Literal lists strings. For numbers, use int"
    if isinstance(default, int | float | str) and default not in (0, *field.choices[:1]):
        return f"every field starts as zero, not {default!r}. Set it in reset"
    if inherited and _meaning(inherited) != _meaning(field):
        return "its base class has a different field of that name. Choose another"
    return None


def _meaning(field: Field) -> tuple[Any, ...]:
    is_float = field.number in (ctypes.c_float, ctypes.c_double)
    return field.form, is_float, field.lifetime, field.items_lifetime
