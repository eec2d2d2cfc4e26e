"""Running a Python file that the user has named, for the game or the algorithm in it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

import cloudpickle

from .files import checked_path
from .fingerprints import is_library
from .serialise import digest_of

FILE_MODULES = "pz_gridworlds_user_"  # how the names of such files' modules start
# The user's modules that those files have imported: by file, its name and when it was edited.
_imported: dict[str, tuple[str, int]] = {}
# By where it lies: a module and its submodules, while another has its name.
_aside: dict[str, dict[str, ModuleType]] = {}


def run_file(name: str, what: str) -> ModuleType:
    """Each call runs the file anew, as a module of its own, and so any import that was edited."""
    path = checked_path(name, what).resolve()
    _forget_edited_imports()
    own_name = f"{FILE_MODULES}{path.stem}_{digest_of(str(path))[:8]}"
    spec: Any = spec_from_file_location(own_name, path)
    module = sys.modules[own_name] = module_from_spec(spec)
    if str(path.parent) not in sys.path:  # for what it imports later, and for other processes
        sys.path.append(str(path.parent))
    with importing_from([str(path.parent)]):
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            raise RuntimeError(f"Running {name!r} raised {error!r}") from error
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    return module


@contextmanager
def importing_from(folders: Sequence[str]) -> Iterator[None]:
    """Within this, a module in one of these folders goes before the user's others of its name."""
    finder, before = _Beside(folders), _users_modules()
    for name in before:
        if spec := finder.find_spec(name):
            _give_name(name, _place_of(spec))
    known = {name: id(module) for name, module in sys.modules.items()}
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name, module in list(sys.modules.items()):
            file = known.get(name) != id(module) and vars(module).get("__file__")
            if file and not is_library(file):
                _imported.setdefault(file, (name, _edited_at(file)))
        for name in {*before, *_users_modules()}:
            if usual := before.get(name) or _place_of(PathFinder.find_spec(name)):
                _give_name(name, usual)


class _Beside:
    """Finds the modules in some folders, unless a library has the name."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = list(folders)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None or name in sys.stdlib_module_names:
            return None
        own = PathFinder.find_spec(name, self._folders)
        usual = own and PathFinder.find_spec(name)
        is_taken = usual and usual.origin and (is_library(usual.origin) or not (own and own.origin))
        return None if is_taken else own


def _users_modules() -> dict[str, str]:
    """Where each lies, by its name."""
    top = ((name, each) for name, each in list(sys.modules.items()) if "." not in name)
    places = {name: _place_of(getattr(module, "__spec__", None)) for name, module in top}
    return {name: place for name, place in places.items() if place and not is_library(place)}


def _place_of(spec: ModuleSpec | None) -> str:
    """A module's file, or the folder of a package that has none."""
    folders = list(spec.submodule_search_locations or ()) if spec else []
    place = spec.origin if spec and spec.has_location else next(iter(folders), None)
    return os.path.realpath(place) if place else ""


def _give_name(name: str, place: str) -> None:
    """To the module at that place, which will be imported when it is asked for, unless it was."""
    holder = _place_of(getattr(sys.modules.get(name), "__spec__", None))
    if holder != place:
        family = [each for each in sys.modules if each.partition(".")[0] == name]
        _aside[holder] = {each: sys.modules.pop(each) for each in family}
        sys.modules.update(_aside.pop(place, {}))


def _forget_edited_imports() -> None:
    """All of them, since one may have taken values from another."""
    if any(_edited_at(file) != then for file, (_, then) in _imported.items()):
        for file, (name, _) in _imported.items():
            if getattr(sys.modules.get(name), "__file__", None) == file:
                del sys.modules[name]
        _imported.clear()
        _aside.clear()


def _edited_at(file: str) -> int:
    return os.stat(file).st_mtime_ns if os.path.exists(file) else 0
