"""`Laser` and `Occupancy`: the sensors that read the map's cells."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..core.kernels import kernel
from ..game import Game, Kernel
from ..sensors.base import StackDepth
from ..sensors.numbers import NumberSensor
from ..settings import Range
from ..world import Numbers
from .discs import Body, PlaneWorld, Positive
from .game import on_plane
from .walls import footprint, is_wall, map_row_col, on_map

_OTHER, _OWN = 1, 2  # in `PlaneWorld.occupied`


@dataclass(frozen=True)
class Laser(NumberSensor):
    """Ranges to walls and other discs, from right to left; the newest scan comes first."""

    beams: Annotated[int, Range(2, 4096)] = 512
    field_of_view: Annotated[float, Range(0, 2 * math.pi)] = math.pi
    max_range: Positive = 6.0
    sample_step: Annotated[float, Range(0.01, 1)] = 0.1
    _: KW_ONLY
    stack: StackDepth = 3

    newest_first: ClassVar[bool] = True

    def frame_space(self, game: Game, options: Any) -> spaces.Box:
        return _box(self, game, self.max_range, (1, self.beams))

    def reading(self, game: Game) -> Kernel:
        return _scan

    def rays(self, observation: NDArray[Any]) -> NDArray[Any]:
        return np.stack(
            [np.linspace(-0.5, 0.5, self.beams) * self.field_of_view, observation[0]], 1
        )


@dataclass(frozen=True)
class Occupancy(NumberSensor):
    """The map's cells around the agent, north up: 1 for a wall or any disc."""

    cells: Annotated[int, Range(2, 512)] = 50

    def frame_space(self, game: Game, options: Any) -> spaces.Box:
        return _box(self, game, 1, (self.cells, self.cells))

    def reading(self, game: Game) -> Kernel:
        return _occupancy


def _box(sensor: NumberSensor, game: Game, high: float, shape: tuple[int, int]) -> spaces.Box:
    if on_plane(sensor, game).arena:
        raise ValueError(f"{type(sensor).__name__} sees the map's cells, and no arena. Use Rays")
    return spaces.Box(0, np.float32(high), shape, np.float32)


@kernel
def _stamp(w: PlaneWorld, disc: Body, value: int) -> None:
    row, col, reach, limit = footprint(w, disc.px, disc.py, disc.radius)
    for down in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            if down * down + across * across < limit and on_map(w, row + down, col + across):
                w.occupied[(row + down) * w.options.map_cells + col + across] = value


@kernel
def _stamp_all(w: PlaneWorld, value: int) -> None:
    for agent in w.agents:
        if agent.on_board:
            _stamp(w, agent, value)
    for prop in w.props:
        if prop.on_board:
            _stamp(w, prop, value)


@kernel
def _is_blocked(w: PlaneWorld, row: int, col: int) -> bool:
    if not on_map(w, row, col):
        return False
    stamp = w.occupied[row * w.options.map_cells + col]
    return stamp == _OTHER or (stamp != _OWN and is_wall(w, row, col))


@kernel
def _scan(w: PlaneWorld, disc: Body, laser: Laser, out: Numbers) -> None:
    _stamp_all(w, _OTHER)
    _stamp(w, disc, _OWN)
    samples = math.ceil(laser.max_range / laser.sample_step - 1e-9)
    for beam in range(laser.beams):
        angle = disc.heading + laser.field_of_view * (beam / (laser.beams - 1) - 0.5)
        cos, sin = math.cos(angle), math.sin(angle)
        out[beam] = laser.max_range
        for sample in range(samples):
            along = sample * laser.sample_step
            row, col = map_row_col(w, disc.px + along * cos, disc.py + along * sin)
            if _is_blocked(w, row, col):
                out[beam] = along
                break
    _stamp_all(w, 0)


@kernel
def _occupancy(w: PlaneWorld, disc: Body, grid: Occupancy, out: Numbers) -> None:
    _stamp_all(w, _OTHER)
    half = grid.cells * w.options.map_resolution / 2
    top, left = map_row_col(w, disc.px - half, disc.py + half)
    for row in range(grid.cells):
        for col in range(grid.cells):
            out[row * grid.cells + col] = 1.0 if _is_blocked(w, top + row, left + col) else 0.0
    _stamp_all(w, 0)
