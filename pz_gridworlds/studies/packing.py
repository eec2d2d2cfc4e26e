"""A study's games and algorithms, in a form that any process can open."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from .. import registry
from ..engine.definition.game import Game
from ..environments.any_game import find_named
from ..foundation.python_files import importing_from
from ..training.algorithms import find_algorithm

_opened: dict[Packed, Any] = {}


@dataclass(frozen=True)
class Packed:
    """`folders` has that of the user's file, beside which lie the modules that it imports."""

    contents: str | bytes
    folders: tuple[str, ...]
    unpack: Callable[[Any], Any]

    @property
    def value(self) -> Any:
        """In the process that packed it, the very one that was read."""
        if self not in _opened:
            with importing_from(self.folders):
                _opened[self] = self.unpack(self.contents)
        return _opened[self]


def packed_game(name: str) -> Packed:
    if isinstance(game := find_named(name), Game):
        return _packed(game, name, registry.pack, registry.unpack)
    return _packed(game, name.rpartition(":")[0], cloudpickle.dumps, cloudpickle.loads)


def packed_algorithm(spec: str) -> Packed:
    file = spec.rpartition(":")[0]
    return _packed(find_algorithm(spec), file, cloudpickle.dumps, cloudpickle.loads)


def _packed(
    value: Any, file: str, pack: Callable[[Any], Any], unpack: Callable[[Any], Any]
) -> Packed:
    folders = (str(Path(file).resolve().parent),) if file.endswith(".py") else ()
    with importing_from(folders):
        packed = Packed(pack(value), folders, unpack)
    _opened[packed] = value
    return packed
