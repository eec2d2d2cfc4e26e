"""Words over the board: who the people are, and what has just happened to whom."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pygame

from ..engine.definition.game import Game
from ..engine.definition.look import Colour
from ..rooms.knowledge import Figures, Incident, View, is_whole
from .style import HIGHLIGHT, INK, WHITE, lettering, write

Locate = Callable[[Any], tuple[pygame.Vector2, float]]  # from a figure to its middle and radius
_GAIN, _LOSS = (0, 122, 88), (190, 40, 40)
_SECONDS = 0.8


class _Caption(NamedTuple):
    time: int
    seat: int
    figure: Any  # as it stood then
    text: str
    colour: Colour


class Captions:
    """Each reward and each announced event stays for a moment, and rises from where it happened."""

    def __init__(self, game: Game) -> None:
        self.memory = max(round(_SECONDS * game.steps_per_second), 2)  # steps
        self._shown: list[_Caption] = []
        self._time = -1
        self._figures: dict[int, Any] = {}

    def visit(self, view: View) -> None:
        if view.time == self._time:
            return
        self._figures |= {seat: figure for seat, _, figure in view.figures if is_whole(figure)}
        recent = (each for each in self._shown if view.time - self.memory < each.time < view.time)
        shown = {each.seat: each for each in recent}
        for event in view.events:
            if (figure := self._figures.get(event.seat)) is not None:
                colour = colour_of_event(event)
                shown[event.seat] = _Caption(view.time, event.seat, figure, event.text, colour)
        self._time, self._shown = view.time, list(shown.values())

    def draw(self, surface: pygame.Surface, locate: Locate) -> None:
        for caption in self._shown:
            middle, radius = locate(caption.figure)
            rise = radius + 10 * (self._time - caption.time) / self.memory
            size = round(min(max(surface.height / 36, 9), 15))
            _plate(surface, caption.text, size, WHITE, caption.colour, middle - (0, rise))


def colour_of_event(event: Incident) -> Colour:
    return _GAIN if event.reward > 0 else _LOSS if event.reward < 0 else INK


def mark_people(
    surface: pygame.Surface, figures: Figures, names: Mapping[int, str], locate: Locate
) -> None:
    """A ring round each person's piece, with a name beneath it."""
    for seat, _, figure in figures:
        if seat in names and is_whole(figure):
            middle, radius = locate(figure)
            radius = max(1.1 * radius, 7) + 2
            pygame.draw.aacircle(surface, INK, middle, radius + 1, 5)
            pygame.draw.aacircle(surface, HIGHLIGHT, middle, radius, 3)
            _plate(
                surface, names[seat], 12, INK, HIGHLIGHT, middle + pygame.Vector2(0, radius + 16)
            )


def _plate(
    surface: pygame.Surface, text: str, size: int, ink: Colour, paper: Colour, bottom: Any
) -> None:
    plate = lettering(text, size).get_rect().inflate(8, 1)
    plate.midbottom = bottom
    plate.clamp_ip(surface.get_rect())
    pygame.draw.rect(surface, paper, plate, border_radius=6)
    write(surface, text, size, ink, center=plate.center)
