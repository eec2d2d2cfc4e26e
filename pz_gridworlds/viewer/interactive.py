"""The interactive window: the clock and the keys that `play` and `replay` share."""

from __future__ import annotations

from collections.abc import Mapping

import pygame

from ..engine.runtime.simulation import Simulation
from .renderer import PANEL_WIDTH, Renderer
from .standings import ROW_HEIGHT
from .strips import Hints, footer, header
from .style import FAINT_INK, INK, PAPER, WHITE, lettering, write
from .window import SMALLEST, Window

_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
_FRAMES_PER_SECOND = 60
_LONGEST_FRAME = 0.1  # seconds
_COMMON_HINTS = [
    ("P", "pause"),
    ("N", "one step"),
    ("- +", "speed"),
    ("R", "restart"),
    ("V", "first person"),
    ("Tab", "watch next"),
    ("Esc", "quit"),
]


class Interactive:
    """Subclasses say how to advance and restart, and add keys of their own."""

    def __init__(self, sim: Simulation, players: Mapping[str, str]) -> None:
        self.sim, self.renderer = sim, Renderer(sim, players)
        self.paused = self.first_person = False
        self._speed = _SPEEDS.index(1)
        self._owed = 1.0  # the share of the next step's interval that has passed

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
        speed = _SPEEDS[self._speed]
        return "Paused" if self.paused else "" if speed == 1 else f"{speed:g} x speed"

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.renderer.size
        return width, height + self._header(width).height + self._footer(width).height

    def blank(self) -> pygame.Surface:
        return pygame.Surface(self.size)

    def tick(self, seconds: float) -> int:
        """Let so much time pass. Gives the number of steps that are then due."""
        if self.paused or self.is_over:
            self._owed = 1.0
            return 0
        self._owed += seconds * self.sim.game.steps_per_second * _SPEEDS[self._speed]
        steps, self._owed = divmod(self._owed, 1)
        return int(steps)

    def run(self, window: Window | None = None) -> None:
        """Until Esc or the close button. It takes over any window that is already open."""
        window = window or Window(f"pz-gridworlds: {self.sim.game.name}", self.size, resizable=True)
        window.resize(self.size)
        clock = pygame.time.Clock()
        try:
            while all(self._take(event, window.surface.size) for event in pygame.event.get()):
                # It never races to make up for a stall.
                for _ in range(self.tick(min(clock.get_time() / 1000, _LONGEST_FRAME))):
                    if not self.is_over:
                        self.advance()
                self._draw_at_any_size(window.surface)
                window.show()
                clock.tick(_FRAMES_PER_SECOND)
        finally:
            window.close()

    def draw(self, surface: pygame.Surface) -> None:
        top, bottom = self._header(surface.width), self._footer(surface.width)
        height = max(surface.height - top.height - bottom.height, surface.height // 2)
        middle = pygame.Rect(0, min(top.height, surface.height - height), surface.width, height)
        surface.blits([(top, (0, 0)), (bottom, middle.bottomleft)])
        self.renderer.draw(surface.subsurface(middle), self.first_person)
        stage = pygame.Rect(middle.topleft, (surface.width - PANEL_WIDTH, height))
        if self.is_over:
            self._draw_scoreboard(surface, stage)
        elif notice := self.notice():
            plate = lettering(notice, 16).get_rect(midtop=(stage.centerx, stage.top + 9))
            pygame.draw.rect(surface, INK, plate.inflate(24, 10), border_radius=8)
            write(surface, notice, 16, WHITE, center=plate.center)

    def _draw_at_any_size(self, surface: pygame.Surface) -> None:
        """A window manager may ignore the minimum size."""
        if surface.width >= SMALLEST[0] and surface.height >= SMALLEST[1]:
            self.draw(surface)
        else:
            self.draw(large := self.blank())
            surface.blit(pygame.transform.smoothscale(large, surface.size))

    def _take(self, event: pygame.Event, size: tuple[int, int]) -> bool:
        """Returns whether to go on."""
        match event.key if event.type == pygame.KEYDOWN else None:
            case pygame.K_ESCAPE:
                return False
            case pygame.K_p:
                self.paused = not self.paused
            case pygame.K_n:
                self.paused = True
                if not self.is_over:
                    self.advance()
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                self._speed = max(self._speed - 1, 0)
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                self._speed = min(self._speed + 1, len(_SPEEDS) - 1)
            case pygame.K_r:
                self.restart()
            case pygame.K_v:
                self.first_person = not self.first_person
            case pygame.K_TAB:
                self.renderer.watched = (self.renderer.watched + 1) % len(self.sim.roster.names)
        self.handle(event, size)
        return event.type not in (pygame.QUIT, pygame.WINDOWCLOSE)

    def _header(self, width: int) -> pygame.Surface:
        return header(self.sim.game.guide.aim or self.sim.game.summary, width)

    def _footer(self, width: int) -> pygame.Surface:
        return footer(self.sim.game.notes(self.sim.options), [*self.hints(), _COMMON_HINTS], width)

    def _draw_scoreboard(self, surface: pygame.Surface, stage: pygame.Rect) -> None:
        standings, rows = self.renderer.standings, len(self.sim.roster.names)
        card = pygame.Rect(0, 0, 270, min(100 + ROW_HEIGHT * rows, stage.height))
        card.center = stage.center
        pygame.draw.rect(surface, PAPER, card, border_radius=12)
        pygame.draw.rect(surface, INK, card, 2, border_radius=12)
        write(surface, standings.verdict, 20, midtop=(card.centerx, card.top + 14))
        standings.draw(surface, card.inflate(-40, -100), self.renderer.watched, ranked=True)
        write(
            surface,
            "R restarts, Esc quits",
            13,
            FAINT_INK,
            midbottom=(card.centerx, card.bottom - 14),
        )
