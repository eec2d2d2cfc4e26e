"""The ways of naming a policy."""

from __future__ import annotations

import os
import pkgutil
import re
import sys
from typing import Any

from .. import extras
from ..engine.definition.game import Game
from ..engine.definition.options import name_of
from ..foundation import checks
from ..foundation.files import LATEST, PathLike, StoredText, note_use
from .algorithms import AlgorithmSpec
from .history import located
from .policy import Bot, Function, Policy, PolicyError, PolicySpec, Remembering, has_memory

SHIPPED = "trained"  # the policy that comes with a game
_SHIPPED_NAMES = rf"{SHIPPED}(_v\d+)?"
CHAT = "chat:"  # before the name of a language model
IMPORTED = r"[\w.]+:[\w.]+"  # module:name


def resolve(game: Game, spec: PolicySpec | None, algorithm: AlgorithmSpec | None = None) -> Policy:
    """From a bot's name, a Python policy, `module:name` or a path. By default, the main bot."""
    if isinstance(spec, Policy):
        return spec.checked_for(game)
    if has_memory(spec):
        return Remembering(name_of(spec), spec)
    if callable(spec):
        return Function(name_of(spec), spec)
    if spec is None:
        return main_bot(game)
    if not isinstance(spec, str | os.PathLike):
        raise TypeError(
            f"A policy is a name, a function, a path or an object with initial_state and act, "
            f"not {checks.shown(spec)}"
        )
    name = os.fspath(spec)
    if isinstance(spec, str) and is_built_in(game, name):
        if not isinstance(spec, StoredText) and os.path.isfile(os.path.join(name, LATEST)):
            raise ValueError(
                f"{name!r} names both a policy of {game.name} and a run's folder here. For the "
                f"run, write ./{name}. For the game's policy, rename the folder"
            )
        return Bot(name) if name in game.all_bots else _shipped(game, name)
    if os.path.exists(located(name)):
        policy: Policy = load_policy(name, algorithm=algorithm)
        return policy.checked_for(game)
    if re.fullmatch(_SHIPPED_NAMES, name):
        return _shipped(game, name)
    if name.startswith(CHAT):
        raise ValueError(
            f"{checks.shown(name)} names a language model only after --policy or --opponent, or in "
            "an experiment. In Python, pass TextPlayer(chat_model(NAME)), from pz_gridworlds.text"
        )
    if re.fullmatch(IMPORTED, name):
        return imported_policy(name)
    if not isinstance(spec, str) or re.search(r"[/\\@]|\.safetensors$", name):
        raise ValueError(
            f"There is no file or folder {checks.printable(name)!r} to load a policy from"
        )
    raise ValueError(
        f"{checks.unknown(f'{game.name} bot', name, [*game.all_bots, *game.strangers])} "
        f"A policy may also be {SHIPPED}, module:function, or the path of a checkpoint."
    )


def is_built_in(game: Game, name: str) -> bool:
    """Whether it names one of the game's bots, or a policy that comes with it."""
    return name in (*game.all_bots, *shipped_checkpoints(game))


def main_bot(game: Game) -> Bot:
    return Bot(next(iter(game.all_bots)))


def load_policy(
    path: PathLike,
    member: str | None = None,
    *,
    seed: int | None = None,
    encoder: Any = None,
    algorithm: AlgorithmSpec | None = None,
) -> Any:
    """Open a checkpoint, or a run's folder.

    Args:
        path: Where it is. `runs/a@0.5` is that run's checkpoint from half-way.
        member: One of the run's policies, which then plays any seat.
        seed: For calls of `act` by hand.
        encoder: The one of your own that the run had, if any.
        algorithm: The method of your own that made the run's network, if any.

    Returns:
        A policy with `initial_state` and `act`. Its `options` are the game's in its training, and
        its `module()` is a plain torch module.
    """
    if isinstance(path, str) and re.fullmatch(_SHIPPED_NAMES, path) and not os.path.exists(path):
        raise FileNotFoundError(
            f"{SHIPPED!r} means a policy only beside its game. Name the game's own file, as in "
            f"load_policy(NAME_v0.GAME.trained), or pass {SHIPPED!r} to evaluate or bots=."
        )
    extras.require("train", "torch", "safetensors")
    from .networks.foreign import ForeignTrained
    from .networks.trained import Trained

    policy = Trained.load(os.fspath(path), located(path), member, seed, encoder, algorithm)
    is_foreign = any("environment" in each.facts for each in policy.members.values())
    return ForeignTrained(policy) if is_foreign else policy


def shipped_checkpoints(game: Game) -> dict[str, PathLike]:
    """By name. The newest has a versioned name as well."""
    if game.trained is None:
        return dict(game.strangers)
    versions = enumerate([*game.earlier_trained, game.trained])
    numbered = {f"{SHIPPED}_v{number}": path for number, path in versions}
    return {SHIPPED: game.trained, **numbered, **game.strangers}


def _shipped(game: Game, name: str) -> Policy:
    """It brings no options, but plays the game as asked, or any variant that it still fits."""
    if game.trained is None and name not in game.strangers:
        raise ValueError(f"{game.name} comes with no trained policy. Train one with `train`")
    extras.require("train", "torch", "safetensors")
    from .networks import checkpoints
    from .networks.trained import Trained

    known = shipped_checkpoints(game)
    description, tensors = checkpoints.load(known[checks.one_of("trained policy", name, known)])
    return Trained(name, description | {"game": game.id}, tensors, brings_options=False)


def imported_policy(name: str) -> Policy:
    try:
        found: Any = pkgutil.resolve_name(name)
        if isinstance(found, type) and hasattr(found, "initial_state"):
            found = found()
    except Exception as error:
        raise PolicyError(f"Cannot load the policy {name!r}: {error!r}") from error
    note_use(getattr(sys.modules[name.partition(":")[0]], "__file__", None) or "", "read")
    if isinstance(found, Policy) and not isinstance(found, Function):
        return found
    if has_memory(found):
        return Remembering(name, found)
    if not callable(found):
        raise TypeError(f"The policy {name!r} is no function, and has no initial_state and act")
    return Function(name, found, isinstance(found, Function) and found.takes_batches)
