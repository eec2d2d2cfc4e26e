"""Snake for any number of players, with boosting. The manual is docs/games/snake.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
