"""From layers of keywords to a game's options. See "Which setting wins" in docs/training.md."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from ...foundation import checks
from ...foundation.files import StoredText
from ...foundation.layers import Layer, Merged, Standing
from ...foundation.serialise import to_plain
from .measures import FOCAL, Scenario
from .options import COMPARISONS, Options

_EVALUATION = "evaluation"
SEATS = ("num_agents", "roles", "num_teams", "bots")


class Configurable(Protocol):
    """What this module reads of a `Game`."""

    overruled_options: ClassVar[Mapping[str, tuple[str, ...]]]
    place_options: ClassVar[tuple[str, ...]]
    paired_options: ClassVar[Mapping[str, str]]

    @property
    def name(self) -> str: ...
    @property
    def options(self) -> type[Options]: ...
    @property
    def scenarios(self) -> Mapping[str, Scenario]: ...
    @property
    def presets(self) -> Mapping[str, Mapping[str, Any]]: ...
    def options_of_task(self, name: str) -> dict[str, Any] | None: ...
    def make_options(self, preset: str | None = None, **keywords: Any) -> Any: ...


class Resolved(NamedTuple):
    options: Any
    sources: Merged


def resolve_options(game: Configurable, layers: Sequence[Layer]) -> Resolved:
    """The `layers` go from ours to the user's, and any may name a `preset` or a `scenario`."""
    merged = merge_options(game, layers)
    game.options.check_names(merged.values)
    with merged.naming_sources():
        options = game.make_options(**merged.values)
        has_own = all(role.observation is not None for role in options.all_roles)
        if has_own and options.observation and merged.has("observation", least=Standing.STATED):
            raise ValueError("observation would have no effect, since all roles have their own")
    if options.bots is not None:  # those of an earlier run stay in the seats that are left
        seats = {seat.name for seat in options.all_seats}
        for agent in options.bots.keys() - seats:
            if not merged.has("bots", agent, least=Standing.NAMED):
                merged.drop("bots", agent)
        options = dataclasses.replace(options, bots=merged.values.get("bots", options.bots) or None)
    return Resolved(options, merged)


def merge_options(game: Configurable, layers: Sequence[Layer]) -> Merged:
    """The keywords, with presets and scenarios spelt out, and without those that give way."""
    names = "preset", "scenario"
    ours = [
        each for layer in layers if layer.standing < Standing.NAMED for each in _spelt(game, layer)
    ]
    stated = [layer for layer in layers if layer.standing >= Standing.NAMED]
    preset = _preset_layer(game, Merged(stated).values.get("preset"))
    layers = [*ours, preset, *stated]
    if (name := Merged(layers).values.get("scenario")) is not None:
        return _in_scenario(game, name, ours, preset, [each.without(*names) for each in stated])
    return _reconciled(game, [layer.without(*names) for layer in layers])


def preset_options(game: Configurable, name: str) -> Mapping[str, Any]:
    """Of one of its `presets`, or of a task by its original implementation's id."""
    is_unlisted = isinstance(name, str) and name not in game.presets
    if is_unlisted and (task := game.options_of_task(name)) is not None:
        return task
    return game.presets[checks.one_of("preset", name, game.presets)]


def evaluation_layer(game: Configurable) -> Layer:
    """What a test plays with, unless the user says."""
    return Layer(
        f"the preset {_EVALUATION!r}", game.presets.get(_EVALUATION, {}), Standing.SUPPLIED
    )


def scenario_of(game: Configurable, name: str) -> Scenario:
    return game.scenarios[checks.one_of(f"{game.name} scenario", name, game.scenarios)]


def map_options(game: Configurable) -> set[str]:
    """Those that say where a game is played."""
    return {"map", "legend", *game.overruled_options.get("map", ())}


def place_options(game: Configurable) -> set[str]:
    """Those that a map or a preset sets, which a trained policy brings to a scenario."""
    presets = (own for name, own in game.presets.items() if name != _EVALUATION)
    return map_options(game).union(game.place_options, *presets)


def sets_its_place(game: Configurable, scenario: Scenario) -> bool:
    return bool(scenario.options.keys() & {"preset", *map_options(game)})


