"""A game of ours or another library's environment: what differs in naming it and in its options."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from .. import registry
from ..earlier.options import as_played
from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.resolution import Resolved, resolve_options
from ..engine.definition.task import Task, task_names
from ..foundation import checks
from ..foundation.layers import Layer
from ..foundation.serialise import to_plain
from .foreign.game import EnvFactory, ForeignGame, is_foreign
from .game_files import find_game

AnyGame = Game | ForeignGame
GameSpec = str | Game | EnvFactory


def find_any(game: GameSpec) -> AnyGame:
    """For a caller in Python, whose game is known to the registry if it is ours."""
    _refuse_module(game)
    if isinstance(game, Game) or (isinstance(game, str) and not is_foreign(game)):
        return registry.find(game)
    if not is_foreign(game):
        kind = "module" if isinstance(game, ModuleType) else type(game).__name__
        raise TypeError(
            "The game must be one of ours, its name, or a function that makes a ParallelEnv, such "
            f"as a module's parallel_env. This is a {kind}"
        )
    return ForeignGame(game)


def find_named(name: str) -> AnyGame:
    """On the command line and in a study, where a game may also be a file."""
    _refuse_module(name)
    return ForeignGame(name) if is_foreign(name) else find_game(name)


def _refuse_module(name: object) -> None:
    if isinstance(name, str) and re.fullmatch(r"\w+(\.\w+)+(?<!\.py)", name):
        raise ValueError(
            f"Unknown game {checks.shown(name)}. If it is a PettingZoo environment's module, name "
            f"its function too, as in {checks.shown(f'{name}:parallel_env')}"
        )


def resolve_any(game: AnyGame, layers: Sequence[Layer]) -> Resolved:
    return resolve_options(game, layers) if isinstance(game, Game) else game.resolve(layers)


def as_stored(game: AnyGame, options: Mapping[str, Any]) -> dict[str, Any]:
    """A checkpoint's options in today's terms. No earlier release took another environment."""
    return as_played(game, options) if isinstance(game, Game) else dict(options)


def task_of(game: AnyGame, options: Options) -> Task:
    """Nothing tells which of a function's keywords leave the task as it is, so all count."""
    if isinstance(game, Game):
        return Task.of(game, options)
    values = dict(sorted(options._values().items()))
    return Task(game.name, to_plain(values), values)


def names_in_task(game: AnyGame, options: Options) -> list[str]:
    return task_names(game) if isinstance(game, Game) else list(options._values())
