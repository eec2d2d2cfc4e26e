"""The colours and lettering that all pictures share."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import pygame
from PIL import Image, ImageDraw, ImageFont

from ..engine.definition.game import Game
from ..engine.definition.look import Colour
from ..foundation.checks import printable

if not getattr(pygame, "IS_CE", False):
    raise ImportError(
        "Drawing needs pygame-ce, but plain pygame has been installed over it. To repair that, "
        "run: pip uninstall -y pygame && pip install --force-reinstall pygame-ce"
    )

PAPER, WHITE = (253, 252, 250), (255, 255, 255)
INK, FAINT_INK, RULE = (36, 40, 50), (112, 118, 130), (224, 222, 216)
HIGHLIGHT = (255, 214, 64)
MARGIN = 14


def title_of(game: Game) -> str:
    return game.name.replace("_", " ").capitalize()


def write(
    surface: pygame.Surface, text: str, size: int = 14, colour: Colour = INK, **place: Any
) -> pygame.Rect:
    """`place` is an attribute of a rectangle, as in `topleft=(x, y)`."""
    words = lettering(text, size, colour)
    return surface.blit(words, words.get_rect(**place))


@lru_cache(maxsize=512)
def lettering(text: str, size: int, colour: Colour = INK) -> pygame.Surface:
    """Set by Pillow: pygame's fonts die whenever any other code calls `pygame.quit`."""
    text, font = printable(text), _font(size)
    image = Image.new("RGBA", (int(font.getlength(text)) + 1, round(size * 1.25)), (*colour, 0))
    ImageDraw.Draw(image).text((0, 0), text, fill=(*colour, 255), font=font)
    return pygame.image.frombytes(image.tobytes(), image.size, "RGBA")


@lru_cache(maxsize=512)
def cut_to_fit(text: str, size: int, width: float) -> str:
    """Its end, which tells apart numbered agents and paths."""
    candidates = (
        text[-60:],
        *(f"..{text[-letters:]}" for letters in range(min(len(text), 60), 1, -1)),
    )
    return next(
        (each for each in candidates if _font(size).getlength(printable(each)) <= width), ""
    )


def wrapped(text: str, size: int, width: float) -> list[str]:
    lines = [""]
    for word in text.split():
        if lines[-1] and _font(size).getlength(printable(f"{lines[-1]} {word}")) > width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return lines


def fitted(size: tuple[float, float], room: pygame.Rect) -> pygame.Rect:
    """The largest rectangle of this shape in the middle of `room`, in whole cells if they fit."""
    scale = min(room.width / size[0], room.height / size[1])
    scale = int(scale) if scale >= 4 else scale
    rect = pygame.Rect(0, 0, max(size[0] * scale, 1), max(size[1] * scale, 1))
    rect.center = room.center
    return rect


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
