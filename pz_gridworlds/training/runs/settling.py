"""What a run is asked for, and the options and the recipe that this comes to.

The rules are those of "Which setting wins" in docs/training.md. Nothing else merges settings
for training.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from ...engine.definition.game import Game
from ...engine.definition.observations import each
from ...engine.definition.options import Options
from ...engine.definition.resolution import Resolved
from ...engine.grid.game import GridGame
from ...engine.runtime.device import Device, kind_of
from ...engine.runtime.devices.finding import find_learning_device
from ...engine.sensors.images import ImageSensor
from ...environments.any_game import AnyGame, as_stored, resolve_any
from ...environments.foreign.game import ForeignGame
from ...environments.world_specs import WorldSpec, world_spec
from ...foundation import checks
from ...foundation.layers import Layer, Merged, Standing
from ...foundation.serialise import brief_text, from_plain, to_plain
from ...foundation.settings import Schedule, Settings
from ...policies.networks.building import OwnCode
from ...policies.networks.own import EncoderFactory
from ...policies.partners import Partner, PartnerLoader
from ...policies.specs import NetworkSpec
from ..algorithms import PPO, QMIX, Algorithm, name_of, settings_of
from ..algorithms.base import blaming, replaces
from ..recipes import CommonRecipe, checked_schedule
from ..trainer import RewardFunction
from .sizes import scaled_down

Description = Mapping[str, Any]  # a checkpoint's
# The recipe's keys that a checkpoint's weights fix.
SHAPE = ("hidden", "layers", "memory", "layer_norm")
INHERITED = {*SHAPE, "normalise_values"}  # a critic in other units would undo what was learnt
_MOST_STEP_COST = 0.1  # of a team, in the rewards that QMIX learns from


@dataclass(frozen=True)
class Request:
    """What the caller of `train` has asked for. Of its layers, a later one wins."""

    game: AnyGame
    options: Sequence[Layer]
    recipe: Sequence[Layer]
    seed: int | None
    device: str | Device = "cpu"
    algorithm: type[Algorithm] = PPO
    encoder: EncoderFactory | None = None
    reward: RewardFunction | None = None
    digests: Mapping[str, str] | None = None  # from the process that has read the user's code
    # In a study: the policies that a name among `partners` stands for.
    pools: Mapping[str, Sequence[Partner]] = field(default_factory=dict)
    processes: int = 1

    @cached_property
    def partner_loader(self) -> PartnerLoader:
        assert isinstance(self.game, Game)  # no other has partners
        given = {each.name: each for pool in self.pools.values() for each in pool}
        return PartnerLoader(self.game, self.encoder, self.algorithm, given)

    def partners(self, recipe: CommonRecipe) -> list[Partner]:
        names = recipe.partners or ()
        found = [p for n in names for p in self.pools.get(n) or [self.partner_loader.load(n)]]
        for partner in found:
            partner.checked_for(self.partner_loader.game)
        return found

    @property
    def settings(self) -> list[Layer]:
        """`recipe`, with its names checked."""
        return [layer.having(settings_of(self.algorithm, layer.values)) for layer in self.recipe]

    def code(self, recipe: CommonRecipe) -> OwnCode:
        """What its networks are built with."""
        if not replaces(self.algorithm, "network"):
            return OwnCode(self.encoder)
        if self.encoder:
            name = self.algorithm.__name__
            raise ValueError(f"{name} has a network of its own, so it takes no encoder")
        return OwnCode(network=partial(self.algorithm.network, recipe=recipe))

    def spec(self, worlds: WorldSpec, recipe: CommonRecipe, role: str) -> NetworkSpec:
        """Of a role's network. A user's module is built once, to see whether it is joint."""
        code, is_central = self.code(recipe), getattr(recipe, "critic", None) == "central"
        shape = {key: getattr(recipe, key) for key in SHAPE} | {"encoder": code.kind}
        shape["normalises_values"] = getattr(recipe, "normalise_values", False)
        spec = worlds.network(role, is_central, **shape)
        team = next(team for team in joint_teams(worlds) if role in team)
        joint = dataclasses.replace(spec, joint=True, team_size=len(team))
        with blaming(self.algorithm):
            return joint if code.is_joint(joint) else spec


class Settled(NamedTuple):
    """A run's settings, and where each came from. A scheduled option has its last value."""

    options: Any
    recipe: Any
    option_sources: Merged
    recipe_sources: Merged
    chose_sensors: bool  # whether the symbolic views are the trainer's choice


