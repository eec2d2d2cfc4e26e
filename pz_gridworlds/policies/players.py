"""Python policies in the seats of a simulation, each with its own sensors and memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.observations import each, select
from ..engine.runtime.simulation import Simulation
from ..engine.runtime.viewpoint import Viewpoint
from .memory import Memory
from .policy import Actor, Policy, PolicyError, Seat, TextPolicy
from .talk import Talk


class Players:
    """They draw from one generator, role by role and seat by seat.

    Attributes:
        talks: What is said in each world, or only in the first if no policy reads text.
        text_seats: Those of any policies that do.
    """

    def __init__(self, sim: Simulation, policies: Mapping[str, Policy]) -> None:
        self._sim, self._rng = sim, np.random.default_rng()
        self._players: list[_Player | _Crowd] = []
        drawing: list[_Player] = []
        readers = {agent: p for agent, p in policies.items() if isinstance(p, TextPolicy)}
        reader = next(iter(readers.values()), None)
        self.talks = [Talk() for _ in range(sim.num_worlds if reader else 1)]
        self.text_seats = reader.take_seats(sim, policies, self.talks) if reader else None
        by_player = _by_player(sim, {a: p for a, p in policies.items() if a not in readers})
        for (_, alike), run in groupby(by_player, lambda player: _crowd_of(sim, *player)):
            players = list(run)
            if alike:
                seats = [seat for _, (seat,) in players]
                self._players.append(_Crowd(sim, players[0][0].name, alike, seats, self._rng))
                continue
            for policy, seats in players:
                drawing.append(_Player(sim, policy, seats, self._rng, drawing))
                self._players.append(drawing[-1])

    def seed(self, seed: int | None) -> None:
        self._rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state

    def act(self, *, waits: bool = True) -> None:
        """Write every player's next action into the worlds. It `waits` for language models."""
        if self.text_seats:
            self.text_seats.act(waits=waits)
        playing, starting = self._sim.playing(), self._sim.starting()
        for player in self._players:
            player.act(playing, starting)

    def snapshot(self) -> Any:
        return self._rng.bit_generator.state, [player.snapshot() for player in self._players]

    def restore(self, snapshot: Any) -> None:
        self._rng.bit_generator.state, own = snapshot
        for player, state in zip(self._players, own, strict=True):
            player.restore(state)


def _by_player(
    sim: Simulation, policies: Mapping[str, Policy]
) -> Iterator[tuple[Policy, list[int]]]:
    """Each seat alone, save that a joint policy has all its seats in a team together."""
    roster, has_teams = sim.roster, bool(sim.options.num_teams)
    seats = sorted(map(roster.seat_of, policies), key=lambda s: (roster.role_of[s], s))
    for seat in seats:
        policy = policies[roster.names[seat]]
        if not policy.is_joint:
            yield policy, [seat]
            continue
        own = []
        for mate, (name, team) in enumerate(zip(roster.names, roster.teams, strict=True)):
            if has_teams and team != roster.teams[seat]:
                continue
            if policy.is_same(policies.get(name)):
                own.append(mate)
            elif not policy.trained_beside(name):
                raise ValueError(
                    f"{policy.name!r} is a joint policy, so it plays {roster.names[seat]} and "
                    f"{name} together, and cannot be split. Give it all the seats of "
                    + ("a team" if has_teams else "the game, which has no teams")
                )
        if seat == own[0]:
            yield policy, own


def _crowd_of(sim: Simulation, policy: Policy, seats: list[int]) -> tuple[int, Policy | None]:
    """A seat's role, and any policy that can play it in one call with its neighbours."""
    role = sim.roster.role_of[seats[0]]
    if policy.is_joint or policy.draws_once:
        return role, None
    seat = Seat(sim.game, sim.options, sim.roster.group_of(seats), np.random.default_rng(0))
    first, *others = policy.candidates(seat)
    return role, first if first.acts_row_by_row and not others else None


class _Crowd:
    """Neighbouring seats of one policy. It does what a `_Player` for each would, in less time."""

    def __init__(
        self, sim: Simulation, name: str, policy: Policy, seats: list[int], rng: np.random.Generator
    ) -> None:
        self._sim, self._group = sim, sim.roster.group_of(seats)
        first = Seat(sim.game, sim.options, sim.roster.group_of(seats[:1]), rng)
        self._who, self._actor = _who(name, first), policy.actor(first)
        self._view = Viewpoint(sim, seats, *policy.sensors(first))
        self._memory = Memory(len(seats) * sim.num_worlds)  # seat by seat

    def act(self, playing: NDArray[np.bool_], starting: NDArray[np.bool_]) -> None:
        group, count = self._group, len(starting)
        if starting.any():
            self._memory.renew(np.tile(starting, len(group.seats)))
        seen, actions = (
            self._view.read(),
            np.zeros((count, *group.action_shape), group.actions.dtype),
        )
        places, worlds = playing.T[group.seats].nonzero()
        if len(worlds):
            own = select(seen, (worlds, places))
            actions[worlds, places] = _answer(
                self._who, self._memory, self._actor, places * count + worlds, own
            )
        self._sim.write_actions(group, actions)

    def snapshot(self) -> Any:
        return self._memory, self._view.observer.state()

    def restore(self, snapshot: Any) -> None:
        self._memory, frames = snapshot
        _restore_frames(self._view, frames)


