"""Plain returns in another library's environment, whose roles are the sides."""

from __future__ import annotations

import contextlib
import copy
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from ..engine.definition.game import Game
from ..engine.runtime.simulation import UNSHAPED
from ..environments.any_game import task_of
from ..environments.foreign.game import ForeignGame, ForeignOptions
from ..environments.foreign.spaces import Layout
from ..environments.foreign.world import SEEDS, ForeignWorld
from ..foundation import checks
from ..foundation.layers import Layer, Standing
from ..foundation.serialise import to_plain
from ..policies import Bot, Policy, PolicySpec, load_policy, resolve
from ..policies.agent_spaces import MASK
from ..policies.algorithms import AlgorithmSpec
from ..policies.history import located
from ..policies.line_up import taking_turns
from ..policies.memory import Memory
from ..policies.naming import CHAT, IMPORTED, imported_policy
from ..policies.policy import Function, PolicyError, Remembering
from ..policies.specs import as_given
from . import cross_play, returns
from .episodes import Progress, Totals
from .statistics import Report

if TYPE_CHECKING:  # these need torch
    from ..policies.networks.member import Member
    from ..policies.networks.trained import Trained

RANDOM = "random"
_MOST_STEPS = 100_000  # of an episode
_ONE_ROW = np.arange(1)
Player = Callable[[ForeignWorld], dict[int, Any]]  # the actions of some seats, within one episode


class Asked(Protocol):
    """What this module reads of an `Evaluation`."""

    @property
    def opponents(self) -> Sequence[PolicySpec] | None: ...
    @property
    def episodes(self) -> int | None: ...
    @property
    def schelling(self) -> bool: ...
    @property
    def scenario(self) -> str | None: ...
    @property
    def options(self) -> Sequence[Layer]: ...
    @property
    def training(self) -> Layer | None: ...
    @property
    def most_steps(self) -> float: ...
    @property
    def only_first_row(self) -> bool: ...


def report(
    asked: Asked,
    game: ForeignGame,
    specs: Sequence[PolicySpec | None],
    seed: int,
    algorithm: AlgorithmSpec | None,
    progress: Progress | None,
) -> Report:
    """Two roles give cross-play. Otherwise there is one line-up, with the opponents last."""
    opponents = checks.sequence("opponents", asked.opponents or ())
    policies = [policy_for(game, spec, algorithm) for spec in (*(specs or [None]), *opponents)]
    first = [asked.training] if asked.training else _trainings(policies[:1])
    options = options_for(asked, game, [*first, *_trainings(policies[1:])])
    episodes, layout = asked.episodes or game.measures.episodes, options.layout
    checks.whole_number("seed", seed, 0, np.inf)

    def play(line_ups: Sequence[Sequence[Policy]]) -> list[Totals]:
        with contextlib.closing(ForeignWorld(game, options)) as world:
            return [totals_of(world, seated, 1 / len(line_ups)) for seated in line_ups]

    def totals_of(world: ForeignWorld, seated: Sequence[Policy], share: float) -> Totals:
        rng, earned = np.random.default_rng(seed), np.zeros((episodes, len(seated)))
        # Drawn first, so that all line-ups meet the same episodes.
        for episode, own_seed in enumerate(rng.integers(SEEDS, size=episodes).tolist()):
            players = [*_players(layout, seated, rng)]
            world.reset(own_seed)
            earned[episode] = _returns(game, world, players, asked.most_steps)
            if progress:
                progress(share / episodes)
        own = np.broadcast_to([each is policies[0] for each in seated], earned.shape)
        return {"return": earned, UNSHAPED: earned, "case": np.arange(episodes), "own": own}

    if has_sides(options) and len(policies) > 1:
        on_second = np.isin(range(len(layout.ids)), layout.roles[1].seats)
        sides, count = cross_play.Sides(on_second, np.ones_like(on_second)), len(specs) or 1
        alone = _cast(layout, policies[:1] * len(layout.ids))
        figures = cross_play.tables(
            play,
            policies[:count],
            policies[count:],
            sides,
            alone,
            game.measures,
            asked.only_first_row,
        )
    else:
        seated = _line_up(game, options, policies)
        figures = {"kind": "returns"} | _cast(layout, seated)
        figures |= returns.figures(play([seated])[0], ())
    return {
        "game": game.name,
        "seed": seed,
        "episodes": episodes,
        "agents": layout.agents,
        "task": str(task_of(game, options)),
        "options": to_plain(options.keywords),
        **figures,
        "notes": [note for each in policies for note in _departures(game, options, each)],
    }


def has_sides(options: ForeignOptions) -> bool:
    """PettingZoo has no teams, so nothing says which of more than two roles belong together."""
    return len(options.layout.roles) == 2


