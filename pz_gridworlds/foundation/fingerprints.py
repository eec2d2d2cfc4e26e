"""A digest of a user's code and of all that it reads, from whichever module or file that came.

It is the same in any process. A library's functions and classes count by their names alone.
Where a value cannot be read, no two digests are equal.
"""

from __future__ import annotations

import contextlib
import copyreg
import dataclasses
import dis
import hashlib
import inspect
import random
import secrets
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

UNREADABLE = "unreadable"  # how the digest of such a value starts
SKIPPED = object()
_PACKAGE = Path(__file__).resolve().parent.parent
_PLAIN = type(None), bool, int, float, complex, str, bytes, range
_GENERATORS = random.Random, np.random.RandomState, np.random.Generator
# Where decorators, properties and partial functions keep the function inside them.
_INNER = "__wrapped__", "__func__", "fget", "py_func", "func", "args", "keywords"


@cache
def is_library(file: str) -> bool:
    path = Path(file).resolve()
    folders = [_PACKAGE, Path(sysconfig.get_path("stdlib")).resolve()]
    if torch := sys.modules.get("torch"):  # which clusters often keep in a folder of its own
        folders.append(Path(torch.__path__[0]).resolve())
    is_installed = {"site-packages", "dist-packages"} & {*path.parts}
    return bool(is_installed) or any(map(path.is_relative_to, folders)) or "<frozen" in file


def fingerprint(*values: Any) -> str:
    try:
        return Reader(values).digest()
    except UnreadableError as error:
        return f"{UNREADABLE} {error}, {secrets.token_hex(8)}"


class UnreadableError(Exception):
    pass


