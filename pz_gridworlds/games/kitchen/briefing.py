"""The kitchen in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import Briefing

from .state import KitchenOptions


def _rules(options: KitchenOptions, seat: int) -> str:
    lighting = (
        "A pot starts cooking when it has three onions"
        if options.auto_cook
        else "A pot starts cooking when you interact with it with empty hands"
    )
    return (
        f"Cook onion soup. Every cook earns {options.soup_reward:g} for each soup of three onions "
        "that anyone serves. You hold one thing at a time, and interact acts on the cell that you "
        "face. With empty hands, it takes an onion from an onion crate, a dish from a dish stack, "
        "or whatever lies on a counter. Otherwise it puts what you hold on an empty counter, an "
        f"onion into a pot, or a soup through the serving hatch. {lighting}, and is ready "
        f"{options.cook_time} steps later. Interact with a ready pot while you hold a dish to get "
        "the soup. You can walk only on floor. A move also turns you that way, even if it is "
        "blocked. If two cooks step to the same cell, neither moves."
    )


BRIEFING = Briefing(
    rules=_rules,
    words={
        "counter": "empty counter",
        "onions": "onion crate",
        "dishes": "dish stack",
        "hatch": "serving hatch",
        "pot": "empty pot",
        "pot_1": "pot with one onion",
        "pot_2": "pot with two onions",
        "pot_3": "pot with three onions",
        "pot_cooking": "cooking pot",
        "pot_ready": "ready pot",
        "soup_1": "soup of one onion",
        "soup_2": "soup of two onions",
        "served": "served a soup",
    },
    cell_label="ready in {} steps",
)
