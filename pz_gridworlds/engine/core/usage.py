"""Which fields and options a game's rules mention."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

from .freezing import codes_in, names_in
from .kernels import is_kernel


def attributes_read(function: Any) -> set[str]:
    """By a kernel, or any that it calls."""
    return _attributes(function, "LOAD_ATTR")


def attributes_written(function: Any) -> set[str]:
    return _attributes(function, "STORE_ATTR")


@cache
def _attributes(function: Any, operation: str) -> set[str]:
    reached = [getattr(function, "py_func", function)]
    for caller in reached:  # it grows
        reached += dict.fromkeys(each for each in _callees(caller) if each not in reached)
    codes = (code for each in reached for code in codes_in(each.__code__))
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname == operation}


def _callees(function: FunctionType) -> Iterator[FunctionType]:
    names = names_in(function.__code__)
    values = [function.__globals__.get(name) for name in names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    modules: set[ModuleType] = set()
    for value in values:  # it grows too: `game_v0.rules.step`
        if isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            values += [vars(value).get(name) for name in names]
        elif isinstance(value, FunctionType) and is_kernel(value):
            yield value
