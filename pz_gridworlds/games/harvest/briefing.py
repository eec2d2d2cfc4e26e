"""Harvest in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import Briefing

from ..commons.briefing import WORDS, eating, firing
from .rules import HarvestOptions


def _rules(options: HarvestOptions, seat: int) -> str:
    around = "the 8 cells around it"
    if options.regrowth_neighbours == 12:
        around += " and the 4 that are two cells away in a straight line"
    growth = (
        f"An eaten apple returns after {options.refresh_rate} steps with nobody on its cell."
        if options.refresh_rate
        else "In each step, an eaten apple may grow back if nobody stands there. The chance "
        f"depends on how many apples are in {around}: {options.regrowth_prob_0:g} with none, "
        f"{options.regrowth_prob_1:g} with one, {options.regrowth_prob_2:g} with two, and "
        f"{options.regrowth_prob_3:g} with three or more."
    )
    return f"{eating(options)} {growth} {firing(options)}"


BRIEFING = Briefing(rules=_rules, words=WORDS)
