"""How much memory a run would need. One that is too large is refused before it allocates any."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...environments.world_specs import WorldSpec
from ...foundation import checks
from ...policies.networks import checkpoints
from ...policies.specs import Input, NetworkSpec
from ..assignment import GroupPlan
from ..recipes import CommonRecipe

_STEP_BYTES = 256  # of an agent's step in a rollout, besides its observations and the network's
_FLOAT = 4
_USUAL_ROLLOUT_BYTES, _USUAL_MINIBATCH_BYTES = 2**28, 2**25  # of observations
_SQUARES_IN_MEMORY = {"none": 0, "mingru": 2, "lstm": 8}  # matrices of hidden × hidden


def scaled_down(spec: WorldSpec, recipe: CommonRecipe) -> dict[str, int]:
    """For another library's environment, whose pictures may be of any size."""
    sizes = [spec.observation_bytes(role.name) for role in spec.roles for _ in role.seats]
    worlds = _USUAL_ROLLOUT_BYTES // (sum(sizes) * recipe.rollout_steps)
    return {
        "worlds": min(recipe.worlds, max(worlds, 2)),
        "minibatch_size": min(recipe.minibatch_size, max(_USUAL_MINIBATCH_BYTES // max(sizes), 16)),
    }


def check_rollout(spec: WorldSpec, recipe: CommonRecipe, with_state: bool) -> None:
    of_agent = _STEP_BYTES + 16 * recipe.hidden * (recipe.memory != "none")
    of_world = sum(len(r.seats) * (of_agent + spec.observation_bytes(r.name)) for r in spec.roles)
    if with_state:
        of_world += 2 * spec.state_bytes
    size = of_world * recipe.worlds * recipe.rollout_steps
    _check("A rollout", size, checks.MAX_BATCH_BYTES, "worlds or rollout_steps")


def check_networks(plans: Sequence[GroupPlan], recipe: CommonRecipe) -> None:
    """From their largest tensors alone. A network of the user's is measured once it is built."""
    plans = [plan for plan in plans if plan.spec.encoder != "own_network"]
    weights = sum(len(plan.members(recipe)) * _least_weights(plan.spec) for plan in plans)
    check_checkpoint(recipe, _FLOAT * weights)
    steps = recipe.worlds * recipe.rollout_steps
    rows = sum(
        min(len(plan.members(recipe)) * recipe.minibatch_size, len(plan.policies(recipe)) * steps)
        for plan in plans
    )
    size = _FLOAT * rows * recipe.hidden * (recipe.layers + 1)
    _check("A minibatch", size, checks.MAX_BATCH_BYTES, "minibatch_size, hidden or layers")


def check_checkpoint(recipe: CommonRecipe, weight_bytes: int) -> None:
    """The optimiser keeps two more numbers for each weight, and the pool one for each snapshot."""
    size = (3 + recipe.window * recipe.self_play) * weight_bytes
    remedy = "hidden, layers, window or population, or use smaller views"
    _check("The checkpoint", size, 0.9 * checkpoints.MAX_BYTES, remedy)  # the options need the rest


def _least_weights(spec: NetworkSpec) -> int:
    inputs = [*spec.inputs.values()] if spec.encoder == "built_in" else []
    rows = sum(map(_first_rows, [*inputs, spec.state] if spec.state else inputs))
    return spec.hidden * (rows + spec.hidden * (spec.layers + _SQUARES_IN_MEMORY[spec.memory]))


def _first_rows(given: Input) -> int:
    """Of the weights that read it, where they grow with the input."""
    if given.form in ("kinds", "planes"):
        cells = math.prod(given.shape[:2]) // given.scale**2
        background = 2 if given.form == "kinds" else 1
        return cells * sum(levels - background for levels in given.levels)
    return math.prod(given.shape) if given.form == "numbers" else 0


def _check(what: str, size: float, limit: float, remedy: str) -> None:
    if size > limit:
        raise ValueError(
            f"{what} would take {size / 2**30:,.1f} GiB, and the limit is {limit / 2**30:.2g} GiB. "
            f"Lower {remedy}."
        )
