"""One seat in one episode, for whoever reads text and replies with commands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..engine.definition.figures import Board
from ..engine.definition.look import WALL
from ..policies.talk import Talk
from ..rooms.knowledge import UNSEEN, View, is_whole
from .describing import describe
from .errands import Ended, Errand, Moved, NoWay
from .replies import quoted, read_reply
from .routes import Position, cells_of, harmless_step
from .vocabulary import MOST_STEPS, Vocabulary

INVALID = "(invalid reply)"  # in a recording, in place of a command
MOST_EVENTS, MOST_LINES = 6, 24  # in one text


class TextSeat:
    """Call `look` in every position, `take` with a reply if it `is_asked`, and then play `action`.

    Without a `talk` it neither speaks nor hears. With one, it hears the lines from `heard` on.

    Attributes:
        action: The name of its next action.
        command: What that action is a part of, if anything.
    """

    def __init__(self, vocabulary: Vocabulary, talk: Talk | None, heard: int = 0) -> None:
        self.vocabulary, self._talk = vocabulary, talk
        self.is_asked, self.action, self.command = False, "", ""
        self._ground = np.full(vocabulary.shape, UNSEEN, np.uint8)
        self._position: Position | None = None
        self._errand: Errand | None = None
        self._outcome = ""
        self._events: Counter[tuple[int, str]] = Counter()
        self._asked_at: tuple[int, float] | None = None  # the step, and the score then
        self._heard = heard

    def look(self, whole: View, w: Any) -> None:
        """Take in the position of the world `w`, and go on with any command."""
        vocabulary = self.vocabulary
        self._view = view = vocabulary.sight.view(whole, vocabulary.seat)
        details = vocabulary.briefing.details
        self._details = [*details(w, w.agents[vocabulary.seat])] if details else []
        self._asked_at = self._asked_at or (view.time, view.scores[vocabulary.seat])
        for event in view.events:
            self._events.update((event.seat, info) for info in event.infos)
        self._position = self._located(view)
        self.command = ""
        self._go_on()
        # Off the board there is nothing to decide, but a long absence still has its turns.
        is_due = self._position is not None or view.time - self._asked_at[0] >= MOST_STEPS
        self.is_asked = is_due and self._errand is None

    def text(self, max_cycles: int | None) -> str:
        """All that has happened since it was last told, and the position."""
        view = self._view
        limit = f" of {max_cycles}" if max_cycles else ""
        lines = [
            f"Step {view.time}{limit}. Your score: {_number(view.scores[self.vocabulary.seat])}."
        ]
        lines += self._news()
        lines += describe(self.vocabulary, view, self._details)
        return "\n".join([*lines, *self._speech()])

    def mark_told(self) -> None:
        """Its text has been handed over, so the next starts from here."""
        self._asked_at = self._view.time, self._view.scores[self.vocabulary.seat]
        self._outcome, self._heard = "", len(self._talk.lines) if self._talk else 0
        self._events.clear()

    def take(self, reply: str) -> bool:
        """Gives whether the reply is valid. It takes at least one step either way."""
        command, problem, speech = read_reply(reply, self.vocabulary)
        if self._talk:
            self._talk.say(self._view.time, self.vocabulary.seat, speech)
        self.is_asked, self.command = False, str(command or INVALID)
        if command is None:
            self._outcome = f"Your last reply was invalid, and cost you a step: {problem}."
        else:
            self._errand = Errand(command)
            self._go_on()
        if self._errand is None and self._position and not self.vocabulary.can_wait:
            if command:  # a valid reply must not cause a crash that it never asked for
                self.action = harmless_step(self.vocabulary, self._position) or self.action
            self._outcome += f" You cannot stand still, so you then played {self.action}."
        return command is not None

    def _located(self, view: View) -> Position | None:
        assert isinstance(view.stage, Board)
        np.copyto(self._ground, view.stage.ground, where=view.stage.ground != UNSEEN)
        figures: Any = view.figures
        own = [f for seat, _, f in figures if seat == self.vocabulary.seat and is_whole(f)]
        bodies = {cell: seat for seat, _, figure in figures for cell in cells_of(figure)}
        return Position(own[0], self._ground, bodies) if own else None

    def _go_on(self) -> None:
        position, errand = self._position, self._errand
        self.action = self.vocabulary.waiting_action(position.own.facing if position else None)
        if errand is None:
            return
        try:
            self.action, self.command = self._next_action(errand), str(errand.command)
        except Ended as outcome:
            self._errand, self._outcome = None, f"Your command {errand.command}: {outcome}."

    def _next_action(self, errand: Errand) -> str:
        if self._position is None:
            raise Ended("ended, since you were off the board")
        try:
            return errand.next_action(self.vocabulary, self._position)
        except Moved:
            own = (event for event in self._view.events if event.seat == self.vocabulary.seat)
            if causes := [self._words(info) for event in own for info in event.infos]:
                raise Ended(f"ended, since you {' and '.join(causes)}") from None
            raise
        except NoWay:  # things that are out of sight may have gone, though walls stay
            assert isinstance(self._view.stage, Board)
            np.copyto(self._ground, self._view.stage.ground, where=self._ground != WALL)
            return errand.next_action(self.vocabulary, self._position)

    def _news(self) -> Iterator[str]:
        vocabulary, own = self.vocabulary, self.vocabulary.seat
        if self._errand:
            yield f"Your command {self._errand.command} is still running."
        elif self._outcome:
            yield self._outcome
        assert self._asked_at
        step, score = self._asked_at
        gain = round(self._view.scores[own] - score, 3)
        news = [f"you {'earned' if gain > 0 else 'lost'} {_number(abs(gain))}"] if gain else []
        events = sorted(self._events.items(), key=lambda event: event[0][0] != own)
        for (seat, info), count in events[:MOST_EVENTS]:
            who = "you" if seat == own else vocabulary.roster.names[seat]
            news.append(f"{who} {self._words(info)}" + (f" {count} times" if count > 1 else ""))
        news += [f"and {len(events) - MOST_EVENTS} more events"] if events[MOST_EVENTS:] else []
        if news:
            yield f"Since step {step}: {'; '.join(news)}."

    def _words(self, info: str) -> str:
        guide = self.vocabulary.game.guide
        return guide.briefing.words.get(info) or f"({guide.captions[info]})"

    def _speech(self) -> Iterator[str]:
        lines = self._talk.lines[self._heard :] if self._talk else []
        lines = [line for line in lines if line.seat != self.vocabulary.seat]
        if len(lines) > MOST_LINES:
            yield f"{len(lines) - MOST_LINES} earlier lines of talk are left out."
        for step, seat, text in lines[-MOST_LINES:]:
            yield f"At step {step}, {self.vocabulary.roster.names[seat]} said: {quoted(text)}"


def _number(value: float) -> str:
    return f"{round(value, 3) + 0:.12g}"
