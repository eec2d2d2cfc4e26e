"""A window that opens at once, and says that the game is being compiled."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

import pygame

from ..engine.definition.game import Game
from .interactive import Interactive, ends_it
from .style import FAINT_INK, PAPER, title_of, wrapped, write
from .window import SMALLEST, Window

_WAITING = "Compiling the game. That takes some seconds the first time, and is then kept."


def load_and_run(game: Game, load: Callable[[], Interactive]) -> None:
    """`load` runs in a thread, so that the window answers. Keys wait in the queue for the game."""
    window = Window(f"pz-gridworlds: {game.name}", SMALLEST, resizable=True)
    loaded: Future[Interactive] = Future()

    def work() -> None:
        try:
            loaded.set_result(load())
        except BaseException as error:
            loaded.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    waiting: list[pygame.Event] = []
    try:
        while not loaded.done():
            _draw(window.surface, game)
            window.show()
            waiting += pygame.event.get()
            if any(map(ends_it, waiting)):
                return
            wait([loaded], 0.1)
        for event in (*waiting, *pygame.event.get()):
            if event.type in (pygame.KEYDOWN, pygame.KEYUP) or ends_it(event):
                pygame.event.post(event)
        loaded.result().run(window)
    finally:
        window.close()


def _draw(surface: pygame.Surface, game: Game) -> None:
    surface.fill(PAPER)
    middle, width = surface.width / 2, surface.width - 80
    top = write(surface, title_of(game), 28, midtop=(middle, surface.height / 4)).bottom + 12
    for line in wrapped(game.guide.aim or game.summary, 16, width):
        top = write(surface, line, 16, midtop=(middle, top)).bottom
    for line in wrapped(_WAITING, 13, width):
        top = write(surface, line, 13, FAINT_INK, midtop=(middle, top + 24)).bottom - 24
