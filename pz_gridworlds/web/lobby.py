"""Who has come, and with whom they play."""

from __future__ import annotations

import asyncio
import hashlib
import itertools
import sys
import time
from collections.abc import Mapping
from typing import Any

from ..foundation.checks import printable
from ..policies.talk import MAX_LETTERS, one_line
from ..rooms.person import BUTTONS
from ..rooms.room import Room
from ..rooms.setup import Setup
from .archive import DETAILS, Archive, Register
from .experiment import Programme
from .party import COMMANDS, Deserted, Party
from .visitor import Progress, Visitor

MAX_NAME = 100
_ENDINGS = ("finished", "unmatched", "left")  # after which a participant may not play again
_BREATH = 0.01  # seconds
_UNSEATED = 1000  # visitors who are in no party


class Refusal(Exception):
    """Its message is for the visitor."""


class Lobby:
    """It lives in one event loop, with all its parties."""

    def __init__(
        self, programme: Programme, archive: Archive, register: Register | None, max_rooms: int
    ) -> None:
        self.programme, self._archive, self._register = programme, archive, register
        self._max_rooms = max_rooms
        self._numbers = itertools.count(register.earlier_rooms if register else 0)
        self._visitors: dict[tuple[str, str], Visitor] = {}
        self._parties: dict[Party, asyncio.Task[None]] = {}
        self.party_of: dict[Visitor, Party] = {}
        self.deadlines: dict[Visitor, float] = {}  # of those in the waiting room
        self._building = asyncio.Lock()

    def arrive(self, link: Mapping[str, str]) -> Visitor:
        """From the parameters of their link. Any earlier connection of theirs is dismissed."""
        token, name = link.get("token", ""), link.get("participant") or link.get("PROLIFIC_PID", "")
        if max(len(token), len(name)) > MAX_NAME or not token:
            raise Refusal(
                f"This link is broken. A participant's id has at most {MAX_NAME} letters."
            )
        if name.startswith("{{"):  # or all who got that link would be one participant
            raise Refusal(
                "This link has a placeholder where your id should be. Open it from Prolific."
            )
        if not (name := one_line(name)) and self.programme.is_experiment:
            name = f"anonymous-{hashlib.sha256(token.encode()).hexdigest()[:12]}"
        key = (name, "") if name else ("", token)
        visitor = self._visitors.get(key)
        if visitor and visitor.is_here and visitor.token != token:
            raise Refusal("You have this open in another tab. Close that, and reload this page.")
        if not visitor or not (visitor in self.party_of or self._is_in_experiment(visitor)):
            details = {k: one_line(link.get(k, "")) for k in DETAILS}
            visitor = self._visitors[key] = self._admit(Visitor(name, token, details))
        visitor.refresh()
        visitor.token, visitor.changed = token, asyncio.Event()
        if party := self.party_of.get(visitor):
            party.let_go(visitor)
            party.attend(visitor)
        self._match()
        return visitor

    def leave(self, visitor: Visitor) -> None:
        visitor.changed, visitor.left_at = None, time.monotonic()
        if party := self.party_of.get(visitor):
            party.let_go(visitor)

    def hear(self, visitor: Visitor, message: Any) -> None:
        """Anything that the page would not send is refused."""
        match message:
            case ["begin"]:
                return self._begin(visitor)
            case ["ready"]:
                is_allowed = True
            case ["press" | "release", button]:
                is_allowed = button in BUTTONS
            case ["say", str(text)]:
                is_allowed = self.programme.talk and len(text) <= MAX_LETTERS
            case ["command", str(name)]:
                is_allowed = name in COMMANDS and not self.programme.is_experiment
            case _:
                is_allowed = False
        if not is_allowed:
            raise Refusal("The page has sent something that is not allowed. Reload it.")
        if party := self.party_of.get(visitor):
            party.hear(visitor, *message)

    async def keep(self) -> None:
        """Mind the waiting room, and forget those who are long gone."""
        while True:
            await asyncio.sleep(0.25)
            self._match()
            for visitor, deadline in list(self.deadlines.items()):
                if time.monotonic() > deadline:
                    del self.deadlines[visitor]
                    self._move(visitor, "unmatched" if visitor.is_here else "reading")
                visitor.refresh()
            for key, visitor in list(self._visitors.items()):
                is_placed = visitor in self.party_of or visitor in self.deadlines
                if not is_placed and visitor.seconds_away > self.programme.away_seconds:
                    del self._visitors[key]

    @property
    def waiting(self) -> list[Visitor]:
        return [visitor for visitor in self.deadlines if visitor.is_here]

    def _is_in_experiment(self, visitor: Visitor) -> bool:
        return self.programme.is_experiment and visitor.stage != "failed"

    def _admit(self, visitor: Visitor) -> Visitor:
        if len(self._visitors) - len(self.party_of) >= _UNSEATED:
            raise Refusal("The server is full. Try again in a few minutes.")
        earlier: Any = self._register and self._register.stage_of(visitor.name)
        if earlier in _ENDINGS:
            visitor.stage = earlier
            return visitor
        places = (
            () if self.programme.is_experiment else ((p, p.free_place()) for p in self._parties)
        )
        party, place = next((each for each in places if each[1] is not None), (None, 0))
        if not party and len(self._parties) >= self._max_rooms:
            raise Refusal("All rooms are full. Try again in a few minutes.")
        if self.programme.is_experiment:
            self._move(visitor, "reading")
        else:
            self._seat(visitor, party or self._new_party(), place or 0)
        return visitor

    def _begin(self, visitor: Visitor) -> None:
        """They have read the instructions, or a round's."""
        if party := self.party_of.get(visitor):
            party.have_read.add(visitor)
            party.attend(visitor)
        elif visitor.stage == "reading":
            self._move(visitor, "waiting")
            self.deadlines[visitor] = time.monotonic() + self.programme.wait_seconds
            self._match()

    def _match(self) -> None:
        count = self.programme.players
        while count and len(self.waiting) >= count and len(self._parties) < self._max_rooms:
            party = self._new_party()
            for place, visitor in enumerate(self.waiting[:count]):
                del self.deadlines[visitor]
                self._seat(visitor, party, place)

    def _seat(self, visitor: Visitor, party: Party, place: int) -> None:
        if gone := party.visitors[place]:
            del self.party_of[gone]
            party.first_line = len(party.room.talk.lines) if party.room else 0
        party.visitors[place], self.party_of[visitor] = visitor, party
        self._move(visitor, "playing", party)

    def _move(self, visitor: Visitor, stage: Progress, party: Party | None = None) -> None:
        visitor.stage = stage
        if self._register:
            self._register.note(visitor, party.name if party else "")
        visitor.refresh()

    def _new_party(self) -> Party:
        party = Party(self.programme, next(self._numbers), self._archive)
        self._parties[party] = asyncio.create_task(self._host(party))
        return party

    async def _host(self, party: Party) -> None:
        """An error ends one party, and no other."""
        ending: Progress = "finished"
        try:
            await party.run(self._make_room)
        except Deserted:
            ending = "left"
        except Exception as error:
            ending = "failed"
            print(f"Error in {party.name}: {printable(str(error) or repr(error))}", file=sys.stderr)
        del self._parties[party]
        for visitor in filter(None, party.visitors):
            del self.party_of[visitor]
            was_gone = ending == "finished" and visitor.seconds_away > self.programme.away_seconds
            self._move(visitor, "left" if was_gone else ending, party)

    async def _make_room(self, setup: Setup, seed: int) -> Room:
        """That takes as long as thirty steps, so those that fall due get in between two rooms.

        A thread would delay them more, by taking the interpreter's lock at each write.
        """
        async with self._building:
            await asyncio.sleep(_BREATH)
            return Room(setup, seed)
