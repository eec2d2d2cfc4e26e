"""What stands behind an environment's `render()`."""

from __future__ import annotations

import time

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.runtime.simulation import Simulation
from .renderer import Renderer, pixels_of
from .window import Window

_PICTURE = pygame.Rect(0, 0, 480, 320)


class EnvViewer:
    def __init__(self, sim: Simulation, show: bool) -> None:
        self._sim, self._show, self._renderer = sim, show, Renderer(sim)
        self._window: Window | None = None
        self._next_frame = 0.0

    def render(
        self, tiles: tuple[int | None, int | None] | None = None
    ) -> NDArray[np.uint8] | None:
        frame = self._renderer.tiles(*tiles) if tiles else self._renderer.frame()
        if not self._show:
            return pixels_of(frame)
        if self._window and self._window.was_dismissed:
            return None
        if not (self._window and self._window.is_open and self._window.surface.size == frame.size):
            self.close()
            self._window = Window(self._sim.game.id, frame.size)
        time.sleep(max(self._next_frame - time.monotonic(), 0))
        self._next_frame = time.monotonic() + 1 / self._sim.game.steps_per_second
        self._window.surface.blit(frame)
        self._window.show()
        self._window.notice_close_button()
        if self._window.was_dismissed:
            self.close()
        return None

    def pictures(self) -> list[NDArray[np.uint8]]:
        """Each world's board alone."""
        surface, pictures = pygame.Surface(self._renderer.fit(_PICTURE).size), []
        for world in range(self._sim.num_worlds):
            self._renderer.draw_world(surface, world)
            pictures.append(pixels_of(surface))
        return pictures

    def close(self) -> None:
        if self._window:
            self._window.close()
