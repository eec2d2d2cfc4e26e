"""LaserTag, alone or in teams. The manual is docs/games/lasertag.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
