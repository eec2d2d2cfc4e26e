"""The built-in algorithms. They use only what an algorithm of your own can use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...foundation import checks
from ...policies.algorithms import AlgorithmSpec, own_algorithm
from .base import Algorithm
from .ppo import PPO
from .q_learning import IQL, QMIX, VDN, StateEncoder

__all__ = [
    "BUILT_IN",
    "IQL",
    "PPO",
    "QMIX",
    "VDN",
    "Algorithm",
    "StateEncoder",
    "find_algorithm",
    "name_of",
    "settings_of",
]

BUILT_IN: dict[str, type[Algorithm]] = {"ppo": PPO, "iql": IQL, "vdn": VDN, "qmix": QMIX}
# Settings of one algorithm that do the work of another's.
_ALIKE = [("gae_lambda", "td_lambda"), ("entropy", "exploration"), ("entropy", "exploration_steps")]


def find_algorithm(spec: AlgorithmSpec) -> type[Algorithm]:
    """From a built-in one's name, `file.py:Class`, `module:Class`, or the class itself."""
    if (found := own_algorithm(spec)) is None:
        if spec not in BUILT_IN:
            raise ValueError(
                f"{checks.unknown('algorithm', spec, BUILT_IN)} Or name yours as file.py:Class."
            )
        return BUILT_IN[str(spec)]
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise TypeError(f"The algorithm {spec!r} is no subclass of Algorithm, such as one of PPO")
    return found


def settings_of(algorithm: type[Algorithm], given: Mapping[str, Any]) -> dict[str, Any]:
    """Under the names of its recipe's fields. Another algorithm's setting is refused as such."""
    own = algorithm.Recipe.descriptions()
    for key in given.keys() - own.keys() - set(algorithm.Recipe.names()):
        if owners := [name for name, other in BUILT_IN.items() if key in other.Recipe.names()]:
            alike = [other for pair in _ALIKE if key in pair for other in pair if other in own]
            raise ValueError(
                f"{key} is a setting of {', '.join(owners)}, and not of {name_of(algorithm)}. "
                + (f"Use {alike[0]}." if alike else f"Its settings are: {', '.join(own)}.")
            )
    return algorithm.Recipe.as_fields(given)


def name_of(algorithm: type[Algorithm]) -> str:
    """As a checkpoint records it."""
    return next((name for name, cls in BUILT_IN.items() if cls is algorithm), algorithm.__name__)
