"""`init`: which of a checkpoint's policies each member of a new run starts from."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..policies.networks.member import Member
from ..policies.networks.trained import Trained
from ..policies.specs import NetworkSpec
from .policy_group import GroupPlan, PolicyGroup
from .recipes import CommonRecipe

# The recipe's keys that a checkpoint's weights fix.
SHAPE = ("hidden", "layers", "memory", "layer_norm")
INHERITED = {*SHAPE, "normalise_values"}  # a critic in other units would undo what was learnt


def teachers_of(
    plan: GroupPlan, recipe: CommonRecipe, earlier: Trained, game: Game, options: Options
) -> dict[str, Member]:
    """For each member: its namesake, or else those of its role, or else all that fit, in turn."""
    misfits = {
        name: _misfit(plan, member)
        or (member.misreading(game, options) if earlier.game == game.id else None)
        for name, member in earlier.members.items()
    }
    fitting = {name: member for name, member in earlier.members.items() if not misfits[name]}
    if not fitting:
        raise ValueError(f"Cannot start from {earlier.name!r}: {next(iter(misfits.values()))}")
    roles = {role.name for role in plan.roles}
    kin = [m for m in fitting.values() if m.plays.partition("_")[0] in roles] or [*fitting.values()]
    return {
        name: fitting.get(name) or kin[k % len(kin)] for k, name in enumerate(plan.members(recipe))
    }


def adopted(plan: GroupPlan, teacher: Member) -> GroupPlan:
    """The teacher's network, with this run's critic."""
    own, theirs = plan.spec, teacher.spec
    inputs = {
        n: dataclasses.replace(i, shape=own.inputs[n].shape) for n, i in theirs.inputs.items()
    }
    critic = {key: getattr(own, key) for key in ("state", "agents", "normalises_values")}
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


def copy_weights(group: PolicyGroup, teachers: Mapping[str, Member]) -> None:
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
            **sizes,
        }

    was, now = (
        essentials(member.spec, member.facts),
        essentials(plan.spec, plan.facts[plan.roles[0].name]),
    )
    if member.spec.encoder == "format_1" and plan.spec.state:
        return "a network of format 1 cannot take a central critic"
    return next((f"its {k} is {was[k]!r}, not {now[k]!r}" for k in was if was[k] != now[k]), None)
