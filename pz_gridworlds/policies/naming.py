"""The ways of naming a policy."""

from __future__ import annotations

import os
import pkgutil
import re
from collections.abc import Sequence
from typing import Any

from ..engine import checks
from ..engine.game import Game
from .policy import Bot, Function, Policy, PolicyError, PolicySpec, name_of


def resolve(game: Game, spec: PolicySpec | None) -> Policy:
    """From a bot's name, a function, `module:function` or a path. By default, the main bot."""
    if isinstance(spec, Policy):
        return spec
    if callable(spec):
        return Function(name_of(spec), spec)
    if spec is None:
        return Bot(next(iter(game.all_bots)))
    if not isinstance(spec, str | os.PathLike):
        raise TypeError(f"A policy is a name, a function or a path, not {checks.shown(spec)}")
    name = os.fspath(spec)
    if isinstance(spec, str) and name in game.all_bots:
        return Bot(name)
    if os.path.exists(name):
        from .trained import Trained  # loads torch

        return Trained.load(name, game)
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return _imported(name)
    raise ValueError(
        f"{checks.unknown(f'{game.name} bot', name, game.all_bots)} "
        "A policy may also be module:function, or the path of a checkpoint."
    )


def inherited_options(policies: Sequence[Policy]) -> dict[str, Any]:
    """Those of the first trained policy, so that it meets the sensors that it knows."""
    return next((policy.options for policy in policies if policy.options), {})


def _imported(name: str) -> Policy:
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:
        raise PolicyError(f"Cannot load the policy {name!r}: {error!r}") from error
    if not callable(found):
        raise TypeError(f"The policy {name!r} is not a function")
    return Function(name, found, isinstance(found, Function) and found.takes_batches)
