"""A trainer for a new run, one that starts from a checkpoint's weights, or one that resumes."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...engine.definition.game import Game
from ...engine.definition.options import Options
from ...environments.world_specs import WorldSpec, world_spec
from ...foundation.files import PathLike
from ...policies.history import located
from ...policies.networks import checkpoints
from ...policies.networks.member import Member
from ...policies.networks.network import Tensors
from ...policies.networks.trained import Trained
from ...policies.partners import Partner, digest_of_play
from ...policies.specs import NetworkSpec
from ..assignment import GroupPlan
from ..policies import PolicyGroup
from ..recipes import CommonRecipe
from ..trainer import Trainer
from . import provenance, sizes
from .checkpoint import PARTNERS, Notes
from .settling import (
    SHAPE,
    Request,
    Settled,
    check_same_run,
    device_for,
    joint_teams,
    resumed,
    settled,
)

_log = logging.getLogger("pz_gridworlds")


class Origin(NamedTuple):
    """The checkpoint whose weights a new run starts from."""

    name: str
    description: dict[str, Any]
    tensors: Tensors

    @classmethod
    def of(cls, init: PathLike | Origin) -> Origin:
        if isinstance(init, Origin):
            return init
        return cls(os.fspath(init), *checkpoints.load(located(init)))


class Start(NamedTuple):
    """All that can be known of a new run before it has worlds."""

    settings: Settled
    plans: list[GroupPlan]
    teachers: dict[str, Member]  # by member: whose weights it starts from
    partners: list[Partner]


def planned(request: Request, init: PathLike | Origin | None = None) -> Start:
    origin = None if init is None else Origin.of(init)
    options, recipe, *_ = settings = settled(request, origin.description if origin else None)
    worlds = world_spec(request.game, options)
    plans = role_plans(request, worlds, recipe)
    teachers: dict[str, Member] = {}
    if origin:
        earlier = Trained(*origin)
        if isinstance(request.game, Game):
            earlier = earlier.as_played_in(request.game, options)
        for plan in plans:
            teachers |= _teachers_of(plan, recipe, earlier, worlds)
        plans = [_adopted(plan, teachers[next(iter(plan.members(recipe)))]) for plan in plans]
    partners = request.partners(recipe)
    worlds.check_partners(partners)
    return Start(settings, plans, teachers, partners)


def begin(request: Request, init: PathLike | Origin | None = None) -> tuple[Trainer, Notes]:
    """Also gives what the run's checkpoints should remember of how it began."""
    origin = None if init is None else Origin.of(init)
    settings, plans, teachers, partners = planned(request, origin)
    options, recipe, _, _, chose_sensors = settings

    def prepare(trainer: Trainer) -> None:
        sizes.check_checkpoint(recipe, sum(tensor.nbytes for tensor in trainer.weights().values()))
        trainer.collector.calibrate()
        for group in trainer.groups if teachers else ():
            _copy_weights(group, teachers)

    trainer = _trainer(request, options, recipe, plans, partners, request.seed or 0, 0, prepare)
    notes = Notes(chose_sensors, own_reward=request.reward is not None)
    notes.partners = list(map(_entry_of, partners)) or None
    if origin:
        _copy_modules(trainer, checkpoints.under("algorithm", origin.tensors), origin.name)
        notes.init = [_entry_of(Trained(*origin))]
    return trainer, notes


def resume(request: Request, saved: dict[str, Any], tensors: Tensors) -> Trainer:
    check_same_run(request, saved)
    provenance.check_same_file(request.game, saved)
    (first, recipe, *_), options = resumed(request, saved)
    plans = []
    for plan in role_plans(request, world_spec(request.game, options), recipe):
        if not isinstance(request.game, Game):
            _check_unchanged(plan, recipe, saved)
        entry = saved["members"][next(iter(plan.members(recipe)))]
        plans.append(dataclasses.replace(plan, spec=NetworkSpec.from_json(entry["blueprint"])))
    try:
        names = [partner["name"] for partner in saved.get("partners", ())]
        stored = checkpoints.under(PARTNERS, tensors)
        partners = request.partner_loader.restore(names, stored) if names else []
        trainer = _trainer(request, options, recipe, plans, partners, saved["seed"], saved["steps"])
        trainer.restore(tensors, saved["pools"])
    except ValueError as error:
        raise ValueError(f"Cannot resume: {error}") from error
    trainer.first_options, trainer.updates = first, int(saved["turns"])
    return trainer


def role_plans(request: Request, worlds: WorldSpec, recipe: CommonRecipe) -> list[GroupPlan]:
    """One for each role, or with `sharing="all"` one for all. It refuses what cannot be trained."""
    if worlds.options.fixed_roster:
        raise ValueError("Training leaves out finished agents itself: drop fixed_roster")
    if not (roles := worlds.roles):
        raise ValueError("Bots hold every seat, so nobody is left to train")
    sizes.check_rollout(worlds, recipe, request.algorithm.needs_state(recipe))
    plans = []
    for first, *others in [roles] if recipe.sharing == "all" else ([role] for role in roles):
        facts = {role.name: worlds.facts(role.name) for role in (first, *others)}
        spec = request.spec(worlds, recipe, first.name)
        if unlike := [name for name, own in facts.items() if own != facts[first.name]]:
            kind = "A joint" if spec.joint else "One shared"
            remedy = "Give them the same" if spec.joint else "Train one for each role instead"
            raise ValueError(
                f"{kind} policy needs the same sensors and actions in every role, but "
                f"{unlike[0]!r} differs. {remedy}."
            )
        counts = {len(team) for team in joint_teams(worlds) if team[0] in facts}
        if spec.joint and len(counts) > 1:
            raise ValueError(
                f"One joint policy cannot play teams of {min(counts)} and of {max(counts)} "
                "learners. Make them equal, or give each team a role of its own"
            )
        plans.append(GroupPlan([first, *others], facts, spec))
    sizes.check_networks(plans, recipe)
    return plans


