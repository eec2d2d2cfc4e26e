"""Compiles the engine's loops around a game's rules, and caches them on disk.

Numba's own cache notices edits to one file only, and would keep running a
helper's old code. So each loop is cached under a digest of all that it can reach.
"""

from __future__ import annotations

import contextlib
import hashlib
import warnings
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from .records import Layout

# Rules never allocate, so reference counting, which is a private option, is off.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_VERSIONS_KEPT = 4


def bind(loop: Any, label: str, *, compiled: bool = True, **kernels: Any) -> Callable[..., Any]:
    """A copy of `loop` in which the given kernels stand for globals of the same names."""
    return _bind(loop, label, compiled, tuple(kernels.items()))


@cache
def _bind(
    loop: Any, label: str, compiled: bool, kernels: tuple[tuple[str, Any], ...]
) -> Callable[..., Any]:
    bound = FunctionType(loop.__code__, loop.__globals__ | dict(kernels))
    if not compiled or numba.config.DISABLE_JIT:
        return bound
    family = f"{loop.__name__}_{label}"
    bound.__qualname__ = f"{family}_{digest(bound)}"
    options = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True}
    try:
        dispatcher = numba.njit(cache=True, **options)(bound)
    except RuntimeError:
        warnings.warn(
            "No folder can hold compiled code, so each run will compile again. "
            "Set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=1,
        )
        return numba.njit(**options)(bound)  # type: ignore[no-any-return]
    _prune(Path(dispatcher.stats.cache_path), family, bound.__qualname__)
    return dispatcher  # type: ignore[no-any-return]


def digest(function: Any) -> str:
    """Changes whenever the code compiled for `function` could."""
    facts = [_core_digest(), str(numba.config.BOUNDSCHECK), *_facts(function, set())]
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()[:16]


@cache
def _core_digest() -> str:
    """Covers the LLVM emitters, which no kernel refers to by name."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _facts(value: Any, seen: set[int]) -> Iterator[str]:
    value = getattr(value, "py_func", value)  # a helper that its author gave to njit
    if isinstance(value, FunctionType):
        if id(value) not in seen:
            seen.add(id(value))
            yield from _function_facts(value, seen)
    elif isinstance(value, CodeType):
        yield f"{value.co_qualname} {value.co_code.hex()} {value.co_names} {value.co_varnames}"
        yield from _facts(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield f"{len(value)} items {getattr(value, '_fields', '')}"
        for item in value:
            yield from _facts(item, seen)
    elif isinstance(value, Layout):
        yield value.describe()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, type) and issubclass(value, Enum):
        yield repr(value.__members__)
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, int | float | str | bytes | Enum | np.generic | None):
        yield repr(value)
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _function_facts(function: FunctionType, seen: set[int]) -> Iterator[str]:
    closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
    yield from _facts((function.__code__, function.__defaults__, closure), seen)
    names = sorted(_names(function.__code__))
    scopes = [function.__globals__]
    for scope in scopes:  # grows as modules turn up: `settings.SPEED` is a constant too
        for value in (scope[name] for name in names if name in scope):
            if isinstance(value, ModuleType):
                is_library = value.__name__.partition(".")[0] in ("numpy", "ctypes")
                if not is_library and all(vars(value) is not known for known in scopes):
                    scopes.append(vars(value))
            yield from _facts(value, seen)


def _names(code: CodeType) -> set[str]:
    nested = (_names(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    return set(code.co_names).union(*nested)


def _prune(folder: Path, family: str, current: str) -> None:
    """Every edit to a rule leaves an entry behind. Keep only the newest."""
    with contextlib.suppress(OSError):  # another process may be pruning too
        indexes = folder.glob(f"*.{family}_{'?' * 16}-*.nbi")
        stale = [path for path in indexes if current not in path.name]
        stale.sort(key=lambda path: path.stat().st_mtime, reverse=True)
        for index in stale[_VERSIONS_KEPT - 1 :]:
            for path in folder.glob(f"{index.stem}.*"):
                path.unlink()
