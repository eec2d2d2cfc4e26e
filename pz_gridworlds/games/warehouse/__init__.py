"""The robot warehouse. The manual is docs/games/warehouse.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
