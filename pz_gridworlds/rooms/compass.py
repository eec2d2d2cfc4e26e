"""A step in a compass direction, in terms of a game's own buttons, and so of its own actions."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from ..engine.definition.game import Game
from ..engine.grid.cells import DIRECTIONS

TURNS = ("left", "right")  # in a game that steers
_STEPS = ("up", "side_right", "down", "side_left")  # by clockwise quarter turns from the facing
_NEAR_ENOUGH = math.radians(16)  # just over half of a hard turn, so that a disc settles


def button_towards(game: Game, buttons: Collection[str], facing: int | None, way: int) -> str:
    """The button that steps this `way` on a grid, or else the turn that must come first.

    `buttons` are those whose actions the agent has.
    """
    if not game.is_steered or facing is None:
        return DIRECTIONS[way]
    quarters = (way - facing) % 4
    if _STEPS[quarters] in buttons or not quarters:
        return _STEPS[quarters]
    return "left" if quarters == 3 else "right"


def action_towards(game: Game, actions: Collection[str], facing: int | None, way: int) -> str:
    """The same as an action's name, for an agent that has these `actions`."""
    buttons = [button for button, action in game.keys.items() if action in actions]
    return game.keys[button_towards(game, buttons, facing, way)]


def buttons_along(heading: float, ways: Sequence[str], *, slides: bool) -> list[str]:
    """The buttons that take a disc along the sum of some `ways`, and turn it to face there.

    One that `slides` can move sideways and backwards while it turns.
    """
    x, y = ("right" in ways) - ("left" in ways), ("up" in ways) - ("down" in ways)
    if not (x or y):
        return []
    error = math.remainder(math.atan2(y, x) - heading, math.tau)
    side, off = "left" if error > 0 else "right", math.degrees(abs(error))
    wanted = {
        "up": off < 67.5,
        f"side_{side}": slides and 22.5 < off < 157.5,
        "down": slides and off > 112.5,
        side: abs(error) > _NEAR_ENOUGH,
    }
    return [button for button, is_wanted in wanted.items() if is_wanted]
