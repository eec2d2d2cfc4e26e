"""The one policy interface, and the ways of naming a policy."""

from __future__ import annotations

import os
import pkgutil
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine import checks
from ..engine.game import Game
from ..engine.roster import Group

# Takes observations led by one axis, and gives an action for each.
Actor = Callable[[Any], Any]


class PolicyError(RuntimeError):
    """A policy raised, or gave something that is no action."""


class Policy:
    name: str

    @property
    def options(self) -> dict[str, Any]:
        """The game's options that it was made for."""
        return {}

    def actor(
        self, game: Game, options: Any, group: Group, agent: str, rng: np.random.Generator
    ) -> Actor:
        """What plays one seat. Raises if the policy does not fit it."""
        raise NotImplementedError


@dataclass(frozen=True)
class Bot(Policy):
    """Compiled, and run by the engine itself."""

    name: str


@dataclass(frozen=True)
class Function(Policy):
    name: str
    function: Callable[[Any], Any]
    takes_batches: bool = False

    def __call__(self, observation: Any) -> Any:
        return self.function(observation)

    def actor(
        self, game: Game, options: Any, group: Group, agent: str, rng: np.random.Generator
    ) -> Actor:
        def one_by_one(observations: Any) -> list[Any]:
            if isinstance(observations, dict):
                rows = zip(*observations.values(), strict=True)
                observations = [dict(zip(observations, row, strict=True)) for row in rows]
            return [self.function(observation) for observation in observations]

        return self.function if self.takes_batches else one_by_one


PolicySpec = Policy | str | os.PathLike[str] | Callable[[Any], Any]


def batched(function: Callable[[Any], Any]) -> Function:
    """Mark a function that takes many observations at once, and gives an action for each."""
    return Function(_name_of(function), function, takes_batches=True)


def resolve(game: Game, spec: PolicySpec | None) -> Policy:
    """From a bot's name, a function, `module:function` or a path. By default, the main bot."""
    if isinstance(spec, Policy):
        return spec
    if callable(spec):
        return Function(_name_of(spec), spec)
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


def _name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
