"""The ways of naming a policy."""

from __future__ import annotations

import os
import pkgutil
import re
from collections.abc import Sequence
from typing import Any

from ..engine import checks
from ..engine.files import PathLike
from ..engine.game import Game
from ..engine.options import name_of
from .policy import Bot, Function, Policy, PolicyError, PolicySpec, Remembering, has_memory


def resolve(game: Game, spec: PolicySpec | None) -> Policy:
    """From a bot's name, a Python policy, `module:name` or a path. By default, the main bot."""
    if isinstance(spec, Policy):
        return spec.checked_for(game)
    if has_memory(spec):
        return Remembering(name_of(spec), spec)
    if callable(spec):
        return Function(name_of(spec), spec)
    if spec is None:
        return Bot(next(iter(game.all_bots)))
    if not isinstance(spec, str | os.PathLike):
        raise TypeError(
            f"A policy is a name, a function, a path or an object with initial_state and act, "
            f"not {checks.shown(spec)}"
        )
    name = os.fspath(spec)
    if isinstance(spec, str) and name in game.all_bots:
        return Bot(name)
    if os.path.exists(name):
        from .trained import Trained  # loads torch

        return Trained.load(name).checked_for(game)
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return _imported(name)
    raise ValueError(
        f"{checks.unknown(f'{game.name} bot', name, game.all_bots)} "
        "A policy may also be module:function, or the path of a checkpoint."
    )


def load_policy(path: PathLike, member: str | None = None, *, seed: int | None = None) -> Any:
    """A checkpoint, or a run's folder, as a policy with `initial_state` and `act`.

    `member` names one of the run's policies, which then plays any seat. `options` holds
    the game's options that it was trained with. `seed` is for calls of `act` by hand.
    """
    from .trained import Trained  # loads torch

    return Trained.load(path, member=member, seed=seed)


def inherited_options(policies: Sequence[Policy]) -> dict[str, Any]:
    """Those of the first trained policy, so that it meets the sensors that it knows."""
    return next((policy.options for policy in policies if policy.options), {})


def _imported(name: str) -> Policy:
    try:
        found: Any = pkgutil.resolve_name(name)
        if isinstance(found, type) and hasattr(found, "initial_state"):
            found = found()
    except Exception as error:
        raise PolicyError(f"Cannot load the policy {name!r}: {error!r}") from error
    if isinstance(found, Policy) and not isinstance(found, Function):
        return found
    if has_memory(found):
        return Remembering(name, found)
    if not callable(found):
        raise TypeError(f"The policy {name!r} is no function, and has no initial_state and act")
    return Function(name, found, isinstance(found, Function) and found.takes_batches)
