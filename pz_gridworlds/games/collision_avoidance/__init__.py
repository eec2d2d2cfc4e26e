"""Discs that must reach their goals without touching. See docs/games/collision_avoidance.md."""

from . import rules
from .game import GAME, generate_cases

__all__ = ["GAME", "generate_cases", "rules"]
