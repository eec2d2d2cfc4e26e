"""Compiled code on disk: a file for each digest, with a checksum.

An entry is only machine code or PTX, so loading one imports nothing. A file that is damaged
or cannot be written only costs a compilation.
"""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import os
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import platformdirs
from numba.core.compiler_lock import global_compiler_lock

T = TypeVar("T")
# Code with this in it holds an address of this process, such as a C function's.
HOLDS_ADDRESSES = b"numba.dynamic.globals"
_KEY = "signing.key"
_FILES_KEPT = 2000
_CHECKSUM_BYTES = 32


def fetch(name: str, build: Callable[[], bytes], load: Callable[[bytes], T]) -> T:
    """`load` of the entry of this name. One that is missing, or that does not load, is built."""
    with global_compiler_lock:
        if (code := _read(name)) is not None:
            with contextlib.suppress(LookupError, ValueError):
                return load(code)
        loaded = load(code := build())
        if HOLDS_ADDRESSES not in code:
            _write(name, code)
        return loaded


def signature(contents: bytes) -> str | None:
    """For data that compiled code will trust. Only who could plant code here could forge it."""
    if (folder := _folder()) is None:
        return None
    with contextlib.suppress(OSError):
        (folder / _KEY).touch(0o600, exist_ok=False)
        (folder / _KEY).write_bytes(os.urandom(_CHECKSUM_BYTES))
    with contextlib.suppress(OSError):
        if key := (folder / _KEY).read_bytes():
            return hmac.new(key, contents, "sha256").hexdigest()
    return None


def _read(name: str) -> bytes | None:
    if (folder := _folder()) is None:
        return None
    try:
        contents = (folder / name).read_bytes()
    except OSError:
        return None
    checksum, code = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


def _write(name: str, code: bytes) -> None:
    if (folder := _folder()) is None:
        return
    partial = folder / f"{name}.{os.getpid()}"
    try:
        partial.write_bytes(hashlib.sha256(code).digest() + code)
        partial.replace(folder / name)
    except OSError as error:
        _warn_of_no_cache(f"Compiled code could not be saved ({error.strerror})")
        with contextlib.suppress(OSError):
            partial.unlink()
    _prune(folder, Path(name).suffix)


@cache
def _folder() -> Path | None:
    """Each installation has its own, in `NUMBA_CACHE_DIR` or else in the user's cache."""
    parent = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("pz_gridworlds")
    folder = Path(parent, hashlib.sha256(os.fsencode(__file__)).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        _warn_of_no_cache("No folder can hold compiled code")
        return None
    return folder


def _prune(folder: Path, suffix: str) -> None:
    """Every edit to a rule leaves a file behind. Keep only the newest."""
    with contextlib.suppress(OSError):  # another process may be pruning too
        if len(paths := list(folder.glob(f"*{suffix}"))) > _FILES_KEPT:
            for path in sorted(paths, key=os.path.getmtime)[:-_FILES_KEPT]:
                path.unlink()


def _warn_of_no_cache(reason: str) -> None:
    advice = "so each run will compile again. Set NUMBA_CACHE_DIR to a writable folder."
    warnings.warn(f"{reason}, {advice}", stacklevel=1)
