"""The recipe for a GPU, which does many worlds' work in little more than the time of a few."""

from __future__ import annotations

import dataclasses
from typing import TypeVar

from .recipes import CommonRecipe

R = TypeVar("R", bound=CommonRecipe)

SIZES = {"worlds", "batch_size"}  # the settings that grow
_FEWEST_UPDATES = 200  # in a run, since a larger update does not teach in proportion
_MOST_STEPS = 2**20  # of agents in a rollout. These keep a large GPU busy
_MOST_BYTES = 2**30  # of a rollout, so that a laptop's GPU holds it


def for_many_worlds(recipe: R, total_steps: int, agents: int, step_bytes: int) -> R:
    """With its worlds and its minibatches doubled as often as a run of this length can bear.

    `agents` are those of one world, and `step_bytes` is what one step of it takes in a rollout.
    """
    world_steps = recipe.worlds * recipe.rollout_steps
    room = min(
        min(total_steps // _FEWEST_UPDATES, _MOST_STEPS) // (world_steps * agents),
        _MOST_BYTES // (world_steps * step_bytes),
        _MOST_STEPS // recipe.batch_size,
    )
    factor = 2 ** max(room.bit_length() - 1, 0)
    return dataclasses.replace(recipe, **{name: factor * getattr(recipe, name) for name in SIZES})
