"""Names to games. A built-in game's module loads when it is first asked for."""

from __future__ import annotations

from importlib import import_module

from .engine import checks
from .engine.game import Game

BUILT_IN = ("snake", "lasertag", "harvest", "cleanup", "collision_avoidance")

_added: dict[str, Game] = {}


def add(game: Game) -> None:
    if game.name in BUILT_IN and game is not find(game.name):
        raise ValueError(f"{game.name!r} is the name of a built-in game")
    _added[game.id] = game


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *(game.name for game in _added.values())]))


def find(name: str | Game) -> Game:
    """A game by its name, such as `snake`, or with its version, as in `snake_v0`."""
    if isinstance(name, Game):
        return name
    for built_in in BUILT_IN:
        if name in (built_in, f"{built_in}_v0"):
            game: Game = import_module(f"{__package__}.games.{built_in}").GAME
            return game
    matches = [game for game in _added.values() if name in (game.name, game.id)]
    if not matches:
        raise ValueError(checks.unknown("game", name, names()))
    return max(matches, key=lambda game: game.version)
