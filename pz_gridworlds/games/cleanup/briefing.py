"""Cleanup in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import Briefing

from ..commons.briefing import WORDS, eating, firing
from .rules import CleanupOptions


def _rules(options: CleanupOptions, seat: int) -> str:
    each = " for each clean cell" if options.waste_mode == "per_cell" else ""
    return (
        f"{eating(options)} Apples grow in an orchard, but only while waste covers less than "
        f"{100 * options.waste_threshold:g}% of the river. With a clean river, each empty orchard "
        f"cell grows one with a chance of {options.apple_prob:g} in a step, and that falls to 0 as "
        "the waste nears the limit. Below the limit, at most one cell of new waste appears in a "
        f"step, with a chance of {options.waste_prob:g}{each}. You can walk through the river and "
        f"its waste, and only the waste is listed. {firing(options)} The action clean shoots a "
        "beam of the same shape, which removes the first waste in each lane. It costs and earns "
        "nothing, and hurts nobody."
    )


BRIEFING = Briefing(
    rules=_rules,
    words=WORDS | {"river": "", "stream": ""},
    underfoot=["waste"],
    use_action="clean",
)
