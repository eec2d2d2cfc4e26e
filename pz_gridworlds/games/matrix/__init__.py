"""Games in the matrix. The manual is docs/games/matrix.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