def _check_unchanged(plan: GroupPlan, recipe: CommonRecipe, saved: dict[str, Any]) -> None:
    """A function may make another environment than it did, which no name or version shows."""
    for member, (_, role) in plan.members(recipe).items():
        was, now = saved["interfaces"].get(member, {}), plan.facts[role]
        if key := next((key for key in now if was.get(key) != now[key]), None):
            raise ValueError(
                f"Cannot resume: the {key} of {member} was {was.get(key)!r}, and is now "
                f"{now[key]!r}"
            )


def _entry_of(policy: Partner) -> dict[str, str]:
    return {"name": policy.name, "digest": digest_of_play(policy)}


def _trainer(
    request: Request,
    options: Options,
    recipe: CommonRecipe,
    plans: list[GroupPlan],
    partners: list[Partner],
    seed: int,
    steps: int,
    prepare: Callable[[Trainer], None] | None = None,
) -> Trainer:
    return Trainer(
        world_spec(request.game, options),
        recipe,
        _joined(plans),
        request.algorithm,
        code=request.code(recipe),
        reward=request.reward,
        seed=seed,
        device=device_for(request.game, request.device),
        steps=steps,
        processes=request.processes,
        partners=partners,
        prepare=prepare,
    )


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


def _teachers_of(
    plan: GroupPlan, recipe: CommonRecipe, earlier: Trained, worlds: WorldSpec
) -> dict[str, Member]:
    """For each member: its namesake, or else those of its role, or else all that fit, in turn."""
    game, options = worlds.game, worlds.options
    misfits = {
        name: _misfit(plan, member)
        or (
            member.misreading(game, options)
            if isinstance(game, Game) and earlier.game == game.id
            else None
        )
        for name, member in earlier.members.items()
    }
    fitting = {name: member for name, member in earlier.members.items() if not misfits[name]}
    if not fitting:
        raise ValueError(f"Cannot start from {earlier.name!r}: {next(iter(misfits.values()))}")
    roles = {role.name for role in plan.roles}
    kin = [m for m in fitting.values() if {m.plays, m.plays.rpartition("_")[0]} & roles]
    kin = kin or [*fitting.values()]
    return {
        name: fitting.get(name) or kin[k % len(kin)] for k, name in enumerate(plan.members(recipe))
    }


def _adopted(plan: GroupPlan, teacher: Member) -> GroupPlan:
    """The teacher's network, with this run's critic and teams."""
    own, theirs = plan.spec, teacher.spec
    inputs = {
        n: dataclasses.replace(i, shape=own.inputs[n].shape) for n, i in theirs.inputs.items()
    }
    critic = {
        key: getattr(own, key) for key in ("state", "agents", "normalises_values", "team_size")
    }
    if (
        own.state
        and theirs.state
        and own.state.shape == theirs.state.shape
        and own.agents == theirs.agents
    ):
        critic["state"] = (
            theirs.state if own.state.levels[:1] == theirs.state.levels[:1] else own.state
        )
    return dataclasses.replace(plan, spec=dataclasses.replace(theirs, inputs=inputs, **critic))


def _copy_weights(group: PolicyGroup, teachers: Mapping[str, Member]) -> None:
    """A central critic comes along only if the state is as it was, and heads only if they fit."""
    own = group.plan.spec
    for member, name in enumerate(group.members):
        teacher, fresh = teachers[name], group.network.weights_of(member)
        has_critic = (teacher.spec.state, teacher.spec.agents) == (own.state, own.agents)
        weights = dict(teacher.weights)
        for key, tensor in fresh.items():
            is_extra = key.startswith(("heads.", "value_scale."))
            is_lacking = key not in weights or weights[key].shape != tensor.shape
            if (is_extra and is_lacking) or (key.startswith("critic.") and not has_critic):
                weights[key] = tensor
        group.network.set_weights(member, weights)


def _copy_modules(trainer: Trainer, saved: Tensors, source: str) -> None:
    """Each of the algorithm's own modules and parameters takes its namesake's weights."""
    for name, own in trainer.attributes.weights().items():
        if all(key in saved and saved[key].shape == tensor.shape for key, tensor in own.items()):
            for key, tensor in own.items():
                tensor.copy_(saved[key])
        elif own.keys() & saved.keys():
            _log.warning("%r starts anew, since that of %r has another shape.", name, source)


def _misfit(plan: GroupPlan, member: Member) -> str | None:
    def essentials(spec: NetworkSpec, facts: Mapping[str, Any]) -> dict[str, Any]:
        inputs = spec.inputs.items()
        shapes = {n: i.shape for n, i in inputs if member.spec.inputs.get(n, i).form != "set"}
        sizes = {key: getattr(spec, key) for key in SHAPE}
        network = "an algorithm's own" if spec.encoder == "own_network" else "the built-in one"
        return {
            "observation": facts["observation"],
            "shape": shapes,
            "actions": facts["actions"],
            "network": network,
            "joint": spec.joint,
            **sizes,
        }

    was, now = (
        essentials(member.spec, member.facts),
        essentials(plan.spec, plan.facts[plan.roles[0].name]),
    )
    if member.spec.encoder == "format_1" and plan.spec.state:
        return "a network of format 1 cannot take a central critic"
    return next((f"its {k} is {was[k]!r}, not {now[k]!r}" for k in was if was[k] != now[k]), None)
