"""The one policy interface."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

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
    return Function(name_of(function), function, takes_batches=True)


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
