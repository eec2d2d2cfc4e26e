"""A trainer for a new run, one that starts from a checkpoint's weights, or one that resumes."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..engine.definition.game import Game
from ..engine.definition.observations import each
from ..engine.definition.roster import Roster
from ..engine.grid.game import GridGame
from ..engine.sensors.images import ImageSensor
from ..foundation import checks
from ..foundation.files import PathLike
from ..foundation.serialise import from_plain, to_plain
from ..policies.networks import checkpoints
from ..policies.networks.member import Member
from ..policies.networks.network import EncoderFactory, Tensors
from ..policies.networks.trained import Trained
from ..policies.specs import NetworkSpec, interface, spec_for
from .cohorts import Cohort, Plan, members_of
from .recipes import Recipe, recipe_for
from .trainer import Trainer
from .worlds import RewardFunction

_SHAPE = ("hidden", "layers", "memory")  # the recipe's keys that a checkpoint's weights fix


@dataclass(frozen=True)
class Request:
    """What the caller of `train` has asked for."""

    game: Game
    options: Mapping[str, Any]
    recipe: Mapping[str, Any]
    seed: int | None
    device: str = "cpu"
    encoder: EncoderFactory | None = None
    reward: RewardFunction | None = None

    @property
    def parts(self) -> dict[str, Any]:
        return {"device": self.device, "encoder": self.encoder, "reward": self.reward}


def begin(request: Request, init: PathLike | None = None) -> tuple[Trainer, dict[str, Any]]:
    """Also gives what the run's checkpoints should remember of how it began."""
    game, base, given, teachers = (
        request.game,
        dict(request.game.training_options),
        request.recipe,
        [],
    )
    if init is not None:
        saved, tensors = checkpoints.load(init)
        earlier = Trained(os.fspath(init), saved, tensors)
        base = {k: v for k, v in base.items() if k not in game.sensor_options}
        base |= {k: v for k, v in earlier.options.items() if k in game.interface_options}
        given = {**{k: v for k, v in saved["recipe"].items() if k in _SHAPE}, **given}
        teachers = list(earlier.members.items())
    options = game.options_over(base, request.options)
    is_chosen = {**base, **request.options}.get("observation") is not None
    chooses_sensors = not is_chosen and init is None and not request.encoder
    if chooses_sensors := chooses_sensors and isinstance(game, GridGame):
        usual = options.observation or game.observation
        options = dataclasses.replace(options, observation=each(_symbolic, usual))

    recipe = recipe_for(game, options, given)
    plans = _plans(game, options, recipe, request.encoder)
    sources = [_sources(plan, recipe, teachers) for plan in plans] if teachers else []
    if teachers:
        plans = [_adopting(plan, members[0]) for plan, members in zip(plans, sources, strict=True)]
    trainer = Trainer(game, options, recipe, plans, request.seed or 0, **request.parts)
    trainer.calibrate()
    for cohort, members in zip(trainer.cohorts, sources, strict=False):
        _copy_weights(cohort, members)
    chose_sensors = chooses_sensors or (init is not None and saved.get("chose_sensors", False))
    return trainer, {"chose_sensors": chose_sensors, "own_reward": request.reward is not None}


def resume(request: Request, saved: dict[str, Any], tensors: Tensors) -> Trainer:
    """Whatever the caller repeats must agree with the run, and its Python parts must come again."""
    game = request.game
    before = from_plain(saved["options"]) if saved["game"] == game.id else {}
    if before.get("bots"):  # a file must not choose what Python runs
        before["bots"] = {agent: bot for agent, bot in before["bots"].items() if game.has_bot(bot)}
    options, recipe = game.options_over(before, request.options), Recipe(**saved["recipe"])
    was = {
        "game": saved["game"],
        "seed": saved["seed"],
        "own_reward": saved.get("own_reward", False),
    }
    was |= saved["options"] | dataclasses.asdict(recipe)
    now = {"game": game.id, "seed": saved["seed"] if request.seed is None else request.seed}
    now |= {"own_reward": request.reward is not None} | to_plain(options)
    now |= dataclasses.asdict(recipe) | dict(request.recipe)
    for key in {**was, **now}:
        if was.get(key) != now.get(key):
            old, new = (checks.shown(facts.get(key, "the default")) for facts in (was, now))
            raise ValueError(f"Cannot resume: the run's {key} is {old}, not {new}")

    plans = []
    for plan in _plans(game, options, recipe, request.encoder):
        entry = saved["members"][next(iter(members_of(plan.groups, recipe)))]
        plans.append(dataclasses.replace(plan, spec=NetworkSpec.from_json(entry["blueprint"])))
    try:
        trainer = Trainer(
            game, options, recipe, plans, saved["seed"], steps=saved["steps"], **request.parts
        )
        for cohort in trainer.cohorts:
            cohort.restore(tensors, saved["pools"])
    except ValueError as error:
        raise ValueError(f"Cannot resume: {error}") from error
    trainer.turns = int(saved["turns"])
    return trainer