def _spelt(game: Configurable, layer: Layer) -> list[Layer]:
    """A layer of ours, over any preset that it names."""
    preset = _preset_layer(game, layer.values.get("preset"))
    return [dataclasses.replace(preset, standing=layer.standing), layer.without("preset")]


def _preset_layer(game: Configurable, name: str | None) -> Layer:
    values = {} if name is None else preset_options(game, name)
    return Layer(f"the preset {name!r}", values, Standing.NAMED)


def _in_scenario(
    game: Configurable, name: str, ours: list[Layer], preset: Layer, stated: list[Layer]
) -> Merged:
    """The user's options win, but the seats are the scenario's."""
    scenario, source = scenario_of(game, name), f"the scenario {name!r}"
    if sets_its_place(game, scenario) and preset.values.keys() & {"roles", *map_options(game)}:
        raise ValueError(f"Leave out {preset.source}, since {source} sets where it is played")
    own = Layer(source, {**scenario.options, "num_agents": len(scenario.seats)}, Standing.NAMED)
    usual = evaluation_layer(game)
    below = [each.without("scenario") for each in (*ours, usual, preset, *_spelt(game, own))]
    merged = _reconciled(game, [*below, *stated])
    if merged.values.get("num_agents", len(scenario.seats)) != len(scenario.seats):
        place = merged.source_of("num_agents")
        raise ValueError(
            f"The scenario {name} has {len(scenario.seats)} agents, unlike num_agents in {place}"
        )
    merged.put(own.having({"num_agents": len(scenario.seats)}))
    with merged.naming_sources():
        seats = game.options.from_keywords(merged.values).all_seats
    # A scenario names the game's own bots, and never a folder that happens to have such a name.
    named = zip(seats, scenario.seats, strict=True)
    bots = {seat.name: StoredText(bot) for seat, bot in named if bot is not FOCAL}
    theirs = checks.mapping("bots", Merged(stated).values.get("bots") or {})
    merged.put(own.having({"bots": bots | dict(theirs)}))
    return merged


def _reconciled(game: Configurable, layers: Iterable[Layer]) -> Merged:
    """Of two options that cancel each other, the earlier gives way, unless the user stated it."""
    merged = Merged(layers)

    def gives_way(name: str, other: str, below: Standing = Standing.STATED) -> None:
        if merged.is_beneath(name, other) and not merged.has(name, least=below):
            merged.drop(name)

    for ruler, others in game.overruled_options.items():
        for other in others:
            if merged.values.get(ruler) is not None:
                gives_way(other, ruler)
            if other not in SEATS:
                gives_way(ruler, other, below=Standing.NAMED)
    roles = merged.values.get("roles")
    listed = roles if isinstance(roles, list | tuple) else ()
    settings = [getattr(role, "settings", {}) for role in listed]
    gives_way("num_agents", "roles")
    if settings:
        gives_way("num_agents", "num_teams")
        for name in set.intersection(*map(set, settings)):
            gives_way(name, "roles")

    # Even a weight of 0 counts, so that the rows of a sweep differ in that weight alone.
    of_roles = ["roles"] if any(name in own for own in settings for name in COMPARISONS) else []
    for name in (*COMPARISONS, "reward_smoothing", "svo_angle", "svo_form", *of_roles):
        if merged.values.get("collective_reward"):
            gives_way("collective_reward", name)
    for name in COMPARISONS if merged.values.get("collective_reward") else ():
        gives_way(name, "collective_reward")
    _check_pairs(game, merged)
    return merged


def _check_pairs(game: Configurable, merged: Merged) -> None:
    for name, half in game.paired_options.items():
        layer = merged.layer_of(half)
        if not layer or merged.values[half] is None or not merged.is_beneath(half, name):
            continue
        theirs = layer.values.get(name, getattr(game.options, name))
        if layer.standing < Standing.STATED and to_plain(theirs) != to_plain(merged.values[name]):
            raise ValueError(
                f"{name} is from {merged.source_of(name)}, but {half} would still be from "
                f"{layer.source}. State {half} too, or set it to none"
            )
