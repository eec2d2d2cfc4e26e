"""Words over the board: who the people are, and what has just happened to whom."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pygame

from ..engine.definition.game import Game
from ..engine.definition.look import Colour
from .board import Figures
from .style import INK, WHITE, lettering, write

Locate = Callable[[Any], tuple[pygame.Vector2, float]]  # from a figure to its middle and radius
_GAIN, _LOSS, _HIGHLIGHT = (0, 122, 88), (190, 40, 40), (255, 214, 64)
_LEAST_REWARD = 0.095  # smaller ones come with every step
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
        self._texts = game.guide.captions
        self.memory = max(round(_SECONDS * game.steps_per_second), 2)  # steps
        self._shown: list[_Caption] = []
        self._time, self._scores = -1, [0.0]
        self._figures: dict[int, Any] = {}

    def visit(self, w: Any, figures: Figures) -> None:
        """Rewards are told from the scores, which a recording has too."""
        if w.time == self._time:
            return
        self._figures |= {seat: figure for seat, _, figure in figures}
        self._shown = [each for each in self._shown if w.time - self.memory < each.time < w.time]
        for agent in w.agents if w.time == self._time + 1 and w.time else ():
            reward = agent.score - self._scores[agent.index]
            words = [text for info, text in self._texts.items() if getattr(agent, info, 0)]
            words += [f"{round(reward, 2):+g}"] * (abs(reward) > _LEAST_REWARD)
            if words and agent.index in self._figures:
                colour = _GAIN if reward > 0 else _LOSS if reward < 0 else INK
                seat, figure = agent.index, self._figures[agent.index]
                self._shown = [each for each in self._shown if each.seat != seat]
                self._shown.append(_Caption(w.time, seat, figure, " ".join(words), colour))
        self._time, self._scores = w.time, [agent.score for agent in w.agents]

    def draw(self, surface: pygame.Surface, locate: Locate) -> None:
        for caption in self._shown:
            middle, radius = locate(caption.figure)
            rise = radius + 10 * (self._time - caption.time) / self.memory
            size = round(min(max(surface.height / 36, 9), 15))
            _plate(surface, caption.text, size, WHITE, caption.colour, middle - (0, rise))


def mark_people(
    surface: pygame.Surface, figures: Figures, names: Mapping[int, str], locate: Locate
) -> None:
    """A ring round each person's piece, with a name beneath it."""
    for seat, _, figure in figures:
        if seat in names:
            middle, radius = locate(figure)
            radius = max(1.1 * radius, 7) + 2
            pygame.draw.aacircle(surface, INK, middle, radius + 1, 5)
            pygame.draw.aacircle(surface, _HIGHLIGHT, middle, radius, 3)
            _plate(
                surface, names[seat], 12, INK, _HIGHLIGHT, middle + pygame.Vector2(0, radius + 16)
            )


def _plate(
    surface: pygame.Surface, text: str, size: int, ink: Colour, paper: Colour, bottom: Any
) -> None:
    plate = lettering(text, size).get_rect().inflate(8, 1)
    plate.midbottom = bottom
    plate.clamp_ip(surface.get_rect())
    pygame.draw.rect(surface, paper, plate, border_radius=6)
    write(surface, text, size, ink, center=plate.center)