def _symbolic(sensor: Any) -> Any:
    """The same view, as the kinds that the quickest encoder reads."""
    return (
        dataclasses.replace(sensor, mode="symbolic") if isinstance(sensor, ImageSensor) else sensor
    )


def _plans(game: Game, options: Any, recipe: Recipe, encoder: EncoderFactory | None) -> list[Plan]:
    if options.fixed_roster:
        raise ValueError("Training leaves out finished agents itself: drop fixed_roster")
    groups = Roster(game, options).groups
    if not groups:
        raise ValueError("Bots hold every seat, so nobody is left to train")
    sizes = {key: getattr(recipe, key) for key in _SHAPE} | {
        "encoder": "own" if encoder else "built_in"
    }
    plans = []
    for first, *others in [groups] if recipe.sharing == "all" else ([group] for group in groups):
        facts = interface(game, options, first)
        for group in others:
            if interface(game, options, group) != facts:
                raise ValueError(
                    "One shared policy needs the same sensors and actions in every role, but "
                    f"{group.name!r} differs. Train one for each role instead."
                )
        spec = spec_for(game, options, first, recipe.critic == "central", **sizes)
        plans.append(Plan([first, *others], facts, spec))
    return plans


def _sources(plan: Plan, recipe: Recipe, teachers: list[tuple[str, Member]]) -> list[Member]:
    """For each member: its namesake, or else those of its role, or else all that fit, in turn."""
    misfits = {name: _misfit(plan, member) for name, member in teachers}
    fitting = {name: member for name, member in teachers if not misfits[name]}
    if not fitting:
        name, member = teachers[0]
        raise ValueError(f"Cannot start from {member.name!r}: {misfits[name]}")
    roles = {group.name for group in plan.groups}
    kin = [m for m in fitting.values() if m.plays.partition("_")[0] in roles] or list(
        fitting.values()
    )
    names = members_of(plan.groups, recipe)
    return [fitting.get(name) or kin[index % len(kin)] for index, name in enumerate(names)]


def _misfit(plan: Plan, member: Member) -> str | None:
    def essentials(spec: NetworkSpec, facts: Mapping[str, Any]) -> dict[str, Any]:
        inputs = spec.inputs.items()
        shapes = {n: i.shape for n, i in inputs if member.spec.inputs.get(n, i).form != "set"}
        sizes = {key: getattr(spec, key) for key in _SHAPE}
        return {
            "observation": facts["observation"],
            "shape": shapes,
            "actions": facts["actions"],
            **sizes,
        }

    was, now = essentials(member.spec, member.facts), essentials(plan.spec, plan.facts)
    if member.spec.encoder == "format_1" and plan.spec.state:
        return "a network of format 1 cannot take a central critic"
    return next((f"its {k} is {was[k]!r}, not {now[k]!r}" for k in was if was[k] != now[k]), None)


def _adopting(plan: Plan, member: Member) -> Plan:
    """The teacher's network, with this run's critic."""
    own, theirs = plan.spec, member.spec
    inputs = {
        n: dataclasses.replace(i, shape=own.inputs[n].shape) for n, i in theirs.inputs.items()
    }
    spec = dataclasses.replace(theirs, inputs=inputs, state=own.state, agents=own.agents)
    return dataclasses.replace(plan, spec=spec)


def _copy_weights(cohort: Cohort, teachers: list[Member]) -> None:
    """A central critic comes along only if the state is as it was."""
    own = cohort.plan.spec
    for index, teacher in enumerate(teachers):
        weights = dict(teacher.weights)
        if (teacher.spec.state, teacher.spec.agents) != (own.state, own.agents):
            fresh = cohort.network.weights_of(index).items()
            weights |= {name: tensor for name, tensor in fresh if name.startswith("critic.")}
        cohort.network.set_weights(index, weights)
