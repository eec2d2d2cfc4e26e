"""A kitchen, after Overcooked-AI. The manual is docs/games/kitchen.md."""

from . import rules
from .game import GAME

__all__ = ["GAME", "rules"]
