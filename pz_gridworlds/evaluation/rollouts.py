"""`rollouts`: whole episodes as arrays, for imitation, offline learning and analysis."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import registry
from ..engine.definition.game import Game
from ..engine.definition.observations import each
from ..engine.definition.options import Options
from ..engine.definition.roster import Group, Roster
from ..engine.sensors.observer import Observer, sensor_bytes
from ..environments.game_files import refuse_foreign
from ..foundation import checks
from ..foundation.layers import ARGUMENTS, Layer
from ..policies import Policy, PolicySpec, resolve
from ..policies.algorithms import AlgorithmSpec
from ..policies.line_up import line_up
from ..policies.match import Match, actions_taken

_FIRST_STEPS = 64  # that there is room for, where episodes have no limit
_BYTES_OF_RESULTS = 7  # a reward and three flags


def rollouts(
    game: str | Game,
    policies: PolicySpec | Sequence[PolicySpec] | Mapping[str, PolicySpec] | None = None,
    *,
    episodes: int = 1,
    seed: int | None = 0,
    algorithm: AlgorithmSpec | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Play whole episodes, and keep every step of every seat. See docs/evaluation.md.

    Args:
        game: A game or its name.
        policies: One for all seats, a list that takes the seats in turn, or a dict by agent. Each
            is named as in `evaluate`. The game's first bot plays any seat that is left.
        episodes: How many to play.
        seed: Episode `k` is world `k` of a batch with this seed and the same `bots`.
        algorithm: A method of your own, for a checkpoint that has its network.
        **options: The game's options, over those that a checkpoint was trained with.

    Returns:
        `obs`, `actions`, `rewards`, `terminated`, `truncated` and `active`, as arrays led by
        (episodes, steps, agents). `obs` has one more step. Outside an agent's episode all are 0.
        Where roles differ in their spaces, `obs` and `actions` are dicts by role.
    """
    refuse_foreign(game)
    game = registry.find(game)
    episodes = checks.whole_number("episodes", episodes, 1, math.inf)
    chosen, seated = seated_in_turn(game, policies, algorithm, options)
    if not game.episodes.always_ends and chosen.max_cycles is None:
        raise ValueError("Rollouts need episodes that end: set max_cycles")
    roster = Roster(game, chosen)
    seats = ([s for s, own in enumerate(roster.role_of) if own == r] for r in {*roster.role_of})
    roles = sorted(map(roster.group_of, seats), key=lambda role: role.seats)
    step_bytes = episodes * sum(_bytes_of_step(game, chosen, role) for role in roles)
    record = _Record(step_bytes, chosen.max_cycles)

    match = Match(game, chosen, seated, episodes, seed)
    observers = [Observer(match.sim.mount, role.observation, role.seats) for role in roles]
    spaces = [(o.space(), role.actions.space()) for o, role in zip(observers, roles, strict=True)]
    join = joiner(roles, is_alike=all(each == spaces[0] for each in spaces))

    def observations(is_shown: NDArray[np.bool_]) -> Any:
        return join([o.pack(o.read(range(episodes))) for o in observers], is_shown)

    match.reset()
    agents = match.sim.agents
    record.add(obs=observations(match.sim.playing()))
    while not match.done.all():
        active = match.sim.playing() & ~match.done[:, None]
        match.step()
        has_ended = active & agents["finished"]
        record.add(
            obs=observations(active),
            actions=join([actions_taken(match.sim, role) for role in roles], active),
            rewards=np.where(active, agents["reward"], 0).astype(np.float32),
            terminated=has_ended & ~agents["cut_short"],
            truncated=has_ended & agents["cut_short"],
            active=active,
        )
    return record.arrays()


class _Record:
    """Arrays that are filled a step at a time. Memory that no step has reached costs nothing."""

    def __init__(self, step_bytes: int, most_steps: int | None) -> None:
        self._step_bytes = step_bytes
        self._arrays: dict[str, Any] = {}
        self._lengths: dict[str, int] = {}
        self._make_room((most_steps or _FIRST_STEPS) + 1)

    def add(self, **steps: Any) -> None:
        for name, values in steps.items():
            step = self._lengths.get(name, 0)
            if step == 0:
                self._arrays[name] = _map(lambda new: self._resized(new[:, None][:, :0]), values)
            if step == self._room:
                self._make_room(2 * self._room)
            _map(partial(_put, step), self._arrays[name], values)
            self._lengths[name] = step + 1

    def arrays(self) -> dict[str, Any]:
        return {
            name: _map(itemgetter(np.s_[:, : self._lengths[name]]), arrays)
            for name, arrays in self._arrays.items()
        }

    def _make_room(self, steps: int) -> None:
        if (size := steps * self._step_bytes) > checks.MAX_BATCH_BYTES:
            raise ValueError(
                f"These rollouts would take up to {size / 2**30:,.1f} GiB, and the limit is "
                f"{checks.MAX_BATCH_BYTES // 2**30} GiB. Ask for fewer episodes at a time, a lower "
                "max_cycles or smaller observations."
            )
        self._room = steps
        self._arrays = _map(self._resized, self._arrays)

    def _resized(self, old: NDArray[Any]) -> NDArray[Any]:
        new = np.zeros((len(old), self._room, *old.shape[2:]), old.dtype)
        new[:, : old.shape[1]] = old
        return new


def seated_in_turn(
    game: Game, specs: Any, algorithm: AlgorithmSpec | None, keywords: Mapping[str, Any]
) -> tuple[Options, list[Policy]]:
    """The options, and each seat's policy."""
    in_turn, by_agent = [], {}
    if isinstance(specs, Mapping):
        by_agent = {agent: resolve(game, spec, algorithm) for agent, spec in specs.items()}
    else:
        listed = specs if isinstance(specs, list | tuple) else [specs]
        in_turn = [resolve(game, spec, algorithm) for spec in listed]
    options, seated = line_up(game, in_turn, by_agent, [Layer(ARGUMENTS, keywords)])
    return options, list(seated.values())


def _bytes_of_step(game: Game, options: Options, role: Group) -> int:
    seen = sensor_bytes(role.observation, game, options) // 2  # without its history
    return len(role.seats) * (seen + 8 * math.prod(role.actions.shape) + _BYTES_OF_RESULTS)


def joiner(roles: Sequence[Group], is_alike: bool) -> Callable[[Sequence[Any], Any], Any]:
    """From each role's arrays to one for all seats, or to a dict by role, with zeros elsewhere."""
    order = np.argsort([seat for role in roles for seat in role.seats])

    def masked(values: Any, is_kept: NDArray[np.bool_]) -> Any:
        return each(lambda array: np.where(is_kept.T, array.T, 0).T.astype(array.dtype), values)

    def join(by_role: Sequence[Any], is_kept: NDArray[np.bool_]) -> Any:
        if is_alike:
            return masked(each(lambda *own: np.concatenate(own, 1)[:, order], *by_role), is_kept)
        return {r.name: masked(v, is_kept[:, r.seats]) for r, v in zip(roles, by_role, strict=True)}

    return join


def _put(step: int, kept: NDArray[Any], new: NDArray[Any]) -> None:
    kept[:, step] = new


def _map(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """As `each`, through dicts within dicts."""
    if isinstance(first, dict):
        return each(partial(_map, function), first, *others)
    return function(first, *others)
