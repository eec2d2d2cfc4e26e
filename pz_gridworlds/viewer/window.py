"""A window that belongs to one viewer, however many others are open."""

from __future__ import annotations

from typing import Any

import pygame

SMALLEST = (520, 360)
_WITHOUT_A_SCREEN = ("dummy", "offscreen")


class NoDisplayError(RuntimeError):
    pass


def require_display() -> None:
    try:
        pygame.display.init()
        found = pygame.display.get_driver() not in _WITHOUT_A_SCREEN
    except pygame.error:
        found = False
    if not found:
        raise NoDisplayError(
            "There is no display to open a window on. To play in a browser, use "
            "`pz-gridworlds serve GAME`. To watch, use `run GAME --video out.gif`, or "
            "`replay FILE --html out.html`."
        )


class Window:
    """Never calls `pygame.quit`, which would close everyone else's."""

    def __init__(self, title: str, size: tuple[int, int], resizable: bool = False) -> None:
        pygame.display.init()
        self._window: Any = pygame.Window(title, size, resizable=resizable)
        self._window.minimum_size = min(size[0], SMALLEST[0]), min(size[1], SMALLEST[1])
        self.was_dismissed = False
        pygame.register_quit(self.close)

    @property
    def is_open(self) -> bool:
        return self._window is not None

    @property
    def surface(self) -> pygame.Surface:
        return self._window.get_surface()  # type: ignore[no-any-return]

    def resize(self, size: tuple[int, int]) -> None:
        """About its middle, as far as the screen allows."""
        if size != (old := self._window.size):
            corner = zip(self._window.position, old, size, strict=True)
            self._window.position = [max(at + (was - now) // 2, 0) for at, was, now in corner]
            self._window.size = size

    def show(self) -> None:
        self._window.flip()

    def notice_close_button(self) -> None:
        """Leaves all other events in the queue, for whoever they concern."""
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if getattr(event, "window", None) is self._window:
                self.was_dismissed = True
            else:
                pygame.event.post(event)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
