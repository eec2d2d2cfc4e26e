"""Mistakes in a game's rules, told in its author's terms: which line, and what to do."""

from __future__ import annotations

import dis
import linecache
import os
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.core import ir

_ENGINE = Path(__file__).parent.parent
_FOUNDATION = _ENGINE.with_name("foundation")
_PACKAGE = f"{_ENGINE.parent}{os.sep}"
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", "llvmlite"}
_ALLOCATING = re.compile(r"BUILD_(LIST|MAP|CONST_KEY_MAP|SET|STRING)|FORMAT_")
_NO_MEMORY = (
    "Rules cannot make lists, arrays or strings. Use a tuple or a constant array, "
    "or give the world a Scratch[Span[int]] or an IntList."
)
_RANDOM = (
    "Rules draw from their world, so that a seed replays them. "
    "Use random(w), below(w, count) or chance(w, p)."
)
# Numba's words, and ours for them.
_ADVICE = {
    r"Untyped global name '(\w+)'.*<class 'function'>": (
        r"Mark \1 with @kernel. A kernel cannot call itself."
    ),
    r"Untyped global name '(\w+)'": r"Rules cannot read \1. Make it a number, a tuple or an array.",
    r"\bNRT\b|returning of array|>>> (zeros|ones|full|empty|array|arange)\(": _NO_MEMORY,
    r"No implementation of function Function\(<[^\n]*\n\s*>>> (\w+?)(?:_[0-9a-f]{16})?(\(.*\))": (
        r"\1 cannot take \2."
    ),
}


class RulesError(TypeError):
    """A game's rules cannot be compiled."""


class RaceError(AssertionError):
    """A kernel would not work on a GPU as it does thread by thread."""


def is_engine_code(filename: str) -> bool:
    return any(map(Path(filename).is_relative_to, (_ENGINE, _FOUNDATION)))


def is_users(code: CodeType) -> bool:
    """Whether it comes from outside this package."""
    return not code.co_filename.startswith(_PACKAGE)


def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def at_line(filename: str, line: int, advice: str) -> str:
    source = linecache.getline(filename, line).strip()
    return f'File "{filename}", line {line}\n    {source}\n{advice}'


def refuse_outside_randomness(function: FunctionType) -> None:
    """Numba would compile it, and no seed would then replay an episode."""
    for line, value in _globals_read(function):
        owner = getattr(value, "__self__", value)
        module = owner.__name__ if isinstance(owner, ModuleType) else type(owner).__module__
        if module in ("random", "_random", "secrets") or module.startswith("numpy.random"):
            raise RulesError(at_line(function.__code__.co_filename, line, _RANDOM))


def explained(function: FunctionType, error: Exception) -> RulesError:
    code = function.__code__
    for instruction in dis.get_instructions(code):
        if _ALLOCATING.match(instruction.opname):
            return RulesError(at_line(code.co_filename, _line_of(instruction), _NO_MEMORY))
    line = _failing_line(code.co_filename, error) or code.co_firstlineno
    return RulesError(at_line(code.co_filename, line, _advice(error)))


def _advice(error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    text = re.sub(r"\b([A-Z]\w*)_[0-9a-f]{8}\b", r"\1", text)  # a record's digest
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, text):
            return found.expand(advice)[:300]
    lines = (line for line in text.splitlines() if line and not line.startswith("Failed in"))
    return next(lines, repr(error))[:300]


def _failing_line(filename: str, error: Exception) -> int | None:
    """Numba's errors have a place. For others, the compiler's innermost object knows it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for holder in (error, *(frame.f_locals.get("self") for frame in reversed(frames))):
        place = getattr(holder, "loc", None)
        if isinstance(place, ir.Loc) and place.filename == filename:
            return int(place.line)
    return None


def _globals_read(function: FunctionType) -> Iterator[tuple[int, Any]]:
    """With their lines. `np.random.rand` gives NumPy, its module, and then the function."""
    value = None
    for instruction in dis.get_instructions(function):
        if instruction.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, instruction.argval, None)
        else:
            value = None
        yield _line_of(instruction), value


def _line_of(instruction: dis.Instruction) -> int:
    return (instruction.positions and instruction.positions.lineno) or 0
