"""The words that Harvest and Cleanup share, for language models."""

from __future__ import annotations

from .rules import CommonsOptions

WORDS = {"hits_taken": "got hit by a fire beam"}


def eating(options: CommonsOptions) -> str:
    return f"Step onto an apple to eat it, which earns you {options.apple_reward:g}."


def firing(options: CommonsOptions) -> str:
    width = ", with a lane on each side that starts beside you" if options.side_lanes else ""
    effect = (
        f"Whoever it hits leaves the board for {options.timeout_steps} steps"
        if options.timeout_steps
        else f"Each shot costs you {options.fire_cost:g}, and whoever it hits loses "
        f"{options.hit_fine:g}"
    )
    return (
        f"The action fire shoots a beam {options.beam_length} cells ahead{width}. Walls and "
        f"players stop it. {effect}. It does nothing to apples."
    )
