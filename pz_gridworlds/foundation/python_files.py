"""Running a Python file that the user has named, for the game or the algorithm in it."""

from __future__ import annotations

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

import cloudpickle

from .files import checked_path
from .fingerprints import is_library

# The user's modules that those files have imported: each one's file, and when that was edited.
_imported: dict[str, tuple[str, int]] = {}


def run_file(name: str, what: str) -> ModuleType:
    """Each call runs the file anew, as a module of its own, and so any import that was edited."""
    path = checked_path(name, what).resolve()
    _forget_edited_imports()
    spec: Any = spec_from_file_location(f"pz_gridworlds_user_{path.stem}", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))
    known = set(sys.modules)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise RuntimeError(f"Running {name!r} raised {error!r}") from error
    for new in sys.modules.keys() - known:
        file = vars(sys.modules[new]).get("__file__")
        if file and not is_library(file):
            _imported[new] = file, _edited_at(file)
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    return module


def _forget_edited_imports() -> None:
    """All of them, since one may have taken values from another."""
    if any(_edited_at(file) != then for file, then in _imported.values()):
        for name in _imported:
            sys.modules.pop(name, None)
        _imported.clear()


def _edited_at(file: str) -> int:
    return os.stat(file).st_mtime_ns if os.path.exists(file) else 0
