"""Watching a recording in the window."""

from __future__ import annotations

import pygame

from ..engine.definition.look import agent_colour
from ..policies.talk import one_line
from ..recordings.replay import Replay
from ..rooms.clock import Clock
from .interactive import Interactive
from .strips import Hints
from .style import RULE
from .talk_panel import MOST_LINES

_JUMPS = {pygame.K_LEFT: -1, pygame.K_RIGHT: 1, pygame.K_DOWN: -50, pygame.K_UP: 50}
_BAR = 8


class Playback(Interactive):
    def __init__(self, replay: Replay) -> None:
        super().__init__(replay.simulation, replay.players, Clock(replay.game.steps_per_second))
        self._replay = replay
        self.restart()

    @property
    def is_over(self) -> bool:
        return self.position == len(self._replay) - 1

    def advance(self) -> None:
        self._go_to(self.position + 1)

    def restart(self) -> None:
        self.seek(0)

    def seek(self, position: int) -> None:
        position = min(max(position, 0), len(self._replay) - 1)
        self._go_to(position)
        steps = min(self.sim.worlds[0].time, self.renderer.memory, position)
        for earlier in range(position - steps, position + 1):  # trails need the way here
            self._go_to(earlier)

    def hints(self) -> list[Hints]:
        return [
            [
                ("Left Right", "one step"),
                ("Down Up", "fifty steps"),
                ("Home End", "first, last"),
                ("Click the top bar", "seek"),
            ]
        ]

    def handle(self, event: pygame.Event, size: tuple[int, int]) -> None:
        if event.type == pygame.MOUSEBUTTONDOWN and event.pos[1] < 3 * _BAR:
            self.seek(round(event.pos[0] / size[0] * len(self._replay)))
        elif event.type == pygame.KEYDOWN:
            jumps = _JUMPS | {pygame.K_HOME: -len(self._replay), pygame.K_END: len(self._replay)}
            if event.key in jumps:
                self.clock.paused = True
                self.seek(self.position + jumps[event.key])

    def draw(self, surface: pygame.Surface) -> None:
        super().draw(surface)
        share = (self.position + 1) / len(self._replay)
        surface.fill(RULE, (0, 0, surface.width, _BAR))
        surface.fill(agent_colour(0), (0, 0, surface.width * share, _BAR))

    def _go_to(self, position: int) -> None:
        self.position = position
        self.renderer.standings.commands = self._replay.load(position)["commands"]
        said = self._replay.talk_until(position)[-MOST_LINES:]
        self.renderer.talk = [(line["agent"], one_line(line["said"])) for line in said]
        self.renderer.visit()
