"""Harvest, a tragedy of the commons. The manual is docs/games/harvest.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
