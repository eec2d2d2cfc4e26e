"""`Laser` and `Occupancy`: the sensors that read the map's cells."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation.settings import Range
from ..core.kernels import kernel
from ..core.primitives import fill, part
from ..definition.game import Game, Kernel
from ..definition.options import Options
from ..definition.world import Numbers
from ..sensors.base import StackDepth
from ..sensors.numbers import NumberSensor
from .discs import Body, PlaneWorld, Positive
from .game import on_plane
from .walls import footprint, leeway, map_row_col, on_map

Footprint = tuple[int, int, int, float]


@dataclass(frozen=True)
class Laser(NumberSensor):
    """Ranges to walls and other discs, from right to left; the newest scan comes first.

    Attributes:
        beams: How many there are.
        field_of_view: The angle that they span, in radians.
        max_range: Their reach, in metres.
        sample_step: The distance between the points at which a beam looks.
        stack: How many scans it gives.
    """

    beams: Annotated[int, Range(2, 4096)] = 512
    field_of_view: Annotated[float, Range(0, 2 * math.pi)] = math.pi
    max_range: Positive = 6.0
    sample_step: Annotated[float, Range(0.01, 1)] = 0.1
    _: KW_ONLY
    stack: StackDepth = 3

    newest_first: ClassVar[bool] = True
    stays_in_bounds: ClassVar[bool] = True

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        return _box(self, game, self.max_range, (1, self.beams))

    def reading(self, game: Game) -> Kernel:
        return _scan

    def rays(self, observation: NDArray[Any]) -> NDArray[Any]:
        return np.stack(
            [np.linspace(-0.5, 0.5, self.beams) * self.field_of_view, observation[0]], 1
        )


@dataclass(frozen=True)
class Occupancy(NumberSensor):
    """The map around the agent, `cells` a side and north up: 1 for a wall or any disc."""

    cells: Annotated[int, Range(2, 512)] = 50

    stays_in_bounds: ClassVar[bool] = True

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        return _box(self, game, 1, (self.cells, self.cells))

    def reading(self, game: Game) -> Kernel:
        return _occupancy


def _box(sensor: NumberSensor, game: Game, high: float, shape: tuple[int, int]) -> spaces.Box:
    if on_plane(sensor, game).arena:
        raise ValueError(f"{type(sensor).__name__} sees the map's cells, and no arena. Use Rays")
    return spaces.Box(0, np.float32(high), shape, np.float32)


@kernel
def _covers(shape: Footprint, row: int, col: int) -> bool:
    down, across = row - shape[0], col - shape[1]
    return (shape[2] >= 0) & (down * down + across * across < shape[3])


@kernel
def _scan(w: PlaneWorld, disc: Body, laser: Laser, out: Numbers) -> None:
    """A beam ends at its first sample in a cell of a wall or another disc, and not of its own.

    Only the samples that could lie in one are visited.
    """
    fill(out, laser.max_range)
    own = footprint(w, disc.px, disc.py, disc.radius)
    for beam in range(laser.beams if len(w.walls) > 0 else 0):
        _scan_walls(w, disc, own, laser, beam, out)
    for agent in w.agents:
        if agent.on_board and agent is not disc:
            _scan_disc(w, disc, own, agent, laser, out)
    for prop in w.props:
        if prop.on_board:
            _scan_disc(w, disc, own, prop, laser, out)


@kernel
def _samples(laser: Laser) -> int:
    return math.ceil(laser.max_range / laser.sample_step - 1e-9)


@kernel
def _direction(disc: Body, laser: Laser, beam: int) -> tuple[float, float]:
    angle = disc.heading + laser.field_of_view * (beam / (laser.beams - 1) - 0.5)
    return math.cos(angle), math.sin(angle)


@kernel
def _scan_walls(
    w: PlaneWorld, disc: Body, own: Footprint, laser: Laser, beam: int, out: Numbers
) -> None:
    cos, sin = _direction(disc, laser, beam)
    samples_a_cell = (
        0.999 * w.options.map_resolution / (laser.sample_step * max(abs(cos), abs(sin)))
    )
    sample, samples = 0, _samples(laser)
    while sample < samples:
        along = sample * laser.sample_step
        row, col = map_row_col(w, disc.px + along * cos, disc.py + along * sin)
        room = leeway(w, row, col)
        if room == 0 and not _covers(own, row, col):
            out[beam] = along
            return
        sample += 1 + int(max(room - 1, 0) * samples_a_cell)


@kernel
def _scan_disc(
    w: PlaneWorld, disc: Body, own: Footprint, other: Body, laser: Laser, out: Numbers
) -> None:
    shape, size = footprint(w, other.px, other.py, other.radius), w.options.map_resolution
    # All of its cells lie within `reach` of the middle of its central one.
    middle = w.options.map_cells / 2
    x, y = (shape[1] + 0.5 - middle) * size - disc.px, (middle - shape[0] - 0.5) * size - disc.py
    reach, apart = other.radius + 0.71 * size, math.sqrt(x * x + y * y)
    if shape[2] < 0 or apart - reach > laser.max_range:
        return
    spread = math.asin(reach / apart) if reach < apart else math.pi
    bearing = math.atan2(y, x) - disc.heading
    bearing -= 2 * math.pi * round(bearing / (2 * math.pi))
    beams_a_radian = (laser.beams - 1) / max(laser.field_of_view, 1e-9)
    for turns in range(-1, 2):
        centre = (bearing + 2 * math.pi * turns) * beams_a_radian + (laser.beams - 1) / 2
        first, last = centre - spread * beams_a_radian, centre + spread * beams_a_radian
        for beam in range(max(math.floor(first), 0), min(math.ceil(last) + 1, laser.beams)):
            cos, sin = _direction(disc, laser, beam)
            ahead, aside = x * cos + y * sin, y * cos - x * sin
            chord = math.sqrt(max(reach * reach - aside * aside, 0.0))
            start = max(math.ceil((ahead - chord) / laser.sample_step), 0)
            end = min(math.floor((ahead + chord) / laser.sample_step) + 1, _samples(laser))
            for sample in range(start, end):
                along = sample * laser.sample_step
                row, col = map_row_col(w, disc.px + along * cos, disc.py + along * sin)
                if _covers(shape, row, col) and on_map(w, row, col) and not _covers(own, row, col):
                    out[beam] = min(out[beam], along)
                    break


@kernel
def _occupancy(w: PlaneWorld, disc: Body, grid: Occupancy, out: Numbers) -> None:
    side, half = w.options.map_cells, grid.cells * w.options.map_resolution / 2
    top, left = map_row_col(w, disc.px - half, disc.py + half)
    # The rows and columns that are both in view and on the map.
    window = max(top, 0), min(top + grid.cells, side), max(left, 0), min(left + grid.cells, side)
    origin, width = top * grid.cells + left, window[3] - window[2]
    fill(out, 0.0)
    for row in range(window[0], window[1] if len(w.walls) > 0 and width > 0 else 0):
        walls = part(w.walls, ((w.floor_plan - 1) * side + row) * side + window[2], width)
        line = part(out, row * grid.cells + window[2] - origin, width)
        for col in range(width):
            line[col] = 1.0 if walls[col] else 0.0
    for agent in w.agents:
        _stamp(w, agent, window, grid.cells, origin, out)
    for prop in w.props:
        _stamp(w, prop, window, grid.cells, origin, out)


@kernel
def _stamp(
    w: PlaneWorld,
    disc: Body,
    window: tuple[int, int, int, int],
    width: int,
    origin: int,
    out: Numbers,
) -> None:
    row, col, reach, limit = footprint(w, disc.px, disc.py, disc.radius)
    if not disc.on_board or col + reach < window[2] or col - reach >= window[3]:
        return
    for line in range(max(row - reach, window[0]), min(row + reach + 1, window[1])):
        # The widest whole number of columns whose square is still below what the row leaves.
        room = math.ceil(limit) - 1 - (line - row) ** 2
        across = min(int(math.sqrt(room)), reach) if room >= 0 else -1
        for place in range(max(col - across, window[2]), min(col + across + 1, window[3])):
            out[line * width + place - origin] = 1.0
