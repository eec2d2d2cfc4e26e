"""Sprites with their places: what a painter hands to the window and to the page alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pygame
from numpy.typing import NDArray


class Stamp(NamedTuple):
    """A sprite as wide as a cell, on each of some `cells`."""

    sprite: pygame.Surface
    cells: NDArray[np.bool_]


class Placed(NamedTuple):
    """A sprite that is pinned at `x` and `y`, in pixels, and turned clockwise about that point.

    Attributes:
        corner: Its top left, from the pin.
        seat: Whose it is, so that it can glide to its next place. Props have negative numbers.
    """

    sprite: pygame.Surface
    corner: tuple[int, int]
    x: float
    y: float
    seat: int | None = None
    angle: float = 0


def cropped(
    picture: pygame.Surface, pin: tuple[int, int]
) -> tuple[pygame.Surface, tuple[int, int]]:
    """Without its clear edges, and with its corner."""
    box = picture.get_bounding_rect()
    return picture.subsurface(box).copy(), (box.left - pin[0], box.top - pin[1])


def pixels_with_opacity(sprite: pygame.Surface) -> NDArray[np.uint8]:
    """Shaped (height, width, 4)."""
    pixels = np.frombuffer(pygame.image.tobytes(sprite, "RGBA"), np.uint8)
    return pixels.reshape(sprite.height, sprite.width, 4)
