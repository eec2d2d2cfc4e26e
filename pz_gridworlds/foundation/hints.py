"""Reading the annotations of classes."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ParamSpec, TypeVar, cast, get_args, get_origin, get_type_hints

P = ParamSpec("P")
T = TypeVar("T")


def cached_by_class(function: Callable[P, T]) -> Callable[P, T]:
    """`functools.cache`, typed so that mypy accepts any class as the key."""
    return cast("Callable[P, T]", cache(function))


def split_hint(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A type and whatever `Annotated` attached to it."""
    if get_origin(hint) is Annotated:
        return get_args(hint)[0], get_args(hint)[1:]
    return hint, ()


def hints_of(cls: type) -> dict[str, Any]:
    """A class's annotations. Those that were text stay resolved, so that the class can be
    pickled for a process that lacks its module.
    """
    hints = get_type_hints(cls, include_extras=True)
    for base in reversed(cls.__mro__):
        own = inspect.get_annotations(base)
        if any(isinstance(hint, str) for hint in own.values()):
            resolved = get_type_hints(base, include_extras=True)
            base.__annotations__ = {name: resolved[name] for name in own}
    return hints
