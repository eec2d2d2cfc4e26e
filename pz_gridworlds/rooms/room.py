"""A room: one match with its clock, keys, scores, talk and recording."""

from __future__ import annotations

import math
import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..foundation.files import PathLike
from ..recordings.recorder import Recorder
from .clock import Clock
from .knowledge import View, whole_view
from .person import Person
from .scores import Scoreboard
from .setup import Setup

TURN_SECONDS = 5  # in a game of turns, how long the first to move waits for the others
_MOST_DRAWS = 5000
_POLL_SECONDS = 0.05


class Room:
    """An episode starts once each person has pressed a key. A shell tells the room the time.

    It never blocks on a language model. Beside people the game goes on without one that is still
    thinking, and without people the clock waits for it.

    Attributes:
        people: By seat.
        names: Of the people, by seat.
        away: The seats of those for whom a bot stands in.
        offline: The seats of those whose keys cannot reach the room. They do not count as people.
        missed_turns: By seat, how many in a row have passed without a key. Nor do these count.
        view: The whole of the present position.
    """

    def __init__(self, setup: Setup, seed: int | None = None) -> None:
        self.setup, self.game = setup, setup.game
        self._match = setup.match(secrets.randbits(32) if seed is None else seed)
        self.sim, roster = self._match.sim, self._match.sim.roster
        self.people = {
            seat: Person(
                self.game,
                roster.action_sets[roster.role_of[seat]],
                roster.names[seat],
                relative=setup.relative_keys,
            )
            for seat in setup.seats
        }
        self.names = {seat: self._match.players[roster.names[seat]] for seat in self.people}
        self.away: set[int] = set()
        self.offline: set[int] = set()
        self.missed_turns: Counter[int] = Counter()
        self.clock = Clock(self.game.steps_per_second)
        self.scores, self.talk = Scoreboard(self.sim), self._match.talk
        self._recorder: Recorder | None = None
        self.restart()

    @property
    def players(self) -> dict[str, str]:
        """Who holds each agent's seat just now."""
        held = self.names | dict.fromkeys(self.away, self.setup.stand_in)
        return self._match.players | {self.sim.roster.names[k]: name for k, name in held.items()}

    @property
    def takes_turns(self) -> bool:
        return self.game.guide.waits_for_keys and bool(self._deciding())

    @property
    def is_anyone_ready(self) -> bool:
        return bool(self._ready - self.away)

    @property
    def awaited(self) -> list[int]:
        """The people for whose keys the start, or the turn, is waiting."""
        if self.is_waiting:
            return [seat for seat in self.people if seat not in self._ready | self.away]
        if self.takes_turns and not self.is_over:
            return [seat for seat in self._deciding() if not self.people[seat].has_tapped]
        return []

    @property
    def seconds_to_step(self) -> float:
        """Unless somebody presses a key first."""
        if self.is_over or self.is_waiting or self.clock.paused:
            return math.inf
        if self._awaits_models:
            return _POLL_SECONDS
        if not self.takes_turns:
            return self.clock.seconds_to_step
        if not self.awaited:
            return 0
        return math.inf if self._turn_left is None else max(self._turn_left, 0)

    def rehearse(self) -> None:
        """Compile all that play will need, so that no key has to wait. It spoils the room."""
        self.advance(asks=False)
        for seat in self.people:
            self.hand_over(seat)
        self.advance(asks=False)

    def record(
        self, path: PathLike, about: Mapping[str, Any] | None = None, *, overwrite: bool = False
    ) -> None:
        """From the present position, with whatever has been said."""
        self._recorder = Recorder(
            self.sim,
            path,
            self.players,
            people=self._present(),
            about=about,
            overwrite=overwrite,
            talk=self.talk,
        )
        self._recorder.add()
        self._recorder.add_talk()

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()

    def restart(self) -> None:
        """It draws again if the game has left a person's seat empty, or lent it to a bot."""
        for _ in range(_MOST_DRAWS):
            self._match.reset()
            if self.sim.playing()[0, list(self.people)].all():
                break
        else:
            raise ValueError(
                f"With these options, {self.game.name} leaves a person's seat empty, or gives it "
                "to a bot. Change them, or seat fewer people"
            )
        self._ready: set[int] = set()
        self._awaits_models = False
        self._turn_left: float | None = None
        self.is_waiting, self.clock.paused = bool(self.people.keys() - self.away), False
        for person in self.people.values():
            person.forget_taps()
        self._keep()

    def ready(self, seat: int) -> None:
        self._ready.add(seat)
        self.is_waiting = self.is_waiting and bool(self.awaited)

    def unready(self, seat: int) -> None:
        """For a seat that is left before the start."""
        self._ready.discard(seat)

    def press(self, seat: int, button: str) -> None:
        self.ready(seat)
        self.people[seat].press(button)
        if self.is_waiting:  # it would be stale by the start
            self.people[seat].forget_taps()

    def toggle_pause(self) -> None:
        self.clock.paused = not (self.clock.paused or self.is_waiting)
        self.is_waiting = False

    def say(self, seat: int, text: str) -> None:
        self.talk.say(self.view.time, seat, text)
        if self._recorder:
            self._recorder.add_talk()

    def hand_over(self, seat: int) -> None:
        """A bot plays for this person from the next step on."""
        self.away.add(seat)
        self._match.seat_bot(seat, self.setup.stand_in)
        self.ready(seat)

    def hand_back(self, seat: int) -> None:
        self.away.remove(seat)
        del self.missed_turns[seat]
        self._match.seat_bot(seat, None)
        self.unready(seat)

    def tick(self, seconds: float) -> int:
        """Let so much time pass. Gives the number of steps that are then due."""
        is_held = self.is_over or self.is_waiting
        if not is_held:
            self._consult()
        if not self.takes_turns:
            return self.clock.tick(seconds, is_held=is_held)
        if is_held or self.clock.paused or len(self.awaited) == len(self._deciding()):
            self._turn_left = None
            return 0
        self._turn_left = TURN_SECONDS if self._turn_left is None else self._turn_left - seconds
        return self.seconds_to_step == 0

    def advance(self, *, asks: bool = True) -> None:
        """One step. It then `asks` any language models that need a command."""
        if self._awaits_models:
            return
        late = self.awaited if self._turn_left is not None else ()
        self.missed_turns = Counter({seat: self.missed_turns[seat] + 1 for seat in late})
        figures = {seat: figure for seat, _, figure in self.view.figures}
        present = (seat for seat in self.people if seat not in self.away)
        actions = {seat: self.people[seat].choose(figures.get(seat)) for seat in present}
        self._match.step(actions, waits=False)
        self.is_waiting, self._turn_left = False, None
        self._keep()
        if self.is_over:
            self.scores.count_win()
        elif asks:
            self._consult()

    def _consult(self) -> None:
        self._awaits_models = self._match.consult() and not self.people
        if self._recorder:
            self._recorder.add_talk()

    def _keep(self) -> None:
        self.is_over = bool(self._match.done[0])
        self.view: View = whole_view(self.sim)
        if self._recorder:
            self._recorder.add(self.players, self._present())

    def _present(self) -> list[str]:
        absent = self.away | self.offline | self.missed_turns.keys()
        return [self.sim.roster.names[seat] for seat in self.people if seat not in absent]

    def _deciding(self) -> list[int]:
        finished = self.sim.agents["finished"][0]
        return [seat for seat in self.people if not (seat in self.away or finished[seat])]
