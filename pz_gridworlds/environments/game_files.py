"""A game that a user names: by its name, or by the Python file that defines it."""

from __future__ import annotations

import sys
from types import ModuleType

from .. import registry
from ..engine.definition.game import Game
from ..foundation import checks
from ..foundation.python_files import run_file
from .factories import Factories, register
from .foreign.game import is_foreign


def refuse_foreign(name: object) -> None:
    if is_foreign(name):
        raise ValueError(
            f"This needs a game on our engine. Only train, eval and study take another PettingZoo "
            f"environment, such as {checks.shown(getattr(name, '__name__', name))}"
        )


def find_game(name: str) -> Game:
    """Naming a Python file runs it, as `python FILE` would. Its latest version is meant."""
    refuse_foreign(name)
    if not name.endswith(".py"):
        return registry.find(name)
    known = registry.added()
    module = run_file(name, "game")
    games = {*_games_in(module), *(game for game in registry.added() if game not in known)}
    others = (other for other in list(sys.modules.values()) if other is not module)
    games = games - {game for other in others for game in _games_in(other)} or games
    if len(names := {game.name for game in games}) != 1:
        raise ValueError(f"{name!r} must define one game, not {sorted(names) or 'none'}")
    for game in games:
        register(game)
    return max(games, key=lambda game: game.version)


def _games_in(module: object) -> list[Game]:
    values = list(vars(module).values()) if isinstance(module, ModuleType) else []
    factories = (value for value in values if type(value) is Factories)
    games = [value for value in values if issubclass(type(value), Game)]
    return games + [registry.find(each.name) for each in factories]
