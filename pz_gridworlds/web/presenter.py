"""All that one visitor is sent. What is not put on their screen here, they cannot learn."""

from __future__ import annotations

import math
import time

from ..policies.talk import MAX_LETTERS
from ..rooms.knowledge import View
from ..rooms.person import LAYOUTS, key_hints
from ..rooms.room import Room
from .lobby import Lobby
from .party import Party
from .screen import Message, Screen
from .visitor import Visitor

_COMMANDS = {"p": "pause", "r": "restart", "-": "slower", "+": "faster", "=": "faster"}
_COMMAND_HINTS = [("P", "pause"), ("R", "restart"), ("- +", "speed")]
_OLD_LINES = 50  # of talk, that a reloaded page gets


class Presenter:
    """For one connection."""

    def __init__(self, lobby: Lobby, visitor: Visitor) -> None:
        self._lobby, self._programme, self._visitor = lobby, lobby.programme, visitor
        self._screen = Screen(self._programme.wording)
        self._room: Room | None = None
        self._view: View | None = None
        self._names: tuple[object, ...] = ()
        self._heard = 0
        self._screen.show_heading(self._programme.rounds[0].setup.game)

    def update(self) -> Message:
        party = self._lobby.party_of.get(self._visitor)
        if party and party.room:
            is_unread = party.room.is_waiting and self._visitor not in party.have_read
            text = party.round.instructions if is_unread else ""
            # Only Enter or a click dismisses it, since keys from the last round may still come.
            card = {"title": _title(party), "text": text, "button": "Continue", "firm": True}
            self._screen.show(card=card if text else None)
            self._show_room(party, party.room, party.seat_of(self._visitor))
        else:
            self._screen.show(card=self._card())
        return self._screen.take()

    def _card(self) -> Message:
        programme, visitor = self._programme, self._visitor
        match visitor.stage:
            case "reading":
                return {
                    "title": "Instructions",
                    "text": programme.instructions or "Your aim is at the top of this page.",
                    "button": "Continue",
                }
            case "waiting":
                missing = programme.players - len(self._lobby.waiting)
                left = math.ceil(max(self._lobby.deadlines[visitor] - time.monotonic(), 0))
                wanted = _more_players(missing) if missing > 0 else "a free room"
                text = f"Waiting for {wanted}, for at most {left} s more. Keep this page open."
                return {"title": "The waiting room", "text": text}
            case "playing":
                return {"title": "One moment", "text": "The game is being set up."}
            case "finished":
                text = "That was the last round." + _announce(programme.completion_code)
                return {"title": "Thank you", "text": text, "code": programme.completion_code}
            case "unmatched":
                text = "No game could be started in time." + _announce(programme.unmatched_code)
                return {
                    "title": "Thank you for waiting",
                    "text": text,
                    "code": programme.unmatched_code,
                }
            case "left":
                text = "The game has ended while you were away."
                return {"title": "The room has closed", "text": text}
        text = "The server has met an error. That is not your fault: tell whoever sent the link."
        return {"title": "The game has stopped", "text": text}

    def _show_room(self, party: Party, room: Room, seat: int | None) -> None:
        screen, programme = self._screen, self._programme
        if room is not self._room:
            self._room, self._heard = room, max(len(room.talk.lines) - _OLD_LINES, party.first_line)
            screen.show_game(room.sim)
            self._show_guide(party, room, seat)
        # An experiment never says who or what holds another seat.
        agents, own = room.sim.roster.names, {} if seat is None else {seat: "you"}
        others = {k: name for k, name in room.names.items() if k not in room.away}
        if programme.is_experiment:  # with talk, all are tagged alike, to tell who has spoken
            others = dict(enumerate(agents)) if programme.talk else {}
        marks = others | own
        blind = seat if programme.first_person else None
        if room.view is not self._view or self._names != (*marks.items(),):
            view = room.view if blind is None else room.setup.sight.view(room.view, blind)
            screen.show_view(view._replace(events=()) if room.view is self._view else view, marks)
            players = {} if programme.is_experiment else room.players
            screen.show_scores(view, room.scores, players | {agents[k]: own[k] for k in own})
            self._view, self._names = room.view, (*marks.items(),)
        lines, self._heard = room.talk.lines[self._heard :], len(room.talk.lines)
        screen.append("talk", [[marks.get(k, agents[k]), text] for _, k, text in lines])
        screen.show(
            pace=1 / room.clock.rate,
            status=self._status(party, room, seat, blind),
            asks=room.is_waiting and seat in room.awaited,
        )

    def _show_guide(self, party: Party, room: Room, seat: int | None) -> None:
        programme, person = self._programme, None if seat is None else room.people[seat]
        hints = person.hints() if person else []
        keys = [*key_hints(person, LAYOUTS[0])] if person else []
        keys += [("T", "talk")] if programme.talk and person else []
        self._screen.show(
            you=seat,
            round=_title(party) if programme.is_experiment else "",
            instructions=f"{programme.instructions}\n\n{party.round.instructions}".strip(),
            controls={
                "hints": keys if programme.is_experiment else keys + _COMMAND_HINTS,
                "keys": {key: button for layout in LAYOUTS for button, key in layout.items()},
                "buttons": {b: text for buttons, text in hints for b in buttons if "+" not in b},
                "commands": {} if programme.is_experiment else _COMMANDS,
                "talk": MAX_LETTERS if programme.talk and person else 0,
            },
        )

    def _status(self, party: Party, room: Room, seat: int | None, blind: int | None) -> str:
        if room.is_over:
            return room.scores.verdict(blind)
        if seat in room.away:
            return "A bot is playing for you. Press a key to take over"
        if room.is_waiting and seat in room.awaited:
            last = party.last_result.get(blind)
            return f"{last}. Press a key to start the next" if last else "Press a key to start"
        if room.clock.paused or not room.awaited:
            return room.clock.notice
        if seat in room.awaited:
            return "Your turn: each key takes one"
        if self._programme.is_experiment:
            return "Waiting for the others"
        places = zip(room.people, party.visitors, strict=True)
        here = [room.names[k] for k, v in places if k in room.awaited and v and v.is_here]
        missing = len(room.awaited) - len(here)
        return f"Waiting for {', '.join([*here, *([_more_players(missing)] if missing else [])])}"


def _title(party: Party) -> str:
    real = [each.number for each in party.rounds if not each.practice]
    if party.round.practice:
        return "Practice"
    return f"Round {real.index(party.round.number) + 1} of {len(real)}"


def _more_players(count: int) -> str:
    return f"{count} more player{'s' if count > 1 else ''}"


def _announce(code: str) -> str:
    return " Your completion code is:" if code else ""
