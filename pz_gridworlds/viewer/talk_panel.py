"""What has been said, beneath the scores."""

from __future__ import annotations

from collections.abc import Sequence

import pygame

from .style import FAINT_INK, INK, wrapped, write

MOST_LINES = 20  # of talk. No more would fit
_SIZE, _LINE_HEIGHT = 13, 17


def draw_talk(surface: pygame.Surface, room: pygame.Rect, talk: Sequence[tuple[str, str]]) -> None:
    """As much of its end as fits. Each entry is a speaker and a text."""
    rows = []
    for speaker, text in talk:
        rows += [(speaker, FAINT_INK), *((line, INK) for line in wrapped(text, _SIZE, room.width))]
    for number, (text, ink) in enumerate(rows[max(len(rows) - room.height // _LINE_HEIGHT, 0) :]):
        write(surface, text, _SIZE, ink, topleft=(room.left, room.top + number * _LINE_HEIGHT))
