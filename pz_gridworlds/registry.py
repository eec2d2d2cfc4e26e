"""Names to games. A built-in game's module loads when it is first asked for."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

import cloudpickle
import gymnasium
import pettingzoo

from .foundation import checks

if TYPE_CHECKING:
    from .engine.definition.game import Game

# By name and version: where each is, under `games`.
BUILT_IN_GAMES = {
    ("snake", 0): "snake:GAME",
    ("lasertag", 0): "lasertag:GAME",
    ("harvest", 0): "harvest:GAME",
    ("cleanup", 0): "cleanup:GAME",
    ("collision_avoidance", 0): "collision_avoidance:GAME",
    ("soccer", 0): "soccer:GAME",
    ("treasure_hunt", 0): "treasure_hunt:GAME",
    ("foraging", 0): "foraging:GAME",
    ("matrix", 0): "matrix:GAME",
    ("kitchen", 0): "kitchen:GAME",
    ("warehouse", 0): "warehouse:GAME",
}
BUILT_IN = tuple(dict.fromkeys(name for name, _ in BUILT_IN_GAMES))

_added: dict[tuple[str, int], Game] = {}
_packed: dict[Game, bytes] = {}
_unpacked: dict[bytes, Game] = {}


def add(game: Game) -> None:
    """It takes the place of an earlier game with its name and version, unless that is built in."""
    key = game.name, game.version
    if key not in BUILT_IN_GAMES:
        _added[key] = game
    elif game is not find(game.id):
        raise ValueError(f"{game.id} is a built-in game. Give yours another name or version.")


def library_id(name: str, version: int) -> str:
    """A game's name in other libraries' registries."""
    return f"pz_gridworlds/{name}-v{version}"


def announce(name: str, version: int) -> None:
    """To PettingZoo and Gymnasium, which import the game only when they make it."""
    full_name, game = library_id(name, version), {"game": f"{name}_v{version}"}
    if pettingzoo.EnvSpec(full_name).id not in pettingzoo.parallel_registry:
        factories = f"{__package__}.environments.factories"
        pettingzoo.register("parallel", full_name, f"{factories}:make_parallel", kwargs=game)
        pettingzoo.register("aec", full_name, f"{factories}:make_turn_taking", kwargs=game)
        # Gymnasium's checker would warn of the list of rewards that agent="all" gives.
        make_env = f"{__package__}.integrations.gymnasium:make_env"
        gymnasium.register(full_name, make_env, kwargs=game, disable_env_checker=True)


def added() -> list[Game]:
    return list(_added.values())


def names() -> list[str]:
    return list(dict.fromkeys(name for name, _ in (*BUILT_IN_GAMES, *_added)))


def ids() -> list[str]:
    """Every version of every game."""
    return [f"{name}_v{version}" for name, version in (*BUILT_IN_GAMES, *_added)]


def find(name: str | Game) -> Game:
    """A game by its name and version, as in `name_v0`. The name alone gives the latest."""
    from .engine.definition.game import Game  # importing the package must not load the engine

    if isinstance(name, Game):
        return name
    keys = [key for key in (*BUILT_IN_GAMES, *_added) if name in (key[0], f"{key[0]}_v{key[1]}")]
    if not keys:
        raise ValueError(checks.unknown("game", name, names()))
    key = max(keys, key=lambda key: key[1])
    if key in _added:
        return _added[key]
    game: Game = pkgutil.resolve_name(f"{__package__}.games.{BUILT_IN_GAMES[key]}")
    return game


def is_built_in(game: Game) -> bool:
    return (game.name, game.version) in BUILT_IN_GAMES and game is find(game.id)


def pack(game: Game) -> str | bytes:
    """What lets any process `unpack` this game, even one that has never seen its file."""
    if is_built_in(game):
        return game.id
    if game not in _packed:
        _packed[game] = cloudpickle.dumps(game)
        _unpacked[_packed[game]] = game
    return _packed[game]


def unpack(packed: str | bytes) -> Game:
    """Only for pickles: like them, it runs code."""
    if isinstance(packed, str):
        return find(packed)
    if packed not in _unpacked:
        game = _unpacked[packed] = cloudpickle.loads(packed)
        _packed[game] = packed
        if game.id not in ids():
            add(game)
    return _unpacked[packed]
