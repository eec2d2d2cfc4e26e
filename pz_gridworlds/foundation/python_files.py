"""Running a Python file that the user has named, for the game or the algorithm in it."""

from __future__ import annotations

import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

import cloudpickle

from .files import checked_path


def run_file(name: str, what: str) -> ModuleType:
    """Each call runs the file anew, as a module of its own."""
    path = checked_path(name, what).resolve()
    spec: Any = spec_from_file_location(f"pz_gridworlds_user_{path.stem}", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise RuntimeError(f"Running {name!r} raised {error!r}") from error
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    return module
