"""Mistakes that show only when a user's kernel runs: the error for each, and whose line it was."""

from __future__ import annotations

import linecache
import math
import re
import traceback
import zlib
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .diagnosis import at_line, is_library, is_users

E = TypeVar("E", bound=BaseException)

MOST_TURNS = 10**8  # of one loop, with those of all the loops inside it
UNBLAMED = 1  # Numba's code for an error. Any higher one is the site of a user's line

OUT_OF_RANGE = (
    "An index is out of range. It must lie from 0 to the length - 1, and NOBODY and UNDECIDED are "
    "-1. A span that is indexed by cell needs as many items as w.ground, which has a margin."
)
LIST_IS_FULL = "An IntList is full. Clear it, or give it more room in the game's setup."
# Python's and Numba's words, and ours for them.
_ADVICE = {
    r"(division|modulo) by zero|float modulo": "This divides by zero. Test the divisor first.",
    r"^expected \S+, got None$": "This is None. Test for that first, or return a value every time.",
}


class ActionError(ValueError):
    """A caller's action is wrong. Unlike any other error in a stage, it leaves the worlds whole."""


class BoardError(IndexError, ValueError):
    """An agent would stand where nobody can: off the map, on a wall, or on another agent."""


class Limits(NamedTuple):
    """The numbers that a field or a span's item can hold."""

    name: str
    low: float
    high: float
    is_whole: bool

    def checked(self, value: float) -> float:
        """As it is to be stored. `guards.check_value` is the compiled form."""
        if self.is_whole and value % 1 != 0:
            raise self.fraction_error()
        if not self.low <= value <= self.high:
            raise self.range_error()
        return int(value) if self.is_whole else value

    def fraction_error(self) -> Exception:
        return TypeError(
            f"{self.name} holds whole numbers, and this is none. "
            "Use //, int() or round(), or declare it as a float."
        )

    def range_error(self) -> Exception:
        if not self.is_whole:
            kind = "a number" if math.isinf(self.high) else f"finite, and within ±{self.high:.2g}"
            return ValueError(f"{self.name} must be {kind}. Limit the numbers that it comes from.")
        return OverflowError(
            f"{self.name} holds only {self.low:,} to {self.high:,}. "
            "Keep it in that range, or declare it with a wider type."
        )


def limits_of(name: str, number: DTypeLike, bound: float | None = None) -> Limits | None:
    """None for a float that has no `bound` on its size."""
    dtype: np.dtype[Any] = np.dtype(number)
    if dtype.kind in "iu":
        return Limits(name, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max), True)
    return Limits(name, -bound, bound, False) if bound else None


class Source(NamedTuple):
    """A user's function. Compiled code knows each of its lines by a number, the line's site.

    A site depends on the digest and on the place within the function. So cached code
    stays right when the function moves, within its file or to another.
    """

    code: CodeType
    digest: str

    def site(self, line: int) -> int:
        return site_of(self.digest, line - self.code.co_firstlineno)


def site_of(digest: str, lines_down: int) -> int:
    return max(zlib.crc32(f"{digest} {lines_down}".encode()) >> 1, UNBLAMED + 1)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions inside it."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from codes_in(inner)


def lines_of(code: CodeType) -> list[int]:
    """In the order of the instructions, with those of the functions inside it."""
    return [line for each in codes_in(code) for _, _, line in each.co_lines() if line]


def blamed_on_site(error: E, site: int, sources: Iterable[Source]) -> E:
    """For an error of compiled code: the line of this site, if one of these functions has it."""
    for source in sources:
        for line in (source.code.co_firstlineno, *lines_of(source.code)):
            if source.site(line) == site:
                return _blamed(error, source.code, line)
    return error


def blamed_on_traceback(error: E) -> E:
    """For an error of interpreted code: the last line of a user's that ran, if any did."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if is_users(frame.f_code) and not is_library(frame.f_globals.get("__name__")):
            return _blamed(error, frame.f_code, line)
    return error


def _blamed(error: E, code: CodeType, line: int) -> E:
    if hasattr(error, "blamed_line") or isinstance(error, ActionError):
        return error
    error.blamed_line = line  # type: ignore[attr-defined]
    while linecache.getline(code.co_filename, line).lstrip().startswith("@"):
        line += 1  # from a function's decorators to its name
    if error.args not in ((), (str(error),)):
        error.add_note(at_line(code.co_filename, line, "").rstrip())  # its text is not ours to set
    else:
        ours = (text for words, text in _ADVICE.items() if re.search(words, str(error)))
        advice = next(ours, str(error))
        error.args = (at_line(code.co_filename, line, advice).rstrip(),)
    return error
