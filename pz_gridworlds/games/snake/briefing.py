"""Snake in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import Briefing

from .rules import Snake, SnakeOptions, SnakeWorld


def _rules(options: SnakeOptions, seat: int) -> str:
    after = (
        "You then hatch again elsewhere, unless no snake is left alive, which ends the game"
        if options.respawn_mode == "any"
        else "That ends your game"
    )
    text = (
        "You are a snake, and your place is that of your head. You move one cell in every step, "
        "and cannot stop or reverse: waiting or reversing takes you straight on. Food makes you "
        f"one cell longer, and scores {options.reward_on_food:+g}. If your head hits a wall or any "
        f"snake, your own body included, you die and score {options.reward_on_death:+g}. {after}. "
        f"Each cell of a dead snake becomes food with a chance of {options.food_on_death_prob:g}, "
        "and new food appears at random. You eat any food on the way of a go_to."
    )
    if options.boost:
        text += (
            f" From a length of {options.boost_min_length}, the boost actions move you two cells. "
            f"With a chance of {options.boost_cost_prob:g}, a boost costs a cell of your tail and "
            f"scores {options.reward_on_boost_cost:+g}."
        )
    return text


def _details(w: SnakeWorld, snake: Snake) -> list[str]:
    return [f"length {snake.length}"] if snake.on_board else []


BRIEFING = Briefing(
    rules=_rules,
    details=_details,
    underfoot=["food"],  # a snake cannot stop, so to shun food could be its death
    words={"wall_collision": "crashed into a wall", "snake_collision": "crashed into a snake"},
)
