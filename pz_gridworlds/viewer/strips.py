"""The strips around the board: the game's aim, a key to its things, and the keyboard's keys."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import pygame

from ..engine.definition.guide import Note
from ..engine.definition.look import Kind
from . import sprites
from .style import FAINT_INK, HIGHLIGHT, INK, MARGIN, PAPER, RULE, WHITE, lettering, wrapped, write

Hints = Sequence[tuple[str, str]]  # a key, and what it does
_LINE, _ICON = 24, 22


@lru_cache(maxsize=4)
def header(aim: str, width: int) -> pygame.Surface:
    lines = wrapped(aim, 16, width - 2 * MARGIN)
    strip = pygame.Surface((width, 20 * len(lines) + 18))
    strip.fill(INK)
    for number, line in enumerate(lines):
        write(strip, line, 16, WHITE, topleft=(MARGIN, 9 + 20 * number))
    return strip


@lru_cache(maxsize=4)
def status(notice: str, width: int) -> pygame.Surface:
    strip = pygame.Surface((width, 30))
    strip.fill(HIGHLIGHT if notice else PAPER)
    write(strip, notice, 16, midleft=(MARGIN, 15))
    return strip


def footer(notes: Sequence[Note], hints: Sequence[Hints], width: int) -> pygame.Surface:
    key = tuple((note.kind, note.text) for note in notes)
    return _drawn(tuple(filter(None, (key, *map(tuple, hints)))), width)


@lru_cache(maxsize=4)
def _drawn(
    lines: tuple[tuple[tuple[Kind | str | None, str], ...], ...], width: int
) -> pygame.Surface:
    placed, top = [], 6
    for line in lines:
        left = MARGIN
        for sign, meaning in line:
            picture = _picture_of(sign)
            needed = picture.width + lettering(meaning, 12).width + 16
            if left + needed > width and left > MARGIN:
                left, top = MARGIN, top + _LINE
            ink = FAINT_INK if isinstance(sign, str) and sign else INK
            placed.append((picture, meaning, ink, (left, top + _LINE // 2)))
            left += needed
        top += _LINE
    strip = pygame.Surface((width, top + 6))
    strip.fill(PAPER)
    strip.fill(RULE, (0, 0, width, 1))
    for picture, meaning, ink, place in placed:
        right = (
            strip.blit(picture, picture.get_rect(midleft=place)).right
            if picture.width
            else place[0]
        )
        write(strip, meaning, 12, ink, midleft=(right + 4, place[1]))
    return strip


def _picture_of(sign: Kind | str | None) -> pygame.Surface:
    if isinstance(sign, Kind):
        return sprites.tile(sign, _ICON)
    if not sign:
        return pygame.Surface((0, 0))
    cap = pygame.Surface(lettering(sign, 12).get_rect().inflate(10, 4).size, pygame.SRCALPHA)
    pygame.draw.rect(cap, RULE, cap.get_rect(), border_radius=4)
    write(cap, sign, 12, center=cap.get_rect().center)
    return cap
