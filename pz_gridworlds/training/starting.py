"""A trainer for a new run, one that starts from a checkpoint's weights, or one that resumes."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.definition.game import Game
from ..engine.definition.observations import each
from ..engine.definition.options import Options
from ..engine.definition.roster import Group, Roster
from ..engine.grid.game import GridGame
from ..engine.runtime.devices.base import Device
from ..engine.sensors.images import ImageSensor
from ..engine.sensors.observer import sensor_bytes
from ..foundation import checks
from ..foundation.files import PathLike
from ..foundation.serialise import from_plain, to_plain
from ..games.stored_options import as_played
from ..policies.networks import checkpoints
from ..policies.networks.member import Member
from ..policies.networks.network import Tensors
from ..policies.networks.trained import Trained
from ..policies.specs import NetworkSpec, interface, spec_for
from .algorithms import name_of, settings_of
from .many_worlds import SIZES, for_many_worlds
from .policy_group import GroupPlan
from .recipes import CommonRecipe
from .schedule import check_schedule
from .trainer import Method, Trainer
from .warm_start import INHERITED, SHAPE, adopted, copy_weights, teachers_of

_STEP_BYTES = 256  # of an agent's step in a rollout, besides its observations and the network's


@dataclass(frozen=True)
class Request:
    """What the caller of `train` has asked for."""

    game: Game
    options: Mapping[str, Any]
    recipe: Mapping[str, Any]
    seed: int | None
    device: str | Device = "cpu"
    method: Method = Method()
    digests: Mapping[str, str] | None = None  # from the process that has read the user's code
    sized_for: int | None = None  # the steps of a run whose recipe may grow to suit a GPU

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.method.algorithm, self.recipe)


def settled(request: Request) -> tuple[Options, CommonRecipe]:
    """The options and the recipe of a new run, with all that the caller has left open."""
    options = request.game.options_over(request.game.training_options, request.options)
    if _leaves_sensors_open(request):
        options = _with_symbolic_views(request.game, options)
    return options, _recipe(request, options, {})


def begin(request: Request, init: PathLike | None = None) -> tuple[Trainer, dict[str, Any]]:
    """Also gives what the run's checkpoints should remember of how it began."""
    game, method, earlier = request.game, request.method, None
    if init is None:
        options, recipe = settled(request)
        chose_sensors = _leaves_sensors_open(request)
    else:
        saved, tensors = checkpoints.load(init)
        earlier = Trained(os.fspath(init), saved, tensors)
        base = {k: v for k, v in game.training_options.items() if k not in game.sensor_options}
        base |= {k: v for k, v in earlier.options.items() if k in game.interface_options}
        options = game.options_over(base, request.options)
        inherited = INHERITED & set(method.algorithm.Recipe.names())
        recipe = _recipe(
            request, options, {k: v for k, v in saved["recipe"].items() if k in inherited}
        )
        chose_sensors = saved.get("chose_sensors", False)
    plans = _role_plans(game, options, recipe, method)
    teachers: dict[str, Member] = {}
    if earlier:
        for plan in plans:
            teachers |= teachers_of(plan, recipe, earlier, game, options)
        plans = [adopted(plan, teachers[next(iter(plan.members(recipe)))]) for plan in plans]
    trainer = Trainer(
        game, options, recipe, _joined(plans), request.seed or 0, method, request.device
    )
    trainer.calibrate()
    for group in trainer.groups if teachers else ():
        copy_weights(group, teachers)
    return trainer, {"chose_sensors": chose_sensors, "own_reward": method.reward is not None}


def resume(request: Request, saved: dict[str, Any], tensors: Tensors) -> Trainer:
    """Whatever the caller repeats must agree with the run, and its Python parts must come again."""
    game, method = request.game, request.method
    now = {
        "game": game.id,
        "algorithm": name_of(method.algorithm),
        "seed": saved["seed"] if request.seed is None else request.seed,
        "own_reward": method.reward is not None,
    }
    _check_same({key: saved.get(key, False) for key in now}, now)
    first, options = _resumed_options(request, saved)
    recipe = method.algorithm.Recipe(**saved["recipe"])
    _check_same(*map(dataclasses.asdict, (recipe, dataclasses.replace(recipe, **request.settings))))

    plans = []
    for plan in _role_plans(game, options, recipe, method):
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


def _leaves_sensors_open(request: Request) -> bool:
    is_chosen = {**request.game.training_options, **request.options}.get("observation") is not None
    return isinstance(request.game, GridGame) and not (is_chosen or request.method.encoder)


