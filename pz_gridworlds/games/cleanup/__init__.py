"""Cleanup, a public-goods dilemma. The manual is docs/games/cleanup.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
