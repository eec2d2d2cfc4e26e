"""A game named on the command line: by its name, or by the Python file that defines it."""

from __future__ import annotations

import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

import cloudpickle

from .. import registry
from ..engine.definition.game import Game
from ..environments.factories import Factories, register
from ..foundation.files import checked_path


def find_game(name: str) -> Game:
    """Naming a Python file runs it, as `python FILE` would. Its latest version is meant."""
    if not name.endswith(".py"):
        return registry.find(name)
    known = registry.added()
    module = _run(name)
    games = {*_games_in(module), *(game for game in registry.added() if game not in known)}
    others = (other for other in list(sys.modules.values()) if other is not module)
    games = games - {game for other in others for game in _games_in(other)} or games
    if len(names := {game.name for game in games}) != 1:
        raise ValueError(f"{name!r} must define one game, not {sorted(names) or 'none'}")
    for game in games:
        register(game)
    return max(games, key=lambda game: game.version)


def _run(name: str) -> ModuleType:
    path = checked_path(name, "game").resolve()
    spec: Any = spec_from_file_location(f"pz_gridworlds_user_{path.stem}", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise RuntimeError(f"Running {name!r} raised {error!r}") from error
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    return module


def _games_in(module: object) -> list[Game]:
    values = list(vars(module).values()) if isinstance(module, ModuleType) else []
    factories = (value for value in values if type(value) is Factories)
    games = [value for value in values if issubclass(type(value), Game)]
    return games + [registry.find(each.name) for each in factories]