def _recipe(request: Request, options: Options, inherited: dict[str, Any]) -> CommonRecipe:
    algorithm, given = request.method.algorithm, inherited | request.settings
    usual = algorithm.usual_recipe(request.game, options, given)
    if schedule := usual.get("schedule"):  # the game's moves nothing that the caller has set
        usual["schedule"] = {
            k: v for k, v in schedule.items() if k not in {*request.options, *given}
        }
    recipe = algorithm.Recipe(**usual | given)
    is_for_gpu = str(request.device).partition(":")[0] == "cuda"
    if not (is_for_gpu and request.sized_for) or SIZES & {*given, *(recipe.schedule or ())}:
        return recipe
    roles = Roster(request.game, options).groups
    size = _step_bytes(request.game, options, roles, recipe, algorithm.needs_state(recipe))
    agents = sum(len(role.seats) for role in roles)
    return for_many_worlds(recipe, request.sized_for, agents, size) if agents else recipe


def _resumed_options(request: Request, saved: dict[str, Any]) -> tuple[Options, Options]:
    """Those that the run began with, and those it has reached. The caller may repeat either."""
    game = request.game
    first = as_played(game, saved.get("first_options", saved["options"]))
    last = as_played(game, saved["options"])
    before = from_plain(first)
    if before.get("bots"):  # a file must not choose what Python runs
        before["bots"] = {agent: bot for agent, bot in before["bots"].items() if game.has_bot(bot)}
    options = game.options_over(before, request.options)
    if saved.get("chose_sensors") and request.options.get("observation") is None:
        options = _with_symbolic_views(game, options)  # again, since a preset has its own
    moved = [key for key in {**first, **last} if first.get(key) != last.get(key)]
    given = to_plain(options)
    repeats_last = [key for key in moved if given.get(key) == last.get(key)]
    _check_same(
        *({k: v for k, v in own.items() if k not in repeats_last} for own in (first, given))
    )
    began, reached = (
        dataclasses.replace(
            options, **{k: from_plain(own.get(k, getattr(game.options, k))) for k in moved}
        )
        for own in (first, last)
    )
    return began, reached


def _check_same(was: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    if changed := [key for key in {**was, **now} if was.get(key) != now.get(key)]:
        old, new = (checks.shown(facts.get(changed[0], "the default")) for facts in (was, now))
        advice = ". Pass it as --algorithm FILE.py:CLASS" * (changed[0] == "algorithm")
        raise ValueError(f"Cannot resume: the run's {changed[0]} is {old}, not {new}{advice}")


def _with_symbolic_views(game: Game, options: Options) -> Options:
    """The same views, as the kinds that the quickest encoder reads."""

    def symbolic(sensor: Any) -> Any:
        is_view = isinstance(sensor, ImageSensor)
        return dataclasses.replace(sensor, mode="symbolic") if is_view else sensor

    return dataclasses.replace(
        options, observation=each(symbolic, options.observation or game.observation)
    )


def _role_plans(
    game: Game, options: Options, recipe: CommonRecipe, method: Method
) -> list[GroupPlan]:
    """One for each role, or with `sharing="all"` one for all."""
    if options.fixed_roster:
        raise ValueError("Training leaves out finished agents itself: drop fixed_roster")
    roles = Roster(game, options).groups
    if not roles:
        raise ValueError("Bots hold every seat, so nobody is left to train")
    check_schedule(recipe, options)
    step_bytes = _step_bytes(game, options, roles, recipe, method.algorithm.needs_state(recipe))
    _check_size(step_bytes * recipe.worlds * recipe.rollout_steps)
    sizes = {key: getattr(recipe, key) for key in SHAPE} | {"encoder": method.code(recipe).kind}
    sizes["normalises_values"] = getattr(recipe, "normalise_values", False)
    is_central, plans = getattr(recipe, "critic", None) == "central", []
    for first, *others in [roles] if recipe.sharing == "all" else ([role] for role in roles):
        facts = {role.name: interface(game, options, role) for role in (first, *others)}
        if unlike := [name for name, own in facts.items() if own != facts[first.name]]:
            raise ValueError(
                "One shared policy needs the same sensors and actions in every role, but "
                f"{unlike[0]!r} differs. Train one for each role instead."
            )
        plans.append(
            GroupPlan([first, *others], facts, spec_for(game, options, first, is_central, **sizes))
        )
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


def _step_bytes(
    game: Game, options: Options, roles: list[Group], recipe: CommonRecipe, with_state: bool
) -> int:
    """Of one world, in a rollout."""
    of_agent = _STEP_BYTES + 16 * recipe.hidden * (recipe.memory != "none")
    of_world = sum(
        len(r.seats) * (of_agent + sensor_bytes(r.observation, game, options)) for r in roles
    )
    if with_state:
        space = game.state_space(options)
        of_world += 2 * math.prod(space.shape) * np.dtype(space.dtype).itemsize
    return of_world


def _check_size(size: int) -> None:
    if size > checks.MAX_BATCH_BYTES:
        raise ValueError(
            f"A rollout would take {size / 2**30:,.1f} GiB, and the limit is "
            f"{checks.MAX_BATCH_BYTES // 2**30} GiB. Lower worlds or rollout_steps."
        )
