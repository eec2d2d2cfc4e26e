"""The interactive window: the clock and the keys that `play` and `replay` share."""

from __future__ import annotations

import time
from collections.abc import Mapping

import pygame

from ..engine.runtime.simulation import Simulation
from .renderer import PANEL_WIDTH, ROW_HEIGHT, Renderer
from .style import FAINT_INK, INK, MARGIN, PAPER, RULE, WHITE, lettering, write
from .window import SMALLEST, Window

Hints = list[tuple[str, str]]  # a key, and what it does

_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
_FRAMES_PER_SECOND = 60
_LINE = 24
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
        return width, height + self._footer(width).height

    def blank(self) -> pygame.Surface:
        return pygame.Surface(self.size)

    def run(self) -> None:
        """Until Esc or the close button."""
        self.renderer.frame()  # compiles its sensors before a window has to wait for them
        window = Window(f"pz-gridworlds: {self.sim.game.name}", self.size, resizable=True)
        clock, due = pygame.time.Clock(), time.monotonic()
        try:
            while all(self._take(event, window.surface.size) for event in pygame.event.get()):
                interval = 1 / (self.sim.game.steps_per_second * _SPEEDS[self._speed])
                now = time.monotonic()
                due = max(due, now - 2 / _FRAMES_PER_SECOND)  # never race to make up for a stall
                while due <= now and not (self.paused or self.is_over):
                    self.advance()
                    due += interval
                self._draw_at_any_size(window.surface)
                window.show()
                clock.tick(_FRAMES_PER_SECOND)
        finally:
            window.close()

    def draw(self, surface: pygame.Surface) -> None:
        footer = self._footer(surface.width)
        height = max(surface.height - footer.height, surface.height // 2)
        self.renderer.draw(surface.subsurface(0, 0, surface.width, height), self.first_person)
        surface.blit(footer, (0, height))
        stage = pygame.Rect(0, 0, surface.width - PANEL_WIDTH, height)
        if self.is_over:
            self._draw_scoreboard(surface, stage)
        elif notice := self.notice():
            plate = lettering(notice, 16).get_rect(midtop=(stage.centerx, 2 * MARGIN))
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

    def _footer(self, width: int) -> pygame.Surface:
        placed, top = [], 6
        for line in [*self.hints(), _COMMON_HINTS]:
            left = MARGIN
            for key, meaning in line:
                needed = lettering(key, 12).width + lettering(meaning, 12, FAINT_INK).width + 26
                if left + needed > width and left > MARGIN:
                    left, top = MARGIN, top + _LINE
                placed.append((key, meaning, left, top))
                left += needed
            top += _LINE
        footer = pygame.Surface((width, top + 6))
        footer.fill(PAPER)
        footer.fill(RULE, (0, 0, width, 1))
        for key, meaning, left, top in placed:
            cap = lettering(key, 12).get_rect(topleft=(left + 5, top + 4)).inflate(10, 4)
            if key:
                pygame.draw.rect(footer, RULE, cap, border_radius=4)
            write(footer, key, 12, center=cap.center)
            write(footer, meaning, 12, FAINT_INK, midleft=(cap.right + 4, cap.centery))
        return footer

    def _draw_scoreboard(self, surface: pygame.Surface, stage: pygame.Rect) -> None:
        card = pygame.Rect(
            0, 0, 270, min(100 + ROW_HEIGHT * len(self.sim.roster.names), stage.height)
        )
        card.center = stage.center
        pygame.draw.rect(surface, PAPER, card, border_radius=12)
        pygame.draw.rect(surface, INK, card, 2, border_radius=12)
        write(surface, "Final scores", 20, midtop=(card.centerx, card.top + 14))
        self.renderer.draw_standings(surface, card.inflate(-40, -100), ranked=True)
        write(
            surface,
            "R restarts, Esc quits",
            13,
            FAINT_INK,
            midbottom=(card.centerx, card.bottom - 14),
        )
