"""Visitors who play together, in a room for each round."""

from __future__ import annotations

import asyncio
import itertools
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from datetime import UTC, datetime

from ..rooms.room import TURN_SECONDS, Room
from ..rooms.setup import Setup
from .archive import Archive
from .experiment import Programme, RoundPlan
from .visitor import Visitor

RESULT_SECONDS = 3  # for which an episode's end stays on the screen
START_SECONDS = 30  # for which those who are ready wait for the rest, once a party has formed
EMPTY_SECONDS = 30  # for which a party outlasts its last visitor,
QUIET_SECONDS = 600  # and in an experiment, or while they touch nothing
_GLANCE = 0.25  # seconds between two looks at who is still there
COMMANDS: dict[str, Callable[[Room], None]] = {  # which no experiment takes
    "pause": Room.toggle_pause,
    "restart": Room.restart,
    "slower": lambda room: room.clock.change_speed(-1),
    "faster": lambda room: room.clock.change_speed(1),
}


class Deserted(Exception):
    """Nobody is left to play."""


class Party:
    """`visitors` has a place for each person, or one for a spectator if there are no seats."""

    def __init__(self, programme: Programme, number: int, archive: Archive) -> None:
        self.programme, self._archive = programme, archive
        self.name = f"{datetime.now(UTC):%Y-%m-%d_%H%M%S}_room_{number + 1:03}"
        self.visitors: list[Visitor | None] = [None] * max(programme.players, 1)
        self._seed = secrets.randbits(32) if programme.seed is None else programme.seed + number
        self.rounds, self.place = programme.order(random.Random(self._seed)), 0
        self.room: Room | None = None
        self.last_result: dict[int | None, str] = {}  # by the seat that knows it, or for all
        self.have_read: set[Visitor] = set()  # this round's instructions
        self.first_line = 0  # of talk, for a page that opens: earlier ones may be a leaver's
        self._has_formed = programme.is_experiment
        self._woken, self._heard_at = asyncio.Event(), time.monotonic()

    @property
    def round(self) -> RoundPlan:
        return self.rounds[self.place]

    @property
    def present(self) -> list[Visitor]:
        return [visitor for visitor in self.visitors if visitor and visitor.is_here]

    def seat_of(self, visitor: Visitor) -> int | None:
        seats = self.round.setup.seats
        return seats[self.visitors.index(visitor)] if seats else None

    def free_place(self) -> int | None:
        """Outside an experiment, a newcomer may also take a seat that a bot is keeping warm."""
        for place, visitor in enumerate(self.visitors):
            if not visitor or (self.present and visitor.seconds_away > self.programme.away_seconds):
                return place
        return None

    def attend(self, visitor: Visitor) -> None:
        """They have come, or come back, or done something."""
        room, seat, self._heard_at = self.room, self.seat_of(visitor), time.monotonic()
        if room and seat is not None:
            usual = f"player {self.visitors.index(visitor) + 1}"
            room.names[seat] = visitor.name or usual
            room.offline = room.offline - {seat} if visitor.is_here else room.offline | {seat}
            if seat in room.away:
                room.hand_back(seat)
        # A game that is running takes keys at its own pace.
        if not room or room.is_waiting or room.takes_turns or room.clock.paused:
            self.wake()

    def hear(self, visitor: Visitor, kind: str, what: str = "") -> None:
        """A message that the lobby has checked."""
        self.attend(visitor)
        room, seat = self.room, self.seat_of(visitor)
        if room and kind == "command" and not room.is_waiting:
            COMMANDS[what](room)
            self.wake()
        if not room or seat is None:
            return
        if kind == "ready":
            room.ready(seat)
        elif kind == "press":
            room.press(seat, what)
        elif kind == "release":
            room.people[seat].release(what)
        elif kind == "say":
            room.say(seat, what)
            self.refresh()

    def let_go(self, visitor: Visitor) -> None:
        if self.room and (seat := self.seat_of(visitor)) is not None:
            self.room.people[seat].let_go()
            self.room.unready(seat)
            self.room.offline.add(seat)

    def wake(self) -> None:
        self._woken.set()

    def refresh(self) -> None:
        for visitor in self.present:
            visitor.refresh()

    async def run(self, make_room: Callable[[Setup, int], Awaitable[Room]]) -> None:
        """To the end of an experiment, or until it is `Deserted`."""
        for place, each in enumerate(self.rounds):
            seed = self._seed
            if self.programme.is_experiment:  # each round has its own, wherever it comes
                seed = random.Random(f"{seed} {each.number}").getrandbits(32)
            with closing(await make_room(each.setup, seed)) as room:
                self.room, self.place, self._is_recorded = room, place, False
                self.have_read.clear()
                for visitor in filter(None, self.visitors):
                    self.attend(visitor)
                for _ in range(1) if self.programme.is_experiment else itertools.count():
                    await self._play(room)
                    await self._show_result(room)
                    if room.is_over and not self.programme.is_experiment:
                        room.restart()

    async def _play(self, room: Room) -> None:
        then = ready_at = time.monotonic()
        patience = START_SECONDS + self.programme.wait_seconds * bool(self.round.instructions)
        while not room.is_over:
            now = time.monotonic()
            ready_at = ready_at if room.is_waiting and room.is_anyone_ready else now
            self._mind_seats(room, is_late=now - ready_at > patience)
            for _ in range(room.tick(now - then)):
                if not room.is_over:
                    self._begin_recording(room)
                    room.advance()
            then = now
            await self._rest(now + min(room.seconds_to_step, _GLANCE) * (not room.is_over))

    async def _show_result(self, room: Room) -> None:
        """And go on only with somebody there to see it."""
        self.last_result = {seat: room.scores.verdict(seat) for seat in (None, *room.people)}
        until = time.monotonic() + RESULT_SECONDS
        while room.is_over and (time.monotonic() < until or not self.present):
            await self._rest(time.monotonic() + _GLANCE)

    async def _rest(self, until: float) -> None:
        self._check_deserted()
        self.refresh()
        self._woken.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(until - time.monotonic()):
                await self._woken.wait()

    def _check_deserted(self) -> None:
        away = min((visitor.seconds_away for visitor in self.visitors if visitor), default=1e9)
        limit = self.programme.away_seconds + EMPTY_SECONDS * self._has_formed
        is_quiet = self.programme.players and time.monotonic() - self._heard_at > QUIET_SECONDS
        is_held = self.room and self.room.seconds_to_step > _GLANCE + 1 / self.room.clock.rate
        if away > (QUIET_SECONDS if self.programme.is_experiment else limit) or (
            is_quiet and is_held
        ):
            raise Deserted

    def _mind_seats(self, room: Room, *, is_late: bool) -> None:
        """Bots stand in for those who are gone or late, but never start a round by themselves."""
        if not self._has_formed or (room.is_waiting and not room.is_anyone_ready):
            return
        for seat, visitor in zip(room.people, self.visitors, strict=False):
            is_gone = not visitor or visitor.seconds_away > self.programme.away_seconds
            is_idle = room.missed_turns[seat] * TURN_SECONDS >= START_SECONDS
            if seat not in room.away and (is_gone or is_idle or (is_late and seat in room.awaited)):
                room.hand_over(seat)

    def _begin_recording(self, room: Room) -> None:
        """Only with the first step, when it is known who plays."""
        if self._is_recorded:
            return
        self._is_recorded = self._has_formed = True
        about: dict[str, object] = {"room": self.name}
        stem, each = self.name, self.round
        if self.programme.is_experiment:
            stem += f"_{'practice' if each.practice else 'round'}_{each.number}"
            about |= {"round": each.number, "place": self.place + 1, "practice": each.practice}
            about |= {"order": [other.number for other in self.rounds]}
        about |= {"participants": {room.sim.roster.names[k]: v for k, v in room.names.items()}}
        about |= {"first_person": self.programme.first_person}
        if path := self._archive.new_path(stem):
            room.record(path, about, overwrite=True)
