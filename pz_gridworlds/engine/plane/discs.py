"""The plane and what stands on it. Lengths are metres, and angles run anticlockwise from +x."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from ...foundation.checks import MAX_COORDINATE, MAX_MAP_SIDE
from ...foundation.settings import Fixed, Range, Settings, setting
from ..core.fields import Bound, Byte, Constant, Finite, Record, Scratch, Shared, Small
from ..core.spans import Span
from ..definition.options import Options
from ..definition.world import ContinuousAgent, World

FAN = 16  # rays that are cast together
SMALLEST, LARGEST = 0.001, 100.0  # for radii, speeds and time steps

Positive: TypeAlias = Annotated[float, Range(SMALLEST, LARGEST)]
Distance: TypeAlias = Annotated[float, Range(0, LARGEST)]
Metres: TypeAlias = Annotated[float, Bound(1e9)]  # much further out, rays lose their way


@dataclass(frozen=True, kw_only=True)
class PlaneOptions(Options):
    """The options of every game on the plane."""

    dt: Positive = setting(0.1, "The seconds of a step")
    map: Fixed[Any] = setting(None, "Any walls. They are stretched over a square around the origin")
    legend: Fixed[Any] = setting(None, "What other letters in `map` mean")
    map_cells: Fixed[Annotated[int, Range(2, MAX_MAP_SIDE)]] = setting(
        160, "The cells along a side of that square"
    )
    map_resolution: Fixed[Annotated[float, Range(0.01, 1)]] = setting(
        0.1, "The metres along a side of one"
    )
    lossy_map: Fixed[bool] = setting(
        False, "Whether `map` may lose walls that are too thin or too far out for the square"
    )
    camera_cell: Fixed[Annotated[float, Range(0.05, LARGEST)]] = setting(
        0.4, "The metres that a camera's cell covers"
    )


@dataclass(frozen=True)
class Arena(Settings):
    """A wall all round: a rectangle about the origin, of a `width` and a `height` in metres.

    Its corners are quarter circles of `corner_radius`.
    """

    width: Annotated[float, Range(SMALLEST, MAX_COORDINATE)]
    height: Annotated[float, Range(SMALLEST, MAX_COORDINATE)]
    corner_radius: Annotated[float, Range(0, MAX_COORDINATE)] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if 2 * self.corner_radius > min(self.width, self.height):
            raise ValueError("An arena's corner_radius is at most half its shorter side")


class Body(Record, managed=True):
    """A disc: an agent or a prop."""

    px: Metres
    py: Metres
    vx: Finite
    vy: Finite
    heading: Finite
    radius: Metres
    on_board: bool


class PlaneAgent(Body, ContinuousAgent, managed=True):
    """An agent that is a disc."""


class Prop(Body, managed=True):
    """A disc that is no agent, such as a ball."""

    kind: Constant[Small]


class PlaneWorld(World, managed=True):
    """A world of discs, with any walls."""

    options: PlaneOptions
    agents: Span[PlaneAgent]
    props: Span[Prop]
    floor_plan: int  # which of `walls`, counting from 1; 0 until drawn

    half_width: Constant[float]  # of the arena, or else of the map's square
    half_height: Constant[float]
    corner_radius: Constant[float]
    has_arena: Constant[bool]
    walls: Shared[Span[Byte]]
    leeway: Shared[Span[Byte]]  # for each of their cells: no wall is fewer rows and columns away
    fan: Scratch[Span[float]]
