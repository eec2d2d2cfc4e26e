"""A digest of a user's code and of all that it reads, from whichever module or file that came.

It is the same in any process. A library's functions and classes count by their names alone.
"""

from __future__ import annotations

import contextlib
import dataclasses
import dis
import hashlib
import inspect
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

_PACKAGE = Path(__file__).resolve().parent.parent
_PLAIN = type(None), bool, int, float, complex, str, bytes, range
# Where decorators, properties and partial functions keep the function inside them.
_INNER = "__wrapped__", "__func__", "fget", "py_func", "func", "args", "keywords"


@cache
def is_library(file: str) -> bool:
    path = Path(file).resolve()
    folders = _PACKAGE, Path(sysconfig.get_path("stdlib")).resolve()
    is_installed = {"site-packages", "dist-packages"} & {*path.parts}
    return bool(is_installed) or any(map(path.is_relative_to, folders)) or "<frozen" in file


def fingerprint(*values: Any) -> str:
    """The packages that define these values count as the user's, even if they are installed."""
    packages = {(getattr(value, "__module__", "") or "").partition(".")[0] for value in values}
    packages -= {_PACKAGE.name, "", *sys.stdlib_module_names}
    words = _Reader(packages).words_of(values)
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:16]


class _Reader:
    def __init__(self, packages: set[str]) -> None:
        self._packages = packages
        self._seen: dict[int, tuple[int, Any]] = {}  # it holds them, so that no two get one id

    def words_of(self, value: Any) -> Iterator[str]:
        if type(value) in _PLAIN:
            yield repr(value)
        elif id(value) in self._seen:
            yield f"#{self._seen[id(value)][0]}"
        else:
            if not isinstance(value, tuple):  # whether equal ones are one object is chance
                self._seen[id(value)] = len(self._seen), value
            yield "("
            for part in self._parts(value):
                yield from self.words_of(part)
            yield ")"

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, Enum):
            return [value.name, value.value]
        if isinstance(value, type):
            return self._of_class(value) if self._is_own(value) else [value.__name__]
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if isinstance(value, ModuleType):
            return []  # the function that names it gives the attributes that it reads
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, str | int | float):  # of a subclass
            return [str(value)]
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(map(fingerprint, value))
        if hasattr(value, "tolist") and not getattr(value, "requires_grad", False):
            return [repr(value.tolist())]
        if dataclasses.is_dataclass(value):
            return [type(value), *stated_fields(value).items()]
        is_ours = type(value).__module__.startswith(f"{_PACKAGE.name}.")
        if is_ours or self._is_own(type(value)) or isinstance(value, SimpleNamespace | Namespace):
            return [type(value), getattr(value, "__dict__", None)]
        return [getattr(value, name) for name in _INNER if hasattr(value, name)]

    def _of_class(self, cls: type) -> list[Any]:
        """Without what Python has generated for it, which differs between versions."""
        written = [
            (name, value)
            for name, value in vars(cls).items()
            if not name[0] == name[-1] == "_"
            or (inspect.isfunction(value) and _source(value.__code__))
        ]
        return [_source(cls), *cls.__bases__, *written]

    def _of_function(self, function: FunctionType) -> list[Any]:
        code, cells = function.__code__, _closure_of(function)
        package = function.__globals__.get("__name__", "").partition(".")[0]
        if is_library(code.co_filename) and package not in self._packages:
            return [code.co_name, *filter(callable, cells)]
        codes = list(_with_nested(code))
        names = sorted({name for each in codes for name in each.co_names if name[:2] != "__"})
        read = [function.__globals__[name] for name in names if name in function.__globals__]
        modules = [m for m in (*read, *cells) if isinstance(m, ModuleType)]
        modules += _imported_by(codes, function.__globals__.get("__package__"))
        for module in modules:  # it grows
            own = [vars(module)[n] for n in names if n in vars(module) and self._is_own(module)]
            modules += [m for m in own if isinstance(m, ModuleType) and m not in modules]
            read += own
        text = _source(code) or [(c.co_code, *filter(_is_plain, c.co_consts)) for c in codes]
        return [text, function.__defaults__, function.__kwdefaults__, cells, read]

    def _is_own(self, value: Any) -> bool:
        name = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        if name.partition(".")[0] in self._packages:
            return True
        if name.partition(".")[0] in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(name), "__file__", None)
        return not (file and is_library(file))


def stated_fields(instance: Any) -> dict[str, Any]:
    """Those of a dataclass that are not the default of a library's, which may gain fields."""
    is_ours = type(instance).__module__.startswith(f"{_PACKAGE.name}.")
    values = ((field, getattr(instance, field.name)) for field in dataclasses.fields(instance))
    return {f.name: value for f, value in values if not (is_ours and value is f.default)}


def _source(code: type | CodeType) -> str | None:
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        return inspect.getsource(code)
    return None


def _closure_of(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            values.append(cell.cell_contents)
    return values


def _is_plain(value: Any) -> bool:
    return not isinstance(value, CodeType)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _imported_by(codes: list[CodeType], package: str | None) -> Iterator[ModuleType]:
    """The modules of `import` statements within a function."""
    for code in codes:
        steps = list(dis.get_instructions(code))
        for level, step in zip(steps, steps[2:], strict=False):
            if step.opname == "IMPORT_NAME" and isinstance(level.argval, int):
                with contextlib.suppress(ImportError):
                    yield import_module("." * level.argval + step.argval, package)