def policy_for(
    game: ForeignGame, spec: PolicySpec | None, algorithm: AlgorithmSpec | None = None
) -> Policy:
    """Of the bots there is only `random`, which is also the default."""
    name = spec.name if isinstance(spec, Bot) else RANDOM if spec is None else spec
    if name == RANDOM:
        return Bot(RANDOM)
    if isinstance(name, str | os.PathLike):
        if os.path.exists(located(name)):
            name = load_policy(name, algorithm=algorithm)
        elif (text := os.fspath(name)).startswith(CHAT):
            raise game.lacking("A language model")
        elif re.fullmatch(IMPORTED, text):
            name = imported_policy(text)
        else:
            raise ValueError(
                f"There is no checkpoint {checks.shown(text)}. Bots need a game on our engine, so "
                f"{game.name} has only {RANDOM}"
            )
    # For what is no name, `resolve` reads nothing of the game.
    policy = name if isinstance(name, Policy) else resolve(cast(Game, game), name)
    if not (isinstance(policy, Function | Remembering) or _is_trained(policy)):
        raise game.lacking(f"The policy {policy.name!r}")
    return policy


def options_for(asked: Asked, game: ForeignGame, trainings: Sequence[Layer]) -> Any:
    """The user's keywords win over those of training, on which policies must otherwise agree."""
    if asked.scenario is not None or asked.schelling:
        raise game.lacking("A Schelling diagram" if asked.schelling else "A scenario")
    if asked.training:  # a study's options, which won over any that the function binds
        trainings = [replace(each, standing=Standing.NAMED) for each in trainings]
    layers = [[training, *asked.options] for training in trainings] or [[*asked.options]]
    first, *others = (game.resolve(each).options for each in layers)
    for training, other in zip(trainings[1:], others, strict=True):
        if names := _differences(first.keywords, other.keywords):
            raise ValueError(
                f"{trainings[0].source} was trained with {_text(first.keywords, names)}, and "
                f"{training.source} with {_text(other.keywords, names)}. State the "
                f"{', '.join(names)} that they should meet with"
            )
    if asked.opponents and len(roles := first.layout.roles) > 2:
        raise ValueError(
            f"Opponents need two sides, and {game.name} has the roles "
            f"{', '.join(role.name for role in roles)}. List a policy for each role instead"
        )
    return first


def _line_up(
    game: ForeignGame, options: ForeignOptions, policies: Sequence[Policy]
) -> list[Policy]:
    """A policy for each seat. They take turns only within a lone role."""
    if len(roles := options.layout.roles) == 1 or len(policies) == 1:
        return taking_turns(options, policies)
    if len(policies) != len(roles):
        raise ValueError(
            f"{game.name} has the roles {', '.join(role.name for role in roles)}. Name one policy "
            f"for all, or one for each, not {len(policies)}"
        )
    by_seat = {seat: own for role, own in zip(roles, policies, strict=True) for seat in role.seats}
    return [by_seat[seat] for seat in sorted(by_seat)]


def _cast(layout: Layout, seated: Sequence[Policy]) -> Report:
    players = {agent: each.name for agent, each in zip(layout.agents, seated, strict=True)}
    return {"policy": " + ".join(dict.fromkeys(players.values())), "players": players}


def _trainings(policies: Sequence[Any]) -> list[Layer]:
    """A checkpoint of a game of ours has no keywords to bring, and is refused when it is seated."""
    return [
        Layer(repr(each.name), each.options, Standing.INHERITED)
        for each in filter(_is_trained, policies)
        if all("environment" in member.facts for member in each.members.values())
    ]


def _returns(
    game: ForeignGame, world: ForeignWorld, players: Sequence[Player], most_steps: float
) -> Any:
    earned, steps = np.zeros(len(world.playing)), 0
    while any(world.playing) and steps < most_steps:
        if (steps := steps + 1) > _MOST_STEPS:
            raise ValueError(
                f"Evaluation needs episodes that end, and one of {game.name} has lasted "
                f"{_MOST_STEPS:,} steps. Give it a time limit"
            )
        actions = {seat: own for player in players for seat, own in player(world).items()}
        earned += world.step([actions[seat] for seat in range(len(earned))])[0]
    return earned


def _players(layout: Layout, seated: Sequence[Any], rng: np.random.Generator) -> Iterator[Player]:
    draws: dict[str, int] = {}  # by checkpoint: which of its members plays
    for seat, policy in enumerate(seated):
        if isinstance(policy, Bot):
            yield _random(layout, seat, rng)
        elif not _is_trained(policy):
            yield _in_python(policy, layout, seat)
        elif policy.is_joint and not all(map(policy.is_same, seated)):
            raise ValueError(f"{policy.name!r} is a joint policy, so it must have all the seats")
        elif seat == 0 or not policy.is_joint:
            seats = range(len(seated)) if policy.is_joint else [seat]
            members, *_ = [_members(policy, layout, each) for each in seats]
            if policy.name not in draws or not policy.draws_once:
                draws[policy.name] = int(rng.integers(2**32))
            yield _network(members[draws[policy.name] % len(members)], layout, seats, rng)


