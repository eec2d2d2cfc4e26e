"""The options of a match, and who takes each seat: for `evaluate`, `rollouts`, `run` and `play`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.resolution import (
    SEATS,
    evaluation_layer,
    place_options,
    resolve_options,
    scenario_of,
    sets_its_place,
)
from ..engine.definition.task import Task, task_names
from ..foundation import checks
from ..foundation.layers import Layer, Merged, Standing
from ..foundation.serialise import to_plain
from .naming import main_bot, resolve
from .policy import Policy, TextPolicy


def line_up(
    game: Game,
    in_turn: Sequence[Policy],
    by_agent: Mapping[str, Policy],
    stated: Sequence[Layer],
    *,
    is_test: bool = False,
    claimed: Collection[str] = (),
) -> tuple[Any, dict[str, Policy]]:
    """The options, and each agent's policy. Some have their own agents, and the rest take turns.

    The bots that a policy trained beside give way to those, and in seats that are `claimed`.
    """
    policies = [*in_turn, *by_agent.values()]
    trainings = brought_by(game, policies)
    if any(isinstance(policy, TextPolicy) for policy in policies):
        trainings = without_sensors(trainings)
    for place, training in enumerate(trainings):
        bots = training.values.get("bots", {}) if len(policies) == 1 else {}
        kept = {agent: bot for agent, bot in bots.items() if agent not in (*by_agent, *claimed)}
        trainings[place] = training.having({**training.values, "bots": kept})
    options = match_options(game, trainings, stated, is_test=is_test)
    if Merged(stated).values.get("scenario"):
        in_turn = [policy.mixed() for policy in in_turn]
        by_agent = {agent: policy.mixed() for agent, policy in by_agent.items()}
    agents = [seat.name for seat in options.all_seats]
    for agent in by_agent:
        if checks.one_of("agent", agent, agents) in options.bot_names:
            name = checks.shown(options.bot_names[agent])
            raise ValueError(f"The seat of {agent} is given to a policy, but {name} holds it")
    seated = taking_turns(options, in_turn or [main_bot(game)], by_agent)
    return options, dict(zip(agents, seated, strict=True))


def taking_turns(
    options: Options, policies: Sequence[Policy], by_agent: Mapping[str, Policy] | None = None
) -> list[Policy]:
    """A policy for each seat. Of several, none may be left out."""
    agents, by_agent = [seat.name for seat in options.all_seats], by_agent or {}
    turns = {agent: seat % len(policies) for seat, agent in enumerate(agents)}
    taken = {turn for agent, turn in turns.items() if agent not in (*by_agent, *options.bot_names)}
    left_out = [policy.name for turn, policy in enumerate(policies) if turn not in taken]
    if left_out and len(policies) > 1:
        raise ValueError(
            f"The policies take the {len(agents)} seats in turn, and none is left for "
            f"{', '.join(map(repr, left_out))}. Name fewer policies, or free a seat"
        )
    return [by_agent.get(agent) or policies[turn] for agent, turn in turns.items()]


def brought_by(game: Game, policies: Sequence[Policy]) -> list[Layer]:
    """The options of each one's training, so that it meets the game that it knows."""
    return [
        Layer(repr(policy.name), options, Standing.INHERITED)
        for policy in policies
        if (options := policy.match_options(game)) is not None
    ]


def without_sensors(trainings: Sequence[Layer]) -> list[Layer]:
    """A partner's sensors must not widen what a language model is told. It still uses them."""
    return [training.without("observation") for training in trainings]


def match_options(
    game: Game, trainings: Sequence[Layer], stated: Sequence[Layer], *, is_test: bool
) -> Any:
    """The user's options win over a test's usual ones, and those over the policies' training.

    Policies that leave the match with different tasks are refused, since no order should decide.
    """
    above = [evaluation_layer(game), *stated] if is_test else stated
    kept = _kept_names(game, Merged(stated).values.get("scenario"))
    trainings = [t.having({k: v for k, v in t.values.items() if k in kept}) for t in trainings]
    first, *others = trainings or [Layer("", {}, Standing.INHERITED)]
    options = resolve_options(game, [first, *above]).options
    unlike = [other for other in others if to_plain(other.values) != to_plain(first.values)]
    for other in unlike:
        tasks = (
            Task.of(game, options),
            Task.of(game, resolve_options(game, [other, *above]).options),
        )
        if names := tasks[0].differences(tasks[1]):
            raise ValueError(
                f"{first.source} was trained with {tasks[0].text(*names)}, and {other.source} with "
                f"{tasks[1].text(*names)}. State the {', '.join(names)} that they should meet with"
            )
    # Sensors and shaping on which they differ are nobody's. Each policy still sees in its own way.
    disputed = [
        name
        for name, value in first.values.items()
        if name not in task_names(game) and any(o.values.get(name) != value for o in unlike)
    ]
    return (
        resolve_options(game, [first.without(*disputed), *above]).options if disputed else options
    )


def departures(game: Game, options: Options, policies: Sequence[Policy]) -> Iterator[str]:
    """A note for each policy, the bots' included, that does not play as it was trained."""
    played = Task.of(game, options)
    seated = [resolve(game, bot) for bot in (options.bots or {}).values()]
    for policy in {id(each): each for each in (*policies, *seated)}.values():
        if (keywords := policy.as_played_in(game, options).trained_with(game)) is not None:
            trained = Task.of(game, keywords)
            if names := played.differences(trained):
                yield (
                    f"{policy.name!r} was trained with {trained.text(*names)}, and plays with "
                    f"{played.text(*names)}."
                )
        for name in game.strangers.keys() & {each.name for each in (*policies, *seated)}:
            if policy.has_trained_beside(name):
                yield f"{policy.name!r} has trained beside {name}, so they are no strangers to it."
        for agent, name in policy.missing_bots.items():
            if agent not in (options.bots or ()):
                yield (
                    f"{policy.name!r} trained beside {name!r} in the seat of {agent}, which a file "
                    "cannot hold. To seat it again, pass bots=."
                )


def _kept_names(game: Game, scenario: str | None) -> set[str]:
    """Of the options of a policy's training, those that a match takes up."""
    names = {*game.options.names()}
    if scenario is not None:
        place = () if sets_its_place(game, scenario_of(game, scenario)) else place_options(game)
        names = {*game.interface_options, *place, "max_cycles"} - {*SEATS}
    return names - {*game.measures.training_only}
