"""Copies of kernels in which nothing that they read can change, each with a digest.

Numba reads a global when it first compiles a function, and keeps that code however
the global changes. So only frozen copies are compiled. A copy holds its constants
and frozen helpers itself, and its digest covers exactly those.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from enum import Enum
from functools import cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.extending import is_jitted

from .diagnosis import is_library, is_users
from .kernels import PRIMITIVES, WHOLE_RECORD, is_kernel, is_primitive
from .mistakes import Source, codes_in, lines_of
from .quick_builtins import QUICK_BUILTINS
from .records import Layout, Usage
from .translation import jitted, teach_numba


class Frozen(NamedTuple):
    value: Any
    digest: str
    usage: Usage = Usage()


_copies: dict[tuple[Any, ...], Any] = {}  # so that loops share their helpers' translations


class Freezer:
    """Freezes what kernels reach, as it stands now.

    Functions marked `njit` are compiled by Numba itself, with checks if `may_check`.
    """

    def __init__(self, may_check: bool = True) -> None:
        self._may_check = may_check
        self._done: dict[FunctionType, Frozen] = {}

    def copy(self, function: FunctionType, is_rule: bool = True) -> Frozen:
        """A new function, which Numba has not been told of. Only a rule will be compiled."""
        code, names = function.__code__, names_in(function.__code__)
        scope = self._scope(function.__globals__, names)
        cells = self._freeze(tuple(c.cell_contents for c in function.__closure__ or ()), names)
        defaults = self._freeze((function.__defaults__, *(function.__kwdefaults__ or {}).items()))
        own = Frozen(code, _code_digest(code), Usage(names | _strings_in(code)))

        usual = {"__name__": function.__module__, "__builtins__": __builtins__}
        closure = tuple(map(CellType, cells.value))
        copy = FunctionType(
            code,
            QUICK_BUILTINS | scope.value | usual,
            function.__name__,
            defaults.value[0],
            closure,
        )
        copy.__kwdefaults__ = dict(defaults.value[1:])
        label = _outline(code) if is_users(code) else ""
        _, digest, usage = _made_of(copy, label, [own, scope, cells, defaults])
        copy.__qualname__ = f"{function.__qualname__}_{digest}"  # names reach the linker
        if is_users(code) and is_rule:
            copy.source = source = Source(code, digest)  # type: ignore[attr-defined]
            usage = usage._replace(sources=(source, *usage.sources))
        return Frozen(copy, digest, usage)

    def _function(self, function: FunctionType) -> Frozen:
        if function not in self._done:
            self._done[function] = Frozen(function, function.__qualname__)  # if it calls itself
            copy, digest, usage = self.copy(function, is_kernel(function))
            key = function.__code__, function.__code__.co_filename, digest
            if is_kernel(function) and _copies.setdefault(key, copy) is copy:
                teach_numba(copy, usage)
            self._done[function] = Frozen(
                _copies[key] if is_kernel(function) else function, digest, usage
            )
        return self._done[function]

    def _primitive(self, function: FunctionType) -> Frozen:
        """Its code is its emitter's, which may have been made for certain values."""
        if function not in self._done:
            source = source_digest(PRIMITIVES[function].__code__.co_filename)
            own = Frozen(function, source, Usage(is_whole=function in WHOLE_RECORD))
            values = [cell.cell_contents for cell in function.__closure__ or ()]
            made_for = self._freeze(tuple(value for value in values if not callable(value)))
            self._done[function] = _made_of(function, function.__name__, [own, made_for])
        return self._done[function]

    def _scope(self, scope: dict[str, Any], names: Iterable[str]) -> Frozen:
        found = {
            name: self._freeze(scope[name], set(names) - {name})
            for name in sorted(names)
            if name in scope
        }
        values = {name: each.value for name, each in found.items()}
        return _made_of(values, " ".join(found), list(found.values()))

    def _freeze(self, value: Any, names: Iterable[str] = ()) -> Frozen:
        """`names` are those that the kernel may look up in a module: `settings.SPEED`."""
        if type(value) in (int, float):  # most are, so they come first
            return Frozen(value, repr(value))
        if is_jitted(value):
            copy, digest, usage = self.copy(value.py_func)
            digest = digest_of(digest, repr((value.targetoptions, self._may_check)))
            if (value, digest) not in _copies:
                _copies[value, digest] = jitted(copy, value.targetoptions, self._may_check)
            return Frozen(_copies[value, digest], digest, usage)
        if is_primitive(value):
            return self._primitive(value)
        if isinstance(value, FunctionType) and not is_library(value.__module__):
            return self._function(value)
        if isinstance(value, ModuleType) and not is_library(value.__name__):
            scope = self._scope(vars(value), names)
            vars(module := ModuleType(value.__name__)).update(scope.value)
            return scope._replace(value=module)
        if isinstance(value, tuple):
            items = [self._freeze(item, names) for item in value]
            copy = getattr(value, "_make", tuple)(item.value for item in items)
            return _made_of(copy, repr(getattr(value, "_fields", "")), items)
        if isinstance(value, str):
            return Frozen(value, repr(value), Usage(frozenset([value])))
        return Frozen(value.copy() if isinstance(value, np.ndarray) else value, _describe(value))


def holds_users_code(function: Any) -> bool:
    """Whether this kernel, or any that it reaches, comes from outside the package."""
    return bool(Freezer().copy(getattr(function, "py_func", function)).usage.sources)


def _outline(code: CodeType) -> str:
    """What the checks' errors depend on: a function's name, and how it is split into lines."""
    return f"{code.co_name} {[line - code.co_firstlineno for line in lines_of(code)]}"


def _made_of(value: Any, label: str, parts: list[Frozen]) -> Frozen:
    digest = digest_of(label, *(part.digest for part in parts))
    return Frozen(value, digest, Usage.of_all(part.usage for part in parts))


def digest_of(*facts: str) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@cache
def names_in(code: CodeType) -> frozenset[str]:
    return frozenset(name for each in codes_in(code) for name in each.co_names)


@cache
def source_digest(path: str | Path) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@cache
def _strings_in(code: CodeType) -> frozenset[str]:
    """`getattr` could make a field's name of any."""
    constants = [value for each in codes_in(code) for value in each.co_consts]
    for value in constants:  # it grows
        constants += value if isinstance(value, tuple) else ()
    return frozenset(value for value in constants if isinstance(value, str))


@cache
def _code_digest(code: CodeType) -> str:
    parts = (code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames)
    return digest_of(repr(parts), *map(_describe, code.co_consts))


def _describe(value: Any) -> str:
    if isinstance(value, CodeType):
        return _code_digest(value)
    if isinstance(value, Layout):
        return value.identity
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, type) and issubclass(value, Enum):
        return repr(value.__members__)
    if isinstance(value, frozenset):
        return repr(sorted(map(repr, value)))
    if isinstance(value, int | float | complex | str | bytes | tuple | Enum | np.dtype | None):
        return repr(value)
    name = getattr(value, "__name__", type(value).__name__)
    if isinstance(value, type) and issubclass(value, tuple):  # its module is nothing to the code
        return f"{name} {getattr(value, '_fields', '')}"
    return f"{getattr(value, '__module__', '')}.{name}"
