"""Foraging in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import Briefing

BRIEFING = Briefing(
    rules="Lift food. Every player and every piece of food has a level. A piece is lifted when "
    "players who stand directly above, below, left or right of it load in the same step, and their "
    "levels add up to at least the piece's level. A piece is worth its level divided by the levels "
    "of all the food at the start, and those who lift it share that in proportion to their levels. "
    "Food blocks the way. If two players step to the same cell, neither moves. The game ends when "
    "all the food is gone.",
    cell_label="level {}",
    obstacles=["food"],
    use_repeats=True,
)