def settled(request: Request, init: Description | None = None) -> Settled:
    """For a new run, which may start from the checkpoint `init`."""
    game, algorithm = request.game, request.algorithm
    layers = [Layer(f"{game.name}'s training options", game.training_options, Standing.SUPPLIED)]
    settings = request.settings
    if init:
        options_of_init, recipe_of_init = _fixed_by_weights(request, init)
        layers, settings = [*layers, options_of_init], [recipe_of_init, *settings]
    given = Merged(settings)
    moves = checked_schedule(given.values.get("schedule"))
    if isinstance(game, ForeignGame):
        _refuse_what_needs_the_engine(game, algorithm, given.values, moves)
    check_keys(moves, algorithm.Recipe, game.options)
    _check_unmoved(given, algorithm.Recipe, moves, given)
    _check_unmoved(Merged(request.options), game.options, moves, given)
    ends = [
        Layer(f"the schedule from {given.source_of('schedule', key)}", {key: end})
        for key, end in game.options._scheduled(moves).items()
    ]

    options, sources = resolve_any(game, [*layers, *request.options, *ends])
    is_open = not init or init.get("chose_sensors", False)
    if chose_sensors := is_open and _leaves_sensors_open(request):
        options, sources = _with_symbolic_views(game, Resolved(options, sources))

    usual = algorithm.usual_recipe(game, options, given.values)
    if isinstance(game, ForeignGame):
        usual |= _fitted(game, options, algorithm, usual)
    source = f"the recipe of {name_of(algorithm)} for {game.name}"
    merged = Merged(
        [Layer(source, algorithm.Recipe.as_fields(usual), Standing.SUPPLIED), *settings]
    )
    for key in list(merged.values.get("schedule") or ()):  # ours moves nothing that the user set
        is_set = sources.has(key, least=Standing.NAMED) or merged.has(key, least=Standing.STATED)
        if is_set and not merged.has("schedule", key, least=Standing.INHERITED):
            merged.drop("schedule", key)
    _leave_seats_to_partners(merged)
    with merged.naming_sources():
        recipe = algorithm.Recipe(**merged.values)
    if needs := _needs_of_joint(request, options, recipe, merged):
        merged.put(Layer("a joint network", needs, Standing.SUPPLIED))
        recipe = dataclasses.replace(recipe, **needs)

    check_keys(recipe.schedule or {}, algorithm.Recipe, game.options)
    for key, value in game.options._scheduled(recipe.schedule).items():
        source = f"the schedule from {merged.source_of('schedule', key)}"
        sources.put(Layer(source, {key: value}, Standing.SUPPLIED))
        options = options.changed({key: value})
    with sources.naming_sources():
        check_ends(recipe, options)
    return Settled(options, recipe, sources, merged, chose_sensors)


def resumed(request: Request, saved: Description) -> tuple[Settled, Any]:
    """The settings that a run began with, and the options that it has reached.

    The run goes on as it was really trained, so whatever the caller repeats must agree with it.
    """
    game, algorithm = request.game, request.algorithm
    recipe = algorithm.Recipe(**saved["recipe"])
    merged = Merged([_of_run(saved["recipe"]), *request.settings])
    repeated = algorithm.Recipe(**merged.values)
    _check_same(dataclasses.asdict(recipe), dataclasses.asdict(repeated), merged)

    first = as_stored(game, saved.get("first_options", saved["options"]))
    last = as_stored(game, saved["options"])
    before = from_plain(first)
    if before.get("bots") and isinstance(game, Game):  # a file must not choose what Python runs
        before["bots"] = {agent: bot for agent, bot in before["bots"].items() if game.has_bot(bot)}
    options, sources = resolve_any(game, [_of_run(before), *request.options])
    chose_sensors = saved.get("chose_sensors", False)
    if chose_sensors and _leaves_sensors_open(request):  # again, since a preset has its own
        options, sources = _with_symbolic_views(game, Resolved(options, sources))

    def value_in(stored: Mapping[str, Any], key: str) -> Any:
        return from_plain(stored.get(key, getattr(game.options, key)))

    ends = game.options._scheduled(recipe.schedule)
    moved = [
        key for key in {**first, **last, **ends} if key in ends or first.get(key) != last.get(key)
    ]
    agreeing = [
        key
        for key in moved
        if not sources.has(key, least=Standing.STATED)
        or getattr(options, key) in (value_in(last, key), ends.get(key, value_in(last, key)))
    ]
    was, now = (
        {k: v for k, v in own.items() if k not in agreeing} for own in (first, to_plain(options))
    )
    _check_same(was, now, sources)
    sources.put(_of_run({key: value_in(first, key) for key in moved}))
    began, reached = (
        dataclasses.replace(options, **{key: value_in(own, key) for key in moved})
        for own in (first, last)
    )
    return Settled(began, recipe, sources, merged, chose_sensors), reached


