"""Treasure hunt in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import Briefing

from .rules import TreasureOptions


def _rules(options: TreasureOptions, seat: int) -> str:
    return (
        f"Pick plants. A plant is picked when at least {options.pickers} players in the 8 cells "
        "around it harvest in the same step, whichever way they face. Every player then earns 1. "
        f"It grows back on the same cell after {options.refresh_rate} steps with nobody standing "
        "there. Plants block the way."
    )


BRIEFING = Briefing(
    rules=_rules,
    words={"faced cell": "", "picked": "picked a plant"},
    obstacles=["plant"],
    use_repeats=True,
)
