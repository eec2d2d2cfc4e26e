"""Compiled loops on disk: one file for each, named for all that it depends on, with a checksum.

Numba's own cache runs whatever bytes it finds, and its index can give one processor
another's code. Here a file that is damaged or cannot be written only costs a compilation.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import re
import sys
import warnings
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from .freezing import digest_of

_VERSIONS_KEPT = 8
_CHECKSUM_BYTES = 32


class DiskCache(NullCache):
    """`family` names a loop, and `digest` this version of it."""

    def __init__(self, function: FunctionType, family: str, digest: str) -> None:
        """Raises RuntimeError if Numba finds no folder that it can write to."""
        self._format = CompileResultCacheImpl(function)
        self._folder = Path(self._format.locator.get_cache_path())
        # Short, since a whole path on Windows has at most 260 characters.
        self._family = re.sub(r"\W", "_", family)[:10] + digest_of(family)[:8]
        self._digest = digest

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            contents = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        if b"NRT_" in payload:  # Numba's runtime is slow to load, and rules do not use it
            context.refresh()
        return self._format.rebuild(context, pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._format.check_cachable(result):
            return
        path, payload = self._path(signature, result.codegen), dumps(self._format.reduce(result))
        partial = path.with_suffix(f".{os.getpid()}")
        try:
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(path)
        except OSError as error:
            warn_of_no_cache(f"Compiled code could not be saved ({error.strerror})")
            with contextlib.suppress(OSError):
                partial.unlink()
        self._prune()

    def _path(self, signature: Any, codegen: Any) -> Path:
        machine = (numba.__version__, sys.implementation.cache_tag, codegen.magic_tuple())
        return (
            self._folder
            / f"{self._family}-{digest_of(self._digest, repr((signature, machine)))}.nbc"
        )

    def _prune(self) -> None:
        """Every edit to a rule leaves a file behind. Keep only the newest."""
        with contextlib.suppress(OSError):  # another process may be pruning too
            paths = sorted(self._folder.glob(f"{self._family}-*.nbc"), key=os.path.getmtime)
            for path in paths[:-_VERSIONS_KEPT]:
                path.unlink()


def warn_of_no_cache(reason: str) -> None:
    advice = "so each run will compile again. Set NUMBA_CACHE_DIR to a writable folder."
    warnings.warn(f"{reason}, {advice}", stacklevel=1)
