"""Recipes as earlier releases stored them, in checkpoints and in study files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..engine.definition.options import COMPARISONS

NEW_NAMES = {"batch_size": "minibatch_size"}
OLD_NAMES = {new: old for old, new in NEW_NAMES.items()}
# The settings that releases 0.1 and 0.2 lacked, with the values that they had built in.
FIXED_BEFORE_FORMAT_3 = {
    "normalise_values": False,
    "layer_norm": False,
    "value_weight": 0.5,
    "max_gradient_norm": 0.5,
    "schedule": None,
    "bot_shares": None,
}
# Those that release 0.3 lacked too.
FIXED_BEFORE_FORMAT_4: dict[str, Any] = {"partners": None, "mix_members": True}


def as_format_4(description: dict[str, Any], version: int) -> dict[str, Any]:
    """A checkpoint's description, from any earlier format."""
    if version < 3:  # they held only PPO
        provenance = [{"versions": {"pz_gridworlds": f"0.{version}.0"}}]
        recipe = description["recipe"] | FIXED_BEFORE_FORMAT_3
        description = description | {"algorithm": "ppo", "provenance": provenance, "recipe": recipe}
    recipe = FIXED_BEFORE_FORMAT_4 | renamed(description["recipe"])
    # A schedule could move a weight that `collective_reward` then cancelled.
    if description.get("first_options", description["options"]).get("collective_reward"):
        moves = (recipe["schedule"] or {}).items()
        recipe["schedule"] = {name: move for name, move in moves if name not in COMPARISONS} or None
    for entry in (each for each in description["provenance"] if "chosen_settings" in each):
        entry["chosen_settings"] = [NEW_NAMES.get(name, name) for name in entry["chosen_settings"]]
    return description | {"recipe": recipe}


def renamed(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """With today's name for each setting, in its schedule too."""
    for old, new in NEW_NAMES.items():
        if old in recipe and recipe.get(new, recipe[old]) != recipe[old]:
            raise ValueError(f"{new} and {old} are one setting. Give only {new}")
    own = {NEW_NAMES.get(name, name): value for name, value in recipe.items()}
    moves = own.get("schedule")
    return own | ({"schedule": renamed(moves)} if isinstance(moves, Mapping) else {})
