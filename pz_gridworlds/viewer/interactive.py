"""The interactive window: the clock and the keys that `play` and `replay` share."""

from __future__ import annotations

from collections.abc import Mapping

import pygame

from ..engine.runtime.simulation import Simulation
from ..rooms.clock import Clock
from .renderer import Renderer
from .strips import Hints, footer, header, status
from .window import SMALLEST, Window

_FRAMES_PER_SECOND = 60
_COMMON_HINTS = [
    ("P", "pause"),
    ("N", "one step"),
    ("- +", "speed"),
    ("R", "restart"),
    ("V", "first person"),
    ("O", "observation"),
    ("Tab", "watch next"),
    ("Esc", "quit"),
]


def ends_it(event: pygame.Event) -> bool:
    is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
    return is_escape or event.type in (pygame.QUIT, pygame.WINDOWCLOSE)


class Interactive:
    """Subclasses say how to advance and restart, and add keys of their own."""

    def __init__(self, sim: Simulation, players: Mapping[str, str], clock: Clock) -> None:
        self.sim, self.renderer, self.clock = sim, Renderer(sim, players), clock
        self.renderer.shows_sensors = False

    @property
    def is_over(self) -> bool:
        raise NotImplementedError

    def advance(self) -> None:
        raise NotImplementedError

    def restart(self) -> None:
        raise NotImplementedError

    def hints(self) -> list[Hints]:
        """Lines of keys to show above the common ones."""
        raise NotImplementedError

    def handle(self, event: pygame.Event, size: tuple[int, int]) -> None:
        """Take an event in a window of this size."""
        raise NotImplementedError

    def notice(self) -> str:
        if not self.is_over:
            return self.clock.notice
        known_to = self.renderer.watched if self.renderer.first_person else None
        return f"{self.renderer.standings.scores.verdict(known_to)}. R restarts, Esc quits"

    def toggle_pause(self) -> None:
        self.clock.paused = not self.clock.paused

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.renderer.size
        return width, height + sum(strip.height for strip in self._strips(width))

    def blank(self) -> pygame.Surface:
        return pygame.Surface(self.size)

    def tick(self, seconds: float) -> int:
        """Let so much time pass. Gives the number of steps that are then due."""
        return self.clock.tick(seconds, is_held=self.is_over)

    def run(self, window: Window | None = None) -> None:
        """Until Esc or the close button. It takes over any window that is already open."""
        window = window or Window(f"pz-gridworlds: {self.sim.game.name}", self.size, resizable=True)
        window.resize(self.size)
        clock = pygame.time.Clock()
        try:
            while all(self.take(event, window.surface.size) for event in pygame.event.get()):
                for _ in range(self.tick(clock.get_time() / 1000)):
                    if not self.is_over:
                        self.advance()
                self._draw_at_any_size(window.surface)
                window.show()
                clock.tick(_FRAMES_PER_SECOND)
        finally:
            window.close()

    def draw(self, surface: pygame.Surface) -> None:
        """Nothing covers the board: notices and the result have a strip of their own."""
        aim, notice, keys = self._strips(surface.width)
        top = aim.height + notice.height
        height = max(surface.height - top - keys.height, surface.height // 2)
        middle = pygame.Rect(0, min(top, surface.height - height), surface.width, height)
        surface.blit(aim)
        surface.blits([(notice, (0, middle.top - notice.height)), (keys, middle.bottomleft)])
        self.renderer.draw(surface.subsurface(middle))

    def _draw_at_any_size(self, surface: pygame.Surface) -> None:
        """A window manager may ignore the minimum size."""
        if surface.width >= SMALLEST[0] and surface.height >= SMALLEST[1]:
            self.draw(surface)
        else:
            self.draw(large := self.blank())
            surface.blit(pygame.transform.smoothscale(large, surface.size))

    def take(self, event: pygame.Event, size: tuple[int, int]) -> bool:
        """Returns whether to go on."""
        match event.key if event.type == pygame.KEYDOWN else None:
            case pygame.K_p:
                self.toggle_pause()
            case pygame.K_n:
                self.clock.paused = True
                if not self.is_over:
                    self.advance()
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                self.clock.change_speed(-1)
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                self.clock.change_speed(1)
            case pygame.K_r:
                self.restart()
            case pygame.K_v:
                self.renderer.first_person = not self.renderer.first_person
            case pygame.K_o:
                self.renderer.shows_sensors = not self.renderer.shows_sensors
            case pygame.K_TAB:
                self.renderer.watched = (self.renderer.watched + 1) % len(self.sim.roster.names)
        self.handle(event, size)
        return not ends_it(event)

    def _strips(self, width: int) -> list[pygame.Surface]:
        game = self.sim.game
        return [
            header(game.guide.aim or game.summary, width),
            status(self.notice(), width),
            footer(game.notes(self.sim.options), [*self.hints(), _COMMON_HINTS], width),
        ]
