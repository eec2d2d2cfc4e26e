"""What a game tells the viewer to draw: a stage, and a figure for each agent on it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Walker(NamedTuple):
    """An agent that stands on one cell."""

    row: int
    col: int
    facing: int
    health: float | None = None  # a fraction of the full amount


class Chain(NamedTuple):
    """An agent that covers a line of cells, head first."""

    cells: list[list[int]]
    facing: int
    boosting: bool


class Disc(NamedTuple):
    """An agent on the plane."""

    x: float
    y: float
    radius: float
    heading: float
    goal: tuple[float, float]
    status: str


Figure = Walker | Chain | Disc


class Board(NamedTuple):
    """What grid agents stand on: two layers of kinds, each (rows, columns)."""

    ground: NDArray[np.uint8]
    marks: NDArray[np.uint8]


class Field(NamedTuple):
    """What discs move over. Any walls fill a square of `side` metres around the origin."""

    walls: NDArray[np.uint8] | None
    side: float
    dt: float


Stage = Board | Field
