"""`@kernel`: a plain function that compiled loops can call."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
# Functions with machine code of their own, and the emitter of each.
PRIMITIVES: dict[Callable[..., Any], Callable[..., Any]] = {}
WHOLE_RECORD: set[Callable[..., Any]] = set()  # those that use every field, and name none
_MARK = "is_kernel"


def kernel(function: F) -> F:
    """Mark a `function` as part of the rules. Returns it, still an ordinary Python function."""
    setattr(function, _MARK, True)
    return function


def is_kernel(value: object) -> bool:
    return getattr(value, _MARK, False) is True


def is_primitive(value: object) -> bool:
    return isinstance(value, FunctionType) and value in PRIMITIVES
