"""Treasure hunt: it takes two to pick a plant. The manual is docs/games/treasure_hunt.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