def _who(name: str, seat: Seat) -> str:
    return f"The policy {name!r} in the seat of {seat.agent}"


def _answer(who: str, memory: Memory, actor: Actor, rows: NDArray[np.intp], obs: Any) -> Any:
    try:
        return memory.act(actor, rows, obs)
    except Exception as error:
        raise PolicyError(f"{who} raised {error!r}") from error


def _restore_frames(view: Viewpoint, frames: Mapping[str, Any]) -> None:
    for name, array in view.observer.state().items():
        array[...] = frames[name]


class _Player:
    """One seat, or a joint policy's seats. In each episode, one of its candidates plays them."""

    def __init__(
        self,
        sim: Simulation,
        policy: Policy,
        seats: Sequence[int],
        rng: np.random.Generator,
        earlier: Sequence[_Player],
    ) -> None:
        self._sim, self._seats, self._rng, self._is_joint = sim, list(seats), rng, policy.is_joint
        self._groups = [sim.roster.group_of([seat]) for seat in seats]
        first, *others = places = [
            Seat(sim.game, sim.options, group, rng, len(seats)) for group in self._groups
        ]
        self._who = _who(policy.name, first)
        candidates = policy.candidates(first)
        for other in others:
            if other.group.actions.names != first.group.actions.names:
                raise ValueError(f"{self._who} is joint, but {other.agent} has other actions")
            policy.candidates(other)  # which refuses a seat that it does not fit
        self._actors = [candidate.actor(first) for candidate in candidates]
        self._views = [
            [Viewpoint(sim, [k], *candidate.sensors(s)) for k, s in zip(seats, places, strict=True)]
            for candidate in candidates
        ]
        self._memories = [Memory(sim.num_worlds) for _ in candidates]
        self._drawn, self._policy = np.zeros(sim.num_worlds, int), policy
        mates = (other for other in earlier if policy.draws_once and policy.is_same(other._policy))
        self._leader = next(mates, None)  # whose draw it follows

    def act(self, playing: NDArray[np.bool_], starting: NDArray[np.bool_]) -> None:
        if self._leader:
            self._drawn = self._leader._drawn % len(self._actors)
        elif len(self._actors) > 1:
            self._drawn[starting] = self._rng.integers(len(self._actors), size=starting.sum())
        shape = self._groups[0].actions.shape
        actions = np.zeros((len(playing), len(self._seats), *shape), float if shape else int)
        is_playing = playing[:, self._seats].any(axis=1)
        for number, (views, memory) in enumerate(zip(self._views, self._memories, strict=True)):
            memory.renew(starting)
            seen = [view.read() for view in views]
            if len(worlds := np.flatnonzero(is_playing & (self._drawn == number))):
                own = [select(observations, (worlds, 0)) for observations in seen]
                given = (
                    each(lambda *arrays: np.stack(arrays, 1), *own) if self._is_joint else own[0]
                )
                actions[worlds] = self._ask(number, worlds, given)
        for place, group in enumerate(self._groups):
            self._sim.write_actions(group, np.ascontiguousarray(actions[:, place : place + 1]))

    def snapshot(self) -> Any:
        stacks = [view.observer.state() for views in self._views for view in views]
        return self._drawn, self._memories, stacks

    def restore(self, snapshot: Any) -> None:
        self._drawn, self._memories, stacks = snapshot
        views = (view for views in self._views for view in views)
        for view, frames in zip(views, stacks, strict=True):
            _restore_frames(view, frames)

    def _ask(self, number: int, worlds: NDArray[np.intp], observations: Any) -> NDArray[Any]:
        """Checked actions, led by (worlds, its seats)."""
        answer = _answer(
            self._who, self._memories[number], self._actors[number], worlds, observations
        )
        allowed, count = self._groups[0].actions, len(worlds)
        lead, agents = (count, len(self._seats)), [group.agents[0] for group in self._groups]
        try:
            actions = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
            if actions.shape != (
                wanted := (*(lead if self._is_joint else lead[:1]), *allowed.shape)
            ):
                raise ValueError(
                    f"its {count} actions are shaped {actions.shape}, not {wanted}. "
                    "A function gets one observation at a time, unless it is marked with @batched."
                )
            nobody_is_ignored = np.zeros(lead, bool).copy
            actions = actions.reshape(*lead, *allowed.shape)
            return allowed.check_many(actions, agents, nobody_is_ignored)
        except (TypeError, ValueError, RuntimeError) as error:
            raise PolicyError(f"{self._who} gave a wrong action: {error}") from error
