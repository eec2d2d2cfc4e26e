"""Level-based foraging. The manual is docs/games/foraging.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
