"""The released import path of the PettingZoo environments."""

from .environments.parallel import GameEnv, TurnEnv

__all__ = ["GameEnv", "TurnEnv"]
