"""What made a run: the versions, the machine, and digests of its code and of its other inputs."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import os
import pkgutil
import platform
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
import torch

from ... import __version__, registry
from ...engine.definition.game import Game
from ...engine.definition.options import Options
from ...environments.any_game import AnyGame
from ...evaluation.foreign import policy_for
from ...foundation.fingerprints import fingerprint, stated_fields
from ...foundation.hints import cached_by_class
from ...foundation.serialise import digest_of, to_plain
from ...policies import Bot, resolve
from ...policies.history import located
from ...policies.naming import shipped_checkpoints
from ...policies.networks.checkpoints import LATEST
from ..algorithms import BUILT_IN
from .settling import Request

Entry = dict[str, Any]
Fingerprint = Callable[..., str]
# A game's fields that change no episode, or whose effect shows in a run's options and recipe.
_NO_RULES = (
    "unrepeated_keys", "guide",
    "summary", "keys", "control_keys", "steps_per_second", "invariants", "measures", "scenarios",
    "presets", "recipe", "recipes", "earlier_recipes", "training_options", "trained", "bots",
    "earlier_trained", "strangers", "unchecked",
)  # fmt: skip
_imported: dict[tuple[int, Fingerprint], tuple[Any, str]] = {}


def circumstances(device: torch.device) -> Entry:
    libraries = {"numpy": np, "numba": numba, "torch": torch}
    versions = {name: str(library.__version__) for name, library in libraries.items()}
    machine = {
        "system": platform.platform(),
        "processor": llvmlite.binding.get_host_cpu_name(),
        "cores": os.cpu_count(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
    }
    own = {"pz_gridworlds": __version__, "python": platform.python_version()}
    return {"versions": own | versions, "machine": machine}


def digests(
    request: Request,
    options: Options,
    recipe: Any,
    read: Fingerprint = fingerprint,
) -> Entry:
    """Of the game's code, the method's, and the files and policies that the settings name."""
    game, hooks = request.game, [hook for hook in (request.encoder, request.reward) if hook]
    of_method = _algorithm_digest(request.algorithm, read)
    bots = [bot for bot in (options.bots or {}).values() if not game.has_bot(bot)]
    named = [policy_digest(game, each, read) for each in bots]
    met = [
        *options.bot_names.values(),
        *(game.episodes.bots_in_play(options) if isinstance(game, Game) else ()),
        *(recipe.bot_shares or ()),
        *(recipe.partners or ()),
    ]
    files = [files_named_in(options), files_named_in(dataclasses.replace(recipe, partners=None))]
    return {
        "game_code": game_digest(game, met, read),
        "method_code": read(of_method, *hooks) if hooks else of_method,
        "inputs": digest_of([named, *files])[:16],
    }


def game_digest(game: AnyGame, bots: Iterable[str], read: Fingerprint = fingerprint) -> str:
    """Of its rules, and of those of its bots that are named."""
    if not isinstance(game, Game):
        return _imported_digest(game.function, read)
    if registry.is_built_in(game):
        return _sources_digest(Path(inspect.getfile(game.options)).parent)
    seated = [game.bots[name] for name in sorted({*bots} & game.bots.keys())]
    return read(type(game), *rules_of(game).values(), *seated)


def game_file(game: AnyGame) -> Entry:
    """Digests of the user's file that makes another environment, whose id has only its stem."""
    if isinstance(game, Game) or game.file is None:
        return {}
    digests = {"place": digest_of(str(game.file))[:16], "text": file_digest(game.file)[:16]}
    return {"game_file": digests}


def check_same_file(game: AnyGame, saved: Mapping[str, Any]) -> None:
    """Like a game's file, it may have been edited or moved. One that is both is another file."""
    now = game_file(game).get("game_file")
    was = now and saved["provenance"][-1].get("game_file")
    if was and now and all(was[key] != now[key] for key in now):
        raise ValueError(
            f"Cannot resume: the run's {game.id} was in another file, with other contents. Name "
            "that file, or start a new run from this one's weights with init"
        )


def rules_of(game: Game) -> dict[str, Any]:
    return {name: value for name, value in stated_fields(game).items() if name not in _NO_RULES}


def policy_digest(game: AnyGame, spec: Any, read: Fingerprint = fingerprint) -> str:
    """Of what a policy's name stands for: a checkpoint's contents, or a function's code."""
    if not isinstance(spec, str | os.PathLike):
        return type(spec).__name__  # it may change as it plays
    if game.has_bot(spec):
        return game_digest(game, [str(spec)], read)
    shipped = shipped_checkpoints(game) if isinstance(game, Game) else {}
    if isinstance(spec, str) and spec in shipped:
        return file_digest(shipped[spec])
    if os.path.exists(located(spec)):
        return _run_digest(spec)
    policy = resolve(game, spec) if isinstance(game, Game) else policy_for(game, spec)
    if isinstance(policy, Bot):  # a wrong name has been refused by now
        return policy.name
    return _imported_digest(pkgutil.resolve_name(str(spec)), read)


def files_named_in(settings: Any) -> list[str]:
    """The digest of each file whose path is among these values."""

    def texts(data: Any) -> list[str]:
        items = data.values() if isinstance(data, Mapping) else data
        if isinstance(data, Mapping | list):
            return [text for item in items for text in texts(item)]
        return [data] if isinstance(data, str) and re.search(r"\w\.\w+$", data) else []

    return [file_digest(text) for text in texts(to_plain(settings)) if os.path.isfile(text)]


def file_digest(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _run_digest(path: str | os.PathLike[str]) -> str:
    path = located(path)
    return file_digest(Path(path, LATEST) if os.path.isdir(path) else path)


@cached_by_class
def _algorithm_digest(algorithm: type, read: Fingerprint) -> str:
    """Taken once, before any training can change what its module holds."""
    if algorithm in BUILT_IN.values():
        return _sources_digest(Path(inspect.getfile(algorithm)).parent)
    return read(algorithm)


def _imported_digest(policy: Any, read: Fingerprint) -> str:
    """Likewise. The policy is kept, so that no later one gets its id."""
    if (key := (id(policy), read)) not in _imported:
        _imported[key] = policy, read(policy)
    return _imported[key][1]


@cache
def _sources_digest(folder: Path) -> str:
    files = sorted(folder.glob("*.py"))
    return digest_of([file.read_text(encoding="utf-8") for file in files])[:16]
