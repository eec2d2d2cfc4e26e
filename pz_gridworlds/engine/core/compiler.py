"""Compiles the engine's loops around a game's rules, and caches them on disk.

Numba's own cache notices edits to one file only, and would keep running a
helper's old code. So each loop is frozen, and cached under its digest.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from .disk_cache import DiskCache, warn_of_no_cache
from .freezing import Freezer, digest_of

# Rules never allocate, so reference counting, which is a private option, is off.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}

_loops: dict[Any, Callable[..., Any]] = {}


def bind(loop: Any, label: str, *, compiled: bool = True, **kernels: Any) -> Callable[..., Any]:
    """A copy of `loop` in which the given kernels stand for globals of the same names.

    Compiled, it keeps the constants that the kernels read now.
    """
    bound = FunctionType(loop.__code__, loop.__globals__ | kernels)
    if not compiled or numba.config.DISABLE_JIT:
        return bound
    bound, digest = Freezer().copy(bound)
    key = (label, digest, *kernels.values())
    if key not in _loops:
        digest = digest_of(digest, _core_digest(), str(numba.config.BOUNDSCHECK))
        _loops[key] = _compile(bound, f"{loop.__name__}_{label}", digest)
    return _loops[key]


def _compile(bound: FunctionType, family: str, digest: str) -> Callable[..., Any]:
    bound.__qualname__ = f"{family}_{digest}"
    dispatcher = numba.njit(**_OPTIONS)(bound)
    try:
        dispatcher._cache = DiskCache(bound, family, digest)
    except RuntimeError:
        warn_of_no_cache("No folder can hold compiled code")
    return dispatcher  # type: ignore[no-any-return]


@cache
def _core_digest() -> str:
    """Covers the LLVM emitters, which no kernel refers to by name."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