def _random(layout: Layout, seat: int, rng: np.random.Generator) -> Player:
    own = layout.spaces[seat]
    space: spaces.Space[Any] = copy.deepcopy(own.actions)
    space.seed(int(rng.integers(SEEDS)))
    return lambda world: {seat: space.sample(world.obs[seat][MASK] if own.has_mask else None)}


def _network(
    member: Member, layout: Layout, seats: Sequence[int], rng: np.random.Generator
) -> Player:
    """As in training, it also watches while its agent does not play."""
    from ..policies.networks.member import NetworkActor

    actor, memory = NetworkActor(member.network, rng, member.greedy), Memory(1)

    def act(world: ForeignWorld) -> dict[int, Any]:
        obs = {k: np.array([world.obs[seat][k] for seat in seats]) for k in member.spec.inputs}
        if member.spec.joint:
            chosen = memory.act(actor, _ONE_ROW, as_given({k: a[None] for k, a in obs.items()}))[0]
        else:
            chosen = memory.act(actor, _ONE_ROW, as_given(obs))
        return dict(zip(seats, layout.spaces[seats[0]].for_the_environment(chosen), strict=True))

    return act


def _in_python(policy: Function | Remembering, layout: Layout, seat: int) -> Player:
    """It gets the environment's own observations, and gives the environment's own actions."""
    agent, own, memory = layout.ids[seat], layout.spaces[seat], Memory(1)
    who = f"The policy {policy.name!r} in the seat of {agent}"
    (idle,) = own.for_the_environment(np.zeros((1, own.outputs) if own.ranges else 1, int))

    def answer(observation: Any) -> Any:
        if isinstance(policy, Function) and not policy.takes_batches:
            return policy(observation)
        batch = concatenate(own.observed, [observation], create_empty_array(own.observed, 1))
        actor = policy.function if isinstance(policy, Function) else policy.policy
        (action,) = memory.act(actor, _ONE_ROW, batch)
        return action

    def act(world: ForeignWorld) -> dict[int, Any]:
        if not world.playing[seat]:
            return {seat: idle}
        try:
            action = answer(world.as_given[agent])
        except Exception as error:
            raise PolicyError(f"{who} raised {error!r}") from error
        try:
            return {seat: _checked(action, own.actions)}
        except (TypeError, ValueError) as error:
            raise PolicyError(f"{who} gave a wrong action: {error}") from error

    return act


def _checked(action: Any, space: spaces.Discrete[Any] | spaces.Box) -> Any:
    array = np.asarray(action.detach().cpu() if hasattr(action, "detach") else action)
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return checks.whole_number("it", array.tolist(), first, first + int(space.n) - 1)
    if array.shape != space.shape or not np.isfinite(array).all():
        raise ValueError(f"it must be finite numbers, shaped {space.shape}")
    return array.clip(space.low, space.high).astype(space.dtype)


def _members(policy: Trained, layout: Layout, seat: int) -> list[Member]:
    """Those that learnt in this seat, or else any that fit it."""
    from ..policies.networks.trained import policy_name

    role = next(role.name for role in layout.roles if seat in role.seats)
    agent, facts, everyone = layout.agents[seat], layout.facts(seat), policy.members.values()
    usual = policy_name(policy.description["recipe"]["sharing"], role, agent)
    members = [each for each in everyone if each.plays == usual] or [*everyone]
    if fitting := [each for each in members if each.facts == facts]:
        return fitting
    trained = {"environment": policy.game} | members[0].facts
    key = next((key for key in facts if trained.get(key) != facts[key]), "observation")
    raise ValueError(
        f"{policy.name!r} does not fit {agent}: it was trained with {key} = "
        f"{checks.shown(trained.get(key))}, but here that is {checks.shown(facts[key])}"
    )


def _departures(game: ForeignGame, options: ForeignOptions, policy: Any) -> Iterator[str]:
    if not _is_trained(policy):
        return
    if policy.game != game.id:
        yield f"{policy.name!r} was trained in {policy.game}, and plays in {game.id}."
    if names := _differences(trained := policy.options, options.keywords):
        yield (
            f"{policy.name!r} was trained with {_text(trained, names)}, and plays with "
            f"{_text(options.keywords, names)}."
        )


def _is_trained(policy: Policy) -> bool:
    return hasattr(policy, "members")


def _differences(one: Any, other: Any) -> list[str]:
    return [key for key in {**one, **other} if _text(one, [key]) != _text(other, [key])]


def _text(keywords: Any, names: Sequence[str]) -> str:
    return ", ".join(
        f"{name}={keywords[name]!r}" if name in keywords else f"the default {name}"
        for name in names
    )
