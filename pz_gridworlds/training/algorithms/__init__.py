"""The built-in algorithms. They use only what an algorithm of your own can use."""

from __future__ import annotations

from ...foundation import checks
from ...policies.algorithms import AlgorithmSpec, own_algorithm
from .base import Algorithm
from .ppo import PPO

__all__ = ["BUILT_IN", "PPO", "Algorithm", "find_algorithm", "name_of"]

BUILT_IN: dict[str, type[Algorithm]] = {"ppo": PPO}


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


def name_of(algorithm: type[Algorithm]) -> str:
    """As a checkpoint records it."""
    return next((name for name, cls in BUILT_IN.items() if cls is algorithm), algorithm.__name__)