class Reader:
    """The packages that define the `values` count as the user's, even if they are installed."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = tuple(values)
        self._packages = {_module_of(value).partition(".")[0] for value in values}
        self._packages -= {_PACKAGE.name, "", *sys.stdlib_module_names}
        self._seen: dict[int, tuple[int, Any]] = {}  # it holds them, so that no two get one id

    def digest(self) -> str:
        text = "\0".join(self.words_of(self._values))
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

    def words_of(self, value: Any) -> Iterator[str]:
        if type(value) in _PLAIN:
            yield repr(value)
        elif id(value) in self._seen:
            yield f"#{self._seen[id(value)][0]}"
        else:
            if not isinstance(value, tuple):  # whether equal ones are one object is chance
                self._seen[id(value)] = len(self._seen), value
            yield "("
            for part in (*self._parts(value), *self._details(value)):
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
            return sorted(type(self)([item]).digest() for item in value)
        if hasattr(value, "tolist") and not getattr(value, "requires_grad", False):
            return [repr(value.tolist())]
        if dataclasses.is_dataclass(value):
            return [type(value), *stated_fields(value).items()]
        if self._is_plain_object(value):
            return [type(value), getattr(value, "__dict__", None)]
        return [getattr(value, name) for name in _INNER if hasattr(value, name)]

    def _details(self, value: Any) -> list[Any]:
        """What tells apart two values whose `_parts` are alike."""
        if isinstance(value, ModuleType):
            return _data_in(value) if self._is_own(value) else [value.__name__]
        if isinstance(value, type):
            return [] if self._is_own(value) else [_home_of(value)]
        if isinstance(value, FunctionType):
            return self._details_of_function(value)
        if isinstance(value, MethodType | BuiltinFunctionType):
            return [_home_of(value), value.__qualname__, value.__self__]
        if isinstance(value, Mapping | list | tuple | set | frozenset | str | int | float | Enum):
            return [type(value), getattr(value, "default_factory", None)]
        if hasattr(value, "tolist"):
            is_learnt = getattr(value, "requires_grad", False)
            return [str(getattr(value, "dtype", "")), repr(value.tolist()) if is_learnt else ""]
        if isinstance(value, _GENERATORS):  # another stream is no other method
            return [type(value)]
        if dataclasses.is_dataclass(value) or self._is_plain_object(value):
            return [getattr(value, name, None) for name in _slots_of(type(value))]
        return [] if self._parts(value) else _as_pickled(value)

    def _details_of_function(self, function: FunctionType) -> list[Any]:
        code, cells = function.__code__, _closure_of(function)
        if not self._is_own_function(function):
            return [_home_of(function), *(cell for cell in cells if type(cell) in _PLAIN)]
        names = {name for each in _with_nested(code) for name in each.co_names}
        attributes = {k: value for k, value in vars(function).items() if not k.startswith("_")}
        # Two lambdas may share a line, and so their source.
        details: list[Any] = [attributes, sorted(names), [*filter(_is_plain, code.co_consts)]]
        details += _imported_by([*_with_nested(code)], function.__globals__.get("__package__"))
        if names & {"getattr", "vars"}:  # it may reach anything in a module that it names
            read = (function.__globals__.get(name) for name in sorted(names))
            modules = (m for m in read if isinstance(m, ModuleType) and self._is_own(m))
            details += ({k: v for k, v in vars(m).items() if k[0] != "_"} for m in modules)
        return details

    def _of_class(self, cls: type) -> list[Any]:
        members = ((name, self._member(cls, name)) for name in vars(cls))
        return [
            source_of(cls),
            *cls.__bases__,
            *(item for item in members if item[1] is not SKIPPED),
        ]

    def _member(self, cls: type, name: str) -> Any:
        """What Python has generated for a class differs between versions, and is skipped."""
        value = vars(cls)[name]
        if not name[0] == name[-1] == "_":
            return value
        is_written = inspect.isfunction(value) and source_of(inspect.unwrap(value).__code__)
        return value if is_written else SKIPPED

    def _of_function(self, function: FunctionType) -> list[Any]:
        code, cells = function.__code__, _closure_of(function)
        if not self._is_own_function(function):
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
        text = source_of(code) or [(c.co_code, *filter(_is_plain, c.co_consts)) for c in codes]
        return [text, function.__defaults__, function.__kwdefaults__, cells, read]

    def _is_own_function(self, function: FunctionType) -> bool:
        package = function.__globals__.get("__name__", "").partition(".")[0]
        return not is_library(function.__code__.co_filename) or package in self._packages

    def _is_plain_object(self, value: Any) -> bool:
        """Whether its attributes are all that there is to it."""
        is_ours = type(value).__module__.startswith(f"{_PACKAGE.name}.")
        return (
            is_ours or self._is_own(type(value)) or isinstance(value, SimpleNamespace | Namespace)
        )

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


def _module_of(value: Any) -> str:
    return getattr(value, "__module__", "") or ""


def _home_of(value: Any) -> str:
    """Our own modules may move between releases, so of theirs only a game's folder counts."""
    parts = _module_of(value).split(".")
    if parts[0] == _PACKAGE.name:
        parts = parts[:3] if parts[1:2] == ["games"] else parts[:1]
    return ".".join(parts)


def _data_in(module: ModuleType) -> list[Any]:
    """Any of it may be read by a function that is handed the module."""
    items = (item for item in vars(module).items() if not item[0].startswith("__"))
    return [(k, v) for k, v in items if not (callable(v) or isinstance(v, ModuleType))]


def _slots_of(cls: type) -> list[str]:
    members = (item for base in cls.__mro__ for item in vars(base).items())
    return [name for name, member in members if inspect.ismemberdescriptor(member)]


def _as_pickled(value: Any) -> list[Any]:
    """A library's object, as the calls and the state that would build it again."""
    if type(value).__name__ == "_abc_data":  # an abstract class's cache
        return []
    reduce = copyreg.dispatch_table.get(type(value), lambda each: each.__reduce_ex__(4))
    try:
        parts = reduce(value)
    except Exception as error:
        raise UnreadableError(type(value).__name__) from error
    if isinstance(parts, str):
        return [_home_of(value), parts]
    return [list(part) if isinstance(part, Iterator) else part for part in parts]


def source_of(code: type | CodeType) -> str | None:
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
