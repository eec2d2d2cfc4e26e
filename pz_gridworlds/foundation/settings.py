"""Frozen dataclasses that check their own fields against their annotations."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, TypeVar, get_args, get_origin

from . import checks
from .hints import cached_by_class, hints_of, split_hint

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Range:
    """The `low` and `high` bounds of a numeric setting, which are included."""

    low: float
    high: float


class Scope(Enum):
    FIXED = auto()
    PER_AGENT = auto()
    SHAPING = auto()


Fixed: TypeAlias = Annotated[T, Scope.FIXED]  # shapes depend on it: `set_options` refuses it
PerAgent: TypeAlias = Annotated[T, Scope.PER_AGENT]  # a role may have its own value
Shaping: TypeAlias = Annotated[T, Scope.SHAPING]  # it changes no unshaped return, and so no task
Probability: TypeAlias = Annotated[float, Range(0, 1)]

Schedule: TypeAlias = Mapping[str, Sequence[float]]  # by name: from, to, over how many steps

_NONE = "none"
_ANY_INT = Range(-checks.MAX_STEPS, checks.MAX_STEPS)
_ANY_FLOAT = Range(-1e9, 1e9)


def setting(default: T, description: str) -> T:
    """Returns a field of a recipe or of a game's options, with its `default` and `description`."""
    value: T = dataclasses.field(default=default, metadata={"description": description})
    return value


class Storable:
    """A value that files and the command line may name, and build from keywords.

    Its members start with an underscore, so that they clash with no game's options.
    """

    _is_named: ClassVar[bool] = True  # otherwise it is stored as its keywords alone

    def _keywords(self) -> dict[str, object]:
        """The arguments that build it again."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Settings(Storable):
    """Numbers, flags and choices are checked here; subclasses check the rest."""

    def __post_init__(self) -> None:
        for name, (hint, notes) in _hints(type(self)).items():
            self._set(name, _checked(name, getattr(self, name), hint, notes))

    def _keywords(self) -> dict[str, object]:
        """Fields that have their default value are left out."""
        fields = dataclasses.fields(self)
        return {f.name: value for f in fields if (value := getattr(self, f.name)) != f.default}

    def _values(self) -> dict[str, Any]:
        """All of them, by name."""
        return {name: getattr(self, name) for name in self.names()}

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    @classmethod
    def _takes_text(cls, name: str, text: str) -> bool:
        """Whether this setting would have the text as it stands, however much like a number."""
        hint = _hints(cls).get(name, (None,))[0]
        if str in (hint, *get_args(hint)):
            return text.lower() != _NONE and not text.startswith(("'", '"', "[", "{"))
        return text in _choices(hint)

    @classmethod
    def _as_typed(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The word none as None where a setting allows that. A whole number may be 1e3."""
        values = dict(given)
        for name, (hint, _) in _hints(cls).items():
            value = values.get(name, "unset")
            if isinstance(value, float) and value.is_integer() and hint in (int, int | None):
                values[name] = int(value)
            elif isinstance(value, Mapping) and _is_table(hint):
                values[name] = {k: None if each == _NONE else each for k, each in value.items()}
            elif value is None or (isinstance(value, str) and value.lower() == _NONE):
                if hint is Any or type(None) in get_args(hint):
                    values[name] = None
                elif value is None and hint is str:
                    values[name] = _NONE
        return values

    @classmethod
    def _movable(cls) -> list[str]:
        """The numbers that may change while they are in use."""
        numbers = (k for k, (hint, _) in _hints(cls).items() if hint in (int, float, int | None))
        fixed = cls.names(Scope.FIXED)
        return [name for name in numbers if name not in fixed]

    @classmethod
    def _scheduled(cls, schedule: Schedule | None, steps: float = math.inf) -> dict[str, Any]:
        """The values of its own settings after so many steps of a schedule, or at its end."""
        values = {}
        for name in (name for name in schedule or () if name in cls._movable()):
            first, last, length = (schedule or {})[name]
            share = min(steps / length, 1)
            value = (1 - share) * first + share * last
            values[name] = value if _hints(cls)[name][0] is float else round(value)
        return values

    def _idle(self) -> dict[str, str]:
        """The settings that have no effect as the others stand, each with the reason."""
        return {}

    @classmethod
    def names(cls, scope: Scope | None = None) -> list[str]:
        return [name for name, (_, notes) in _hints(cls).items() if not scope or scope in notes]


@cached_by_class
def _hints(cls: type) -> dict[str, tuple[Any, tuple[Any, ...]]]:
    hints = hints_of(cls)
    return {field.name: split_hint(hints[field.name]) for field in dataclasses.fields(cls)}


def _checked(name: str, value: Any, hint: Any, notes: tuple[Any, ...]) -> Any:
    if hint == int | None:
        return None if value is None else _checked(name, value, int, notes)
    if hint is bool:
        return checks.truth(name, value)
    if hint in (int, float):
        ranges = (note for note in notes if isinstance(note, Range))
        bounds = next(ranges, _ANY_INT if hint is int else _ANY_FLOAT)
        check = checks.whole_number if hint is int else checks.real_number
        return check(name, value, bounds.low, bounds.high)
    if get_origin(hint) is Literal:
        return _chosen(name, value, get_args(hint))
    return value


def _chosen(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    """A choice such as "2024" or "none" arrives from a file as a number or as None."""
    by_text = {str(choice): choice for choice in choices}
    if not isinstance(value, str):
        value = next((text for text in by_text if text.lower() == str(value).lower()), value)
    return by_text[checks.one_of(name, value, by_text)]


def _is_table(hint: Any) -> bool:
    return any(get_origin(each) is Mapping for each in (hint, *get_args(hint)))


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) is Literal else ()
