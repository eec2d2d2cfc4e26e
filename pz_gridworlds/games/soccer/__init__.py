"""Soccer for two teams with roles. The manual is docs/games/soccer.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
