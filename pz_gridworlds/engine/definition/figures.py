"""What a game tells the viewer to draw: a stage, and a figure for each agent on it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .look import Colour


class Walker(NamedTuple):
    """An agent that stands on one cell."""

    row: int
    col: int
    facing: int | None  # None if it faces no way
    health: float | None = None  # a fraction of the full amount
    label: str = ""
    load: Sequence[tuple[Colour, int]] = ()  # how much it carries of each thing
    halo: Colour | None = None


class Chain(NamedTuple):
    """An agent that covers a line of cells, head first."""

    cells: list[list[int]]
    facing: int
    boosting: bool


class Circle(NamedTuple):
    """An agent on the plane. Any `badge` takes the place of the arrow along its heading."""

    x: float
    y: float
    radius: float
    heading: float
    goal: tuple[float, float] | None = None
    badge: Literal["star", "cross", "bar"] | None = None
    label: str = ""


Figure = Walker | Chain | Circle


class Token(NamedTuple):
    """A disc that is no agent."""

    x: float
    y: float
    radius: float
    colour: Colour


class Line(NamedTuple):
    """A marking on the plane. Its width is in pens."""

    points: Sequence[tuple[float, float]]
    colour: Colour
    width: int = 1


class Board(NamedTuple):
    """What grid agents stand on: two layers of kinds, each (rows, columns)."""

    ground: NDArray[np.uint8]
    marks: NDArray[np.uint8]
    labels: Sequence[tuple[int, int, str]] = ()  # a row, a column, and what to write there


class Field(NamedTuple):
    """What discs move over. Any walls fill a square of `side` metres around the origin."""

    walls: NDArray[np.uint8] | None
    side: float
    dt: float
    arena: tuple[float, ...] | None = None  # its width, height and corner radius
    tokens: Sequence[Token] = ()
    lines: Sequence[Line] = ()
    trail_steps: int = 15


Backdrop = Board | Field