def check_same_run(request: Request, saved: Description) -> None:
    """A run's Python parts must come again, since its checkpoint cannot hold them."""
    now = {
        "game": request.game.id,
        "algorithm": name_of(request.algorithm),
        "seed": saved["seed"] if request.seed is None else request.seed,
        "own_reward": request.reward is not None,
    }
    _check_same({key: saved.get(key, False) for key in now}, now, Merged(()))


def joint_teams(worlds: WorldSpec) -> list[list[str]]:
    """The roles of the learners that a joint policy would play together, team by team."""
    teams: dict[int, list[str]] = {}
    for role in worlds.roles:
        for seat in role.seats:
            team = worlds.teams[seat] if worlds.options.num_teams else 0
            teams.setdefault(team, []).append(role.name)
    return list(teams.values())


def device_for(game: AnyGame, name: str | Device) -> Device:
    """Another library's environments run in Python, on the CPU."""
    if isinstance(game, ForeignGame):
        name = "cpu" if name == "auto" else name
        if (kind := kind_of(getattr(name, "name", name))) in ("cuda", "cudasim"):
            raise game.lacking(f"The device {kind}, which would hold the worlds,")
    return find_learning_device(name)


def _fitted(
    game: ForeignGame, options: Any, algorithm: type[Algorithm], usual: Mapping[str, Any]
) -> dict[str, Any]:
    """Our games' recipes are tuned to their sizes. Another environment's must be worked out."""
    fitted: dict[str, Any] = scaled_down(world_spec(game, options), algorithm.Recipe(**usual))
    # Far below zero, the mixer's ELU is flat, and no gradient reaches the agents.
    if issubclass(algorithm, QMIX) and (cost := -options.layout.first_reward) > _MOST_STEP_COST:
        fitted["reward_scale"] = float(f"{_MOST_STEP_COST / cost:.1g}")
    return fitted


def _refuse_what_needs_the_engine(
    game: ForeignGame, algorithm: type[Algorithm], given: Mapping[str, Any], moves: Schedule
) -> None:
    for key in ("partners", "bot_shares"):
        if given.get(key):
            raise game.lacking(key)
    if others := [key for key in moves if key not in algorithm.Recipe.names()]:
        raise game.lacking(f"A schedule of {others[0]}, which is no setting of the recipe,")


def _leave_seats_to_partners(merged: Merged) -> None:
    """They take part in every episode, which leaves none for snapshots or for shares of bots."""
    for key, off in {"self_play": False, "bot_shares": None}.items():
        if merged.values.get("partners") and merged.values.get(key):
            if merged.has(key, least=Standing.NAMED):
                raise ValueError(
                    f"{key} from {merged.source_of(key)} would have no effect, since the partners "
                    f"from {merged.source_of('partners')} take part in every episode. Keep one of "
                    "them. A bot can be among the partners"
                )
            merged.put(Layer("the partners", {key: off}, Standing.SUPPLIED))


