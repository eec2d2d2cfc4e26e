"""A room in the window."""

from __future__ import annotations

import pygame

from ..policies.talk import MAX_LETTERS
from ..rooms.person import LAYOUTS, key_hints
from ..rooms.room import Room
from .interactive import Interactive
from .strips import Hints
from .talk_panel import MOST_LINES

_SECONDS_BETWEEN_EPISODES = 2


class Play(Interactive):
    """Up to two people share the keyboard, and one alone may use either set of keys.

    Without people, episodes go on. If it `has_talk`, the first person may write to the others.
    """

    def __init__(self, room: Room, *, has_talk: bool = False) -> None:
        super().__init__(room.sim, room.players, room.clock)
        self.room, self._seconds_over = room, 0.0
        self._has_talk = has_talk and bool(room.people)
        self._line: str | None = None  # that is being written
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

    def take(self, event: pygame.Event, size: tuple[int, int]) -> bool:
        """While a line is being written, the keys write it."""
        key = event.key if event.type == pygame.KEYDOWN else None
        if self._line is None and key == pygame.K_t and self._has_talk:
            self._line = ""
        elif self._line is None or key is None:
            return super().take(event, size)
        elif key == pygame.K_ESCAPE:
            self._line = None
        elif key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            self.room.say(next(iter(self.room.people)), self._line)
            self._line = None
        elif key == pygame.K_BACKSPACE:
            self._line = self._line[:-1]
        elif event.unicode.isprintable():
            self._line = (self._line + event.unicode)[:MAX_LETTERS]
        return True

    def draw(self, surface: pygame.Surface) -> None:
        room, names = self.room, self.sim.roster.names
        lines = room.talk.lines[-MOST_LINES:]
        self.renderer.talk = [(room.names.get(seat, names[seat]), text) for _, seat, text in lines]
        if not room.people and room.view.time:  # a player is not to read a partner's mind
            self.renderer.standings.commands = {names[k]: c for k, c in room.talk.commands.items()}
        super().draw(surface)

    def hints(self) -> list[Hints]:
        names, people = self.sim.roster.names, self.room.people.items()
        hints: list[Hints] = [
            [("", f"{self.room.names[seat]} ({names[seat]}):"), *key_hints(person, layout)]
            for (seat, person), layout in zip(people, LAYOUTS, strict=False)
        ]
        return [[*hints[0], ("T", "talk")], *hints[1:]] if self._has_talk else hints

    def notice(self) -> str:
        room = self.room
        if self._line is not None:
            return f"Say: {self._line[-60:]}_   (Enter sends, Esc cancels)"
        if 0 < len(room.awaited) < len(room.people):
            return f"Waiting for {room.names[room.awaited[0]]}"
        if not room.is_waiting:
            return super().notice()
        return "Each key takes one turn" if room.takes_turns else "Press one of your keys to start"
