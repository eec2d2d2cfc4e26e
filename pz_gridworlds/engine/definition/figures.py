"""What a game tells the viewer to draw: a stage, and a figure for each agent on it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .drawing import Polygon
from .look import FLOOR_COLOUR, Colour, Kind


class Walker(NamedTuple):
    """An agent that stands on the cell at `row` and `col`, with a `facing`.

    Attributes:
        health: Any share of its health that is left.
        label: Any text to write on it.
        load: The colour and the amount of each thing that it carries.
        halo: Any colour to draw around it.
        holding: Any kind to draw in its hands.
    """

    row: int
    col: int
    facing: int | None  # None if it faces no way
    health: float | None = None
    label: str = ""
    load: Sequence[tuple[Colour, int]] = ()
    halo: Colour | None = None
    holding: Kind | None = None


class Chain(NamedTuple):
    """An agent on a line of `cells`, head first. It has a `facing`, and may be `boosting`."""

    cells: list[list[int]]
    facing: int | None  # None for a part without the head
    boosting: bool


class Circle(NamedTuple):
    """An agent on the plane, at `x` and `y`, with a `radius` and an arrow along its `heading`.

    Attributes:
        goal: Any point that it is heading for.
        badge: Any sign that takes the arrow's place.
        label: Any text to write on it.
    """

    x: float
    y: float
    radius: float
    heading: float
    goal: tuple[float, float] | None = None
    badge: Literal["star", "cross", "bar"] | None = None
    label: str = ""


Figure = Walker | Chain | Circle


class Token(NamedTuple):
    """A disc that is no agent, at `x` and `y`, with a `radius` and a `colour`."""

    x: float
    y: float
    radius: float
    colour: Colour


class Line(NamedTuple):
    """A marking on the plane, through `points` and in a `colour`. Its `width` is in pens."""

    points: Sequence[tuple[float, float]]
    colour: Colour
    width: int = 1


class Board(NamedTuple):
    """What grid agents stand on.

    Attributes:
        ground: The kinds that stay, shaped (rows, columns).
        marks: The kinds that last one step, likewise.
        labels: Each is a row, a column, and what to write there.
        sites: Which cells are sites, whether or not anything grows there now.
    """

    ground: NDArray[np.uint8]
    marks: NDArray[np.uint8]
    labels: Sequence[tuple[int, int, str]] = ()
    sites: NDArray[np.bool_] | None = None


class Field(NamedTuple):
    """What discs move over.

    Attributes:
        walls: Any cells of wall, as an array.
        side: The metres of the square around the origin that they fill.
        dt: The seconds of a step.
        arena: Any arena's width, height and corner radius.
        tokens: The discs that are no agents.
        lines: The markings.
        trail_steps: For how many steps a disc's path stays visible.
        floor: The colour of the ground.
        patches: Areas of other colours on it, in metres. With any, no grid is drawn.
    """

    walls: NDArray[np.uint8] | None
    side: float
    dt: float
    arena: tuple[float, ...] | None = None  # its width, height and corner radius
    tokens: Sequence[Token] = ()
    lines: Sequence[Line] = ()
    trail_steps: int = 15
    floor: Colour = FLOOR_COLOUR
    patches: Sequence[Polygon] = ()


Backdrop = Board | Field
