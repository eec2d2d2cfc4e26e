"""Checks on users' values, and the limits that they enforce.

Compiled code trusts what it is given, so everything passes through here first.
"""

from __future__ import annotations

import difflib
import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

MAX_AGENTS = 240
MAX_MAP_SIDE = 512
MAX_COORDINATE = 10_000.0
MAX_VIEW_REACH = 256
MAX_IMAGE_SIDE = 4096
MAX_STEPS = 2**31 - 2
MAX_THREADS = 256
MAX_BATCH_BYTES = 8 * 2**30
MAX_FILE_BYTES = 256 * 2**20

_WITH_WHOLE_PATHS = reprlib.Repr()
_WITH_WHOLE_PATHS.maxstring = _WITH_WHOLE_PATHS.maxother = 2 * 4096  # any path, even escaped


def shown(value: object) -> str:
    """A user's value for a message, with control characters escaped.

    Long lists and large arrays are cut short, but nothing that could be a path or a name.
    """
    value = str(value) if isinstance(value, str) else value
    text = _WITH_WHOLE_PATHS.repr(value)
    return text if text.isprintable() else reprlib.repr(value)


def printable(text: str) -> str:
    """A user's text, unable to command a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def whole_number(name: str, value: Any, low: float, high: float) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {shown(value)}")
    _check_range(name, value, low, high)
    return int(value)


def real_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, not {shown(value)}")
    _check_range(name, value, low, high)
    return float(value)


def truth(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def one_of(name: str, value: Any, known: Iterable[str]) -> str:
    known = list(known)
    if not isinstance(value, str) or value not in known:
        raise ValueError(unknown(name, value, known))
    return str(value)


def unknown(what: str, value: Any, known: Iterable[str]) -> str:
    """The message for a name that is not among those known."""
    known = list(known)
    close = difflib.get_close_matches(value[:100], known, 1) if isinstance(value, str) else []
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {what} {shown(value)}.{hint} Choose from: {', '.join(known) or '(none)'}."


def mapping(name: str, value: Any, keys: Iterable[str] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, not {shown(value)}")
    if keys is not None:
        keys = list(keys)
        for key in value:
            one_of(f"key of {name}:", key, keys)
    return value


def sequence(name: str, value: Any, length: int | None = None) -> Sequence[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a list, not {shown(value)}")
    if length is not None and len(value) != length:
        raise ValueError(f"{name} must have {length} entries, not {len(value)}")
    return value


def _check_range(name: str, value: Any, low: float, high: float) -> None:
    if not low <= value <= high:  # also catches NaN
        allowed = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {allowed}, not {shown(value)}")
