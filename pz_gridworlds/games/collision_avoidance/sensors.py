"""The sensors that look at the plane: cameras, the laser and the occupancy grid."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pz_gridworlds.engine.core.kernels import kernel
from pz_gridworlds.engine.core.primitives import fill
from pz_gridworlds.engine.game import Game, Kernel
from pz_gridworlds.engine.look import FLOOR, WALL
from pz_gridworlds.engine.sensors.base import StackDepth
from pz_gridworlds.engine.sensors.numbers import NumberSensor
from pz_gridworlds.engine.sensors.pixels import Lens
from pz_gridworlds.engine.settings import Range
from pz_gridworlds.engine.world import Numbers

from .geometry import footprint, is_wall, map_row_col, on_map
from .state import Disc, Plane, Positive

GOAL = 3
_OTHER, _OWN = 1, 2  # in `Plane.occupied`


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
    if not issubclass(game.world, Plane):
        raise ValueError(f"{type(sensor).__name__} works only in collision avoidance")
    return spaces.Box(0, np.float32(high), shape, np.float32)


@kernel
def _stamp(w: Plane, disc: Disc, value: int) -> None:
    row, col, reach, limit = footprint(w, disc.px, disc.py, disc.radius)
    for down in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            if down * down + across * across < limit and on_map(w, row + down, col + across):
                w.occupied[(row + down) * w.options.map_cells + col + across] = value


@kernel
def _stamp_all(w: Plane, value: int) -> None:
    for index in w.by_x:
        _stamp(w, w.agents[index], value)


@kernel
def _is_blocked(w: Plane, row: int, col: int) -> bool:
    if not on_map(w, row, col):
        return False
    stamp = w.occupied[row * w.options.map_cells + col]
    return stamp == _OTHER or (stamp != _OWN and is_wall(w, row, col))


@kernel
def _scan(w: Plane, disc: Disc, laser: Laser, out: Numbers) -> None:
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
def _occupancy(w: Plane, disc: Disc, grid: Occupancy, out: Numbers) -> None:
    _stamp_all(w, _OTHER)
    half = grid.cells * w.options.map_resolution / 2
    top, left = map_row_col(w, disc.px - half, disc.py + half)
    for row in range(grid.cells):
        for col in range(grid.cells):
            out[row * grid.cells + col] = 1.0 if _is_blocked(w, top + row, left + col) else 0.0
    _stamp_all(w, 0)


@kernel
def view(w: Plane, disc: Disc, lens: Lens) -> None:
    """Each cell shows what is at its centre; a disc also shows in the cell of its own centre."""
    size = w.options.camera_cell
    x, y = disc.px, disc.py
    if lens.pinned:
        edge = w.options.map_cells * w.options.map_resolution / 2
        x, y = (lens.col + 0.5) * size - edge, edge - (lens.row + 0.5) * size
    up_x, up_y = (math.cos(disc.heading), math.sin(disc.heading)) if lens.rotate else (0.0, 1.0)

    fill(lens.kinds, FLOOR)
    for cell in range(lens.height * lens.width if len(w.walls) > 0 else 0):
        ahead, aside = lens.in_front - cell // lens.width, cell % lens.width - lens.side
        at_x, at_y = ahead * up_x + aside * up_y, ahead * up_y - aside * up_x
        row, col = map_row_col(w, x + at_x * size, y + at_y * size)
        lens.kinds[cell] = WALL if is_wall(w, row, col) else FLOOR

    # A goal out of sight is drawn on the border, in its direction.
    ahead_by, aside_by = _in_cells(disc.gx - x, disc.gy - y, up_x / size, up_y / size)
    if not lens.pinned:
        room_ahead = lens.in_front if ahead_by > 0 else lens.height - 1 - lens.in_front
        shrink = min(room_ahead / max(abs(ahead_by), 1e-9), lens.side / max(abs(aside_by), 1e-9))
        ahead_by, aside_by = ahead_by * min(shrink, 1.0), aside_by * min(shrink, 1.0)
    _draw(lens, ahead_by, aside_by, 0.0, GOAL)

    for other in w.agents:
        if other.on_board:
            ahead_by, aside_by = _in_cells(other.px - x, other.py - y, up_x / size, up_y / size)
            _draw(lens, ahead_by, aside_by, other.radius / size, lens.first_agent + other.index)


@kernel
def _in_cells(dx: float, dy: float, up_x: float, up_y: float) -> tuple[float, float]:
    return dx * up_x + dy * up_y, dx * up_y - dy * up_x


@kernel
def _draw(lens: Lens, ahead: float, aside: float, radius: float, kind: int) -> None:
    y, x = lens.in_front - ahead, lens.side + aside
    own_row, own_col, reach = math.floor(y + 0.5), math.floor(x + 0.5), math.ceil(radius)
    for row in range(max(own_row - reach, 0), min(own_row + reach + 1, lens.height)):
        for col in range(max(own_col - reach, 0), min(own_col + reach + 1, lens.width)):
            if (row - y) ** 2 + (col - x) ** 2 < radius**2 or (row == own_row and col == own_col):
                lens.kinds[row * lens.width + col] = kind
