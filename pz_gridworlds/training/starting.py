"""A trainer for a new run, one that starts from a checkpoint's weights, or one that resumes."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.roster import Roster
from ..foundation.files import PathLike
from ..policies.networks import checkpoints
from ..policies.networks.member import Member
from ..policies.networks.network import Tensors
from ..policies.networks.trained import Trained
from ..policies.specs import NetworkSpec, interface, spec_for
from . import sizes
from .policy_group import GroupPlan
from .recipes import CommonRecipe
from .settling import Request, check_same_run, resumed, settled
from .trainer import Method, Trainer
from .warm_start import SHAPE, adopted, copy_weights, teachers_of


def begin(request: Request, init: PathLike | None = None) -> tuple[Trainer, dict[str, Any]]:
    """Also gives what the run's checkpoints should remember of how it began."""
    game, method = request.game, request.method
    saved, tensors = (None, {}) if init is None else checkpoints.load(init)
    earlier = Trained(os.fspath(init or ""), saved, tensors) if saved else None
    options, recipe, _, _, chose_sensors = settled(request, saved)
    plans = role_plans(game, options, recipe, method)
    teachers: dict[str, Member] = {}
    if earlier:
        for plan in plans:
            teachers |= teachers_of(plan, recipe, earlier, game, options)
        plans = [adopted(plan, teachers[next(iter(plan.members(recipe)))]) for plan in plans]
    trainer = Trainer(
        game, options, recipe, _joined(plans), request.seed or 0, method, request.device
    )
    sizes.check_checkpoint(recipe, sum(tensor.nbytes for tensor in trainer.weights().values()))
    trainer.calibrate()
    for group in trainer.groups if teachers else ():
        copy_weights(group, teachers)
    return trainer, {"chose_sensors": chose_sensors, "own_reward": method.reward is not None}


def resume(request: Request, saved: dict[str, Any], tensors: Tensors) -> Trainer:
    game, method = request.game, request.method
    check_same_run(request, saved)
    (first, recipe, *_), options = resumed(request, saved)
    plans = []
    for plan in role_plans(game, options, recipe, method):
        entry = saved["members"][next(iter(plan.members(recipe)))]
        plans.append(dataclasses.replace(plan, spec=NetworkSpec.from_json(entry["blueprint"])))
    plans, seed, steps = _joined(plans), saved["seed"], saved["steps"]
    try:
        trainer = Trainer(game, options, recipe, plans, seed, method, request.device, steps)
        trainer.restore(saved, tensors)
    except ValueError as error:
        raise ValueError(f"Cannot resume: {error}") from error
    trainer.first_options = first
    return trainer


def role_plans(
    game: Game, options: Options, recipe: CommonRecipe, method: Method
) -> list[GroupPlan]:
    """One for each role, or with `sharing="all"` one for all. It refuses what cannot be trained."""
    if options.fixed_roster:
        raise ValueError("Training leaves out finished agents itself: drop fixed_roster")
    roles = Roster(game, options).groups
    if not roles:
        raise ValueError("Bots hold every seat, so nobody is left to train")
    sizes.check_rollout(game, options, roles, recipe, method.algorithm.needs_state(recipe))
    shape = {key: getattr(recipe, key) for key in SHAPE} | {"encoder": method.code(recipe).kind}
    shape["normalises_values"] = getattr(recipe, "normalise_values", False)
    is_central, plans = getattr(recipe, "critic", None) == "central", []
    for first, *others in [roles] if recipe.sharing == "all" else ([role] for role in roles):
        facts = {role.name: interface(game, options, role) for role in (first, *others)}
        if unlike := [name for name, own in facts.items() if own != facts[first.name]]:
            raise ValueError(
                "One shared policy needs the same sensors and actions in every role, but "
                f"{unlike[0]!r} differs. Train one for each role instead."
            )
        plans.append(
            GroupPlan([first, *others], facts, spec_for(game, options, first, is_central, **shape))
        )
    sizes.check_networks(plans, recipe)
    return plans


def _joined(plans: list[GroupPlan]) -> list[GroupPlan]:
    """Roles whose networks have one shape run in one call."""

    def kind(plan: GroupPlan) -> Any:
        return plan.spec, list(plan.spec.inputs)

    joined = []
    while plans:
        alike = [plan for plan in plans if kind(plan) == kind(plans[0])]
        plans = [plan for plan in plans if kind(plan) != kind(alike[0])]
        roles = [role for plan in alike for role in plan.roles]
        facts = {name: own for plan in alike for name, own in plan.facts.items()}
        joined.append(GroupPlan(roles, facts, alike[0].spec))
    return joined
