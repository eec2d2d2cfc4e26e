"""A room in the window."""

from __future__ import annotations

import pygame

from ..rooms.person import LAYOUTS, key_hints
from ..rooms.room import Room
from .interactive import Interactive
from .strips import Hints

_SECONDS_BETWEEN_EPISODES = 2


class Play(Interactive):
    """Up to two people share the keyboard, and one alone may use either set of keys.

    Without people, episodes go on.
    """

    def __init__(self, room: Room) -> None:
        super().__init__(room.sim, room.players, room.clock)
        self.room, self._seconds_over = room, 0.0
        self._buttons = {
            key: (seat, button)
            for seat, layout in zip([*room.people] * 2, LAYOUTS, strict=False)
            for button, key in layout.items()
        }
        renderer = self.renderer
        renderer.watched, renderer.people = min(room.people, default=0), room.names
        renderer.sight, renderer.standings.scores = room.setup.sight, room.scores

    @property
    def is_over(self) -> bool:
        return self.room.is_over

    def advance(self) -> None:
        self.room.advance()
        self.renderer.visit()

    def tick(self, seconds: float) -> int:
        if self.is_over and not (self.room.people or self.clock.paused):
            self._seconds_over += seconds
            if self._seconds_over > _SECONDS_BETWEEN_EPISODES:
                self.restart()
        return self.room.tick(seconds)

    def restart(self) -> None:
        self.room.restart()
        self._seconds_over = 0.0
        self.renderer.visit()

    def toggle_pause(self) -> None:
        self.room.toggle_pause()

    def handle(self, event: pygame.Event, size: tuple[int, int]) -> None:
        is_key = event.type in (pygame.KEYDOWN, pygame.KEYUP)
        if is_key and (key := pygame.key.name(event.key)) in self._buttons:
            seat, button = self._buttons[key]
            if event.type == pygame.KEYDOWN:
                self.room.press(seat, button)
            else:
                self.room.people[seat].release(button)

    def hints(self) -> list[Hints]:
        names, people = self.sim.roster.names, self.room.people.items()
        return [
            [("", f"{self.room.names[seat]} ({names[seat]}):"), *key_hints(person, layout)]
            for (seat, person), layout in zip(people, LAYOUTS, strict=False)
        ]

    def notice(self) -> str:
        room = self.room
        if 0 < len(room.awaited) < len(room.people):
            return f"Waiting for {room.names[room.awaited[0]]}"
        if not room.is_waiting:
            return super().notice()
        return "Each key takes one turn" if room.takes_turns else "Press one of your keys to start"
