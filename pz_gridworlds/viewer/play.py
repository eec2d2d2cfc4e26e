"""Playing a match in the window."""

from __future__ import annotations

from functools import partial

import pygame

from ..policies.match import Match
from .interactive import Interactive
from .keyboard import LAYOUTS, Human
from .recording import Recorder
from .strips import Hints

_SECONDS_BETWEEN_EPISODES = 2


def people(count: int) -> list[Human]:
    """One person may use either set of keys."""
    if count == 1:
        return [Human("you", list(LAYOUTS))]
    return [Human(f"player {index + 1}", [LAYOUTS[index]]) for index in range(count)]


class Play(Interactive):
    """With people in it, an episode waits for the first of their keys. Without, episodes go on."""

    def __init__(self, match: Match, recorder: Recorder | None = None) -> None:
        super().__init__(match.sim, match.players)
        self._match, self._recorder = match, recorder
        policies = enumerate(match.policies.values())
        self._people = {seat: policy for seat, policy in policies if isinstance(policy, Human)}
        for seat, person in self._people.items():
            person.facing = partial(self._facing, seat)
        self.renderer.watched = min(self._people, default=0)
        self.renderer.people = {seat: person.name for seat, person in self._people.items()}
        self.renderer.standings.wins = [0] * (self.sim.options.num_teams or 0)
        self._takes_turns = self.sim.game.guide.waits_for_keys and bool(self._people)
        self.restart()

    @property
    def is_over(self) -> bool:
        return bool(self._match.done[0])

    def advance(self) -> None:
        self._is_waiting = False
        self._match.step()
        self._keep()
        standings = self.renderer.standings
        if self.is_over and standings.wins and standings.winner is not None:
            standings.wins[standings.winner] += 1

    def tick(self, seconds: float) -> int:
        if self.is_over and not (self._people or self.paused):
            self._seconds_over += seconds
            if self._seconds_over > _SECONDS_BETWEEN_EPISODES:
                self.restart()
        if self._takes_turns:
            return not self.paused and all(person.has_tapped for person in self._people.values())
        return super().tick(seconds)

    def restart(self) -> None:
        self._match.reset()
        self._seconds_over = 0.0
        self.paused = self._is_waiting = bool(self._people)
        for person in self._people.values():
            person.forget_taps()
        self._keep()

    def handle(self, event: pygame.Event, size: tuple[int, int]) -> None:
        for person in self._people.values():
            if person.handle(event) and self._is_waiting:
                self.paused = self._is_waiting = False

    def hints(self) -> list[Hints]:
        names = self.sim.roster.names
        return [
            [("", f"{p.name} ({names[seat]}):"), *p.hints()] for seat, p in self._people.items()
        ]

    def notice(self) -> str:
        if not (self._is_waiting and self.paused):
            return super().notice()
        return "Each key takes one turn" if self._takes_turns else "Press one of your keys to start"

    def _keep(self) -> None:
        self.renderer.visit()
        if self._recorder:
            self._recorder.add()

    def _facing(self, seat: int) -> int | None:
        w = self.sim.worlds[0]
        agent = w.agents[seat]
        return getattr(self.sim.game.figure(w, agent), "facing", None) if agent.on_board else None
