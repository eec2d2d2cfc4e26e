"""What made a run: the versions, the machine, and digests of its code and of its other inputs."""

from __future__ import annotations

import hashlib
import inspect
import os
import pkgutil
import platform
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
import torch

from .. import __version__, registry
from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..foundation.fingerprints import fingerprint, stated_fields
from ..foundation.hints import cached_by_class
from ..foundation.serialise import digest_of, to_plain
from ..policies import resolve
from ..policies.naming import shipped_checkpoints
from ..policies.networks.checkpoints import LATEST
from .algorithms import BUILT_IN
from .trainer import Method

Entry = dict[str, Any]
# A game's fields that change no episode, or whose effect shows in a run's options and recipe.
_NO_RULES = (
    "unrepeated_keys", "guide",
    "summary", "keys", "control_keys", "steps_per_second", "invariants", "measures", "scenarios",
    "presets", "recipe", "recipes", "earlier_recipes", "training_options", "trained", "bots",
    "earlier_trained",
)  # fmt: skip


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


def digests(game: Game, options: Options, recipe: Any, method: Method, init: Any = None) -> Entry:
    """Of the game's code, the method's, and the files and policies that the settings name."""
    hooks = [hook for hook in (method.encoder, method.reward) if hook]
    of_method = _algorithm_digest(method.algorithm)
    bots = [bot for bot in (options.bots or {}).values() if not game.has_bot(bot)]
    named = [policy_digest(game, each) for each in (*bots, *filter(None, [init]))]
    met = [*options.bot_names.values(), *game.bots_in_play(options), *(recipe.bot_shares or ())]
    return {
        "game_code": game_digest(game, met),
        "method_code": fingerprint(of_method, *hooks) if hooks else of_method,
        "inputs": digest_of([named, files_named_in(options), files_named_in(recipe)])[:16],
    }


def game_digest(game: Game, bots: Iterable[str]) -> str:
    """Of its rules, and of those of its bots that are named."""
    if registry.is_built_in(game):
        return _sources_digest(Path(inspect.getfile(game.options)).parent)
    rules = {name: value for name, value in stated_fields(game).items() if name not in _NO_RULES}
    seated = [game.bots[name] for name in sorted({*bots} & game.bots.keys())]
    return fingerprint(type(game), *rules.values(), *seated)


def policy_digest(game: Game, spec: Any) -> str:
    """Of what a policy's name stands for: a checkpoint's contents, or a function's code."""
    if not isinstance(spec, str | os.PathLike):
        return type(spec).__name__  # it may change as it plays
    if game.has_bot(spec):
        return game_digest(game, [str(spec)])
    if os.path.exists(spec):
        return file_digest(Path(spec, LATEST) if os.path.isdir(spec) else spec)
    if path := shipped_checkpoints(game).get(str(spec)):
        return file_digest(path)
    resolve(game, spec)  # which refuses a wrong name
    return _imported_digest(str(spec), id(pkgutil.resolve_name(str(spec))))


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


@cached_by_class
def _algorithm_digest(algorithm: type) -> str:
    """Taken once, before any training can change what its module holds."""
    if algorithm in BUILT_IN.values():
        return _sources_digest(Path(inspect.getfile(algorithm)).parent)
    return fingerprint(algorithm)


@cache
def _imported_digest(name: str, identity: int) -> str:
    """Likewise, for each object that has had this name."""
    return fingerprint(pkgutil.resolve_name(name))


@cache
def _sources_digest(folder: Path) -> str:
    files = sorted(folder.glob("*.py"))
    return digest_of([file.read_text(encoding="utf-8") for file in files])[:16]