def _needs_of_joint(
    request: Request, options: Options, recipe: CommonRecipe, merged: Merged
) -> dict[str, Any]:
    """What a joint network changes in our settings. Any of the user's that split it are refused."""
    worlds = world_spec(request.game, options)
    if request.code(recipe).kind == "built_in":
        return {}
    if not any(request.spec(worlds, recipe, role.name).joint for role in worlds.roles):
        return {}
    has_mixed_teams = any(len({*team}) > 1 for team in joint_teams(worlds))
    needs: dict[str, Any] = {}
    if recipe.sharing == "none" or (recipe.sharing == "role" and has_mixed_teams):
        needs["sharing"] = "all" if has_mixed_teams else "role"
    if not options.num_teams:
        needs |= {"self_play": False, "bot_shares": None, "partners": None}
    needs = {key: value for key, value in needs.items() if getattr(recipe, key) != value}
    for key in (key for key in needs if merged.has(key, least=Standing.NAMED)):
        whom = "a whole team" if options.num_teams else "all learners, as there are no teams"
        raise ValueError(
            f"{key}={brief_text(merged.values[key])} from {merged.source_of(key)} would split the "
            f"joint network, which is one policy for {whom}. Leave it out"
        )
    return needs


def _of_run(values: Mapping[str, Any]) -> Layer:
    return Layer("the run", values, Standing.INHERITED)


def _fixed_by_weights(request: Request, init: Description) -> tuple[Layer, Layer]:
    """The options and the settings that give a checkpoint's weights their meaning."""
    game, earlier = request.game, from_plain(init["options"])
    names = [name for name in game.interface_options if name in (*earlier, *game.sensor_options)]
    options = {name: earlier.get(name, getattr(game.options, name)) for name in names}
    shape = INHERITED & {*request.algorithm.Recipe.names()}
    recipe = {name: value for name, value in init["recipe"].items() if name in shape}
    source = "the run that it starts from"
    return Layer(source, options, Standing.INHERITED), Layer(source, recipe, Standing.INHERITED)


def _check_unmoved(stated: Merged, kind: type[Settings], moves: Schedule, given: Merged) -> None:
    """Of what the user's schedule moves, no value but the last may be stated."""
    for key, end in kind._scheduled(moves).items():
        if stated.has(key, least=Standing.STATED) and stated.values[key] != end:
            raise ValueError(
                f"{key}={brief_text(stated.values[key])} from {stated.source_of(key)} would have "
                f"no effect, since the schedule from {given.source_of('schedule', key)} moves "
                f"{key} to {end:g}. Keep one of them"
            )


def _leaves_sensors_open(request: Request) -> bool:
    usual = Layer("", request.game.training_options, Standing.SUPPLIED)
    is_chosen = Merged([usual, *request.options]).values.get("observation") is not None
    return isinstance(request.game, GridGame) and not (is_chosen or request.encoder)


def _with_symbolic_views(game: Any, resolved: Resolved) -> Resolved:
    """The same views, as the kinds that the quickest encoder reads."""

    def symbolic(sensor: Any) -> Any:
        is_view = isinstance(sensor, ImageSensor)
        return dataclasses.replace(sensor, mode="symbolic") if is_view else sensor

    options, sources = resolved
    views = {"observation": each(symbolic, options.observation or game.observation)}
    sources.put(Layer("the trainer, whose views are symbolic", views, Standing.SUPPLIED))
    return Resolved(dataclasses.replace(options, **views), sources)


def _check_same(was: Mapping[str, Any], now: Mapping[str, Any], sources: Merged) -> None:
    if changed := [key for key in {**was, **now} if was.get(key) != now.get(key)]:
        key = next((key for key in changed if sources.has(key, least=Standing.NAMED)), changed[0])
        old, new = (
            checks.shown(each[key]) if key in each else "the default" for each in (was, now)
        )
        advice = ""
        if key == "algorithm":
            advice = ". Pass it as --algorithm FILE.py:CLASS"
        elif sources.has(key, least=Standing.NAMED):
            advice = f" as in {sources.source_of(key)}. Leave that out to go on as it was trained"
        raise ValueError(f"Cannot resume: the run's {key} is {old}, not {new}{advice}")


def check_keys(keys: Iterable[str], recipe: type[CommonRecipe], options: type[Options]) -> None:
    """Each names one number that may change."""
    for key in keys:
        checks.one_of("key of schedule:", key, [*recipe._movable(), *options._movable()])
        if key in recipe.names() and key in options.names():
            raise ValueError(f"The schedule's {key} is both a setting and an option. Rename one")


def check_ends(recipe: CommonRecipe, options: Options) -> None:
    """Both ends of every move are allowed."""
    for steps in (0, 2**53):
        dataclasses.replace(recipe, **recipe._scheduled(recipe.schedule, steps))
        options.changed(options._scheduled(recipe.schedule, steps))
