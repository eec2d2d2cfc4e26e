"""What cameras and `Vector` read from the plane."""

from __future__ import annotations

import math

from ..core.kernels import kernel
from ..core.primitives import fill
from ..definition.look import FLOOR, WALL
from ..definition.world import Numbers
from ..sensors.pixels import Lens
from .discs import Body, PlaneAgent, PlaneWorld
from .walls import beyond_arena, is_wall, map_row_col

POSE_NUMBERS = 5
Frame = tuple[float, float, float, float]  # a camera's centre, and its unit vector up


@kernel
def write_pose(w: PlaneWorld, agent: PlaneAgent, out: Numbers) -> None:
    """Write an `agent`'s x, y and heading (twice), and the time, into `out`.

    These are the first five numbers of `Vector`, each in [-1, 1].
    """
    out[0], out[1] = agent.px / w.half_width, agent.py / w.half_height
    out[2], out[3] = math.cos(agent.heading), math.sin(agent.heading)
    out[4] = w.time / w.step_limit


@kernel
def view_plane(w: PlaneWorld, agent: PlaneAgent, lens: Lens) -> None:
    """Each cell shows what is at its centre; a disc also shows in the cell of its own centre."""
    show_walls(w, agent, lens)
    show_discs(w, agent, lens)


@kernel
def show_walls(w: PlaneWorld, agent: PlaneAgent, lens: Lens) -> None:
    """Start an `agent`'s view: fill its `lens` with floor and walls."""
    size = w.options.camera_cell
    centre_x, centre_y, up_x, up_y = _frame(w, agent, lens)
    fill(lens.kinds, FLOOR)
    for cell in range(lens.height * lens.width if len(w.walls) > 0 or w.has_arena else 0):
        ahead, aside = lens.in_front - cell // lens.width, cell % lens.width - lens.side
        x = centre_x + (ahead * up_x + aside * up_y) * size
        y = centre_y + (ahead * up_y - aside * up_x) * size
        row, col = map_row_col(w, x, y)
        if is_wall(w, row, col) or (w.has_arena and beyond_arena(w, x, y, 0.0)[0] > 0):
            lens.kinds[cell] = WALL


@kernel
def show_discs(w: PlaneWorld, agent: PlaneAgent, lens: Lens) -> None:
    """Draw the props and the agents into an `agent`'s `lens`."""
    frame, size = _frame(w, agent, lens), w.options.camera_cell
    for prop in w.props:
        _show_disc(lens, frame, size, prop, prop.kind)
    for other in w.agents:
        _show_disc(lens, frame, size, other, lens.first_agent + other.index)


@kernel
def in_view(
    w: PlaneWorld, agent: PlaneAgent, lens: Lens, x: float, y: float
) -> tuple[float, float]:
    """Returns how many cells the point `x`, `y` lies ahead of an `agent`'s `lens`, and to its
    right.
    """
    return _in_cells(_frame(w, agent, lens), w.options.camera_cell, x, y)


@kernel
def show_spot(lens: Lens, ahead: float, aside: float, radius: float, kind: int) -> None:
    """Draw a disc of a `kind` into a `lens`, `ahead` and `aside` as `in_view` gives them.

    Its `radius` is in cells.
    """
    y, x = lens.in_front - ahead, lens.side + aside
    own_row, own_col, reach = math.floor(y + 0.5), math.floor(x + 0.5), math.ceil(radius)
    for row in range(max(own_row - reach, 0), min(own_row + reach + 1, lens.height)):
        for col in range(max(own_col - reach, 0), min(own_col + reach + 1, lens.width)):
            if (row - y) ** 2 + (col - x) ** 2 < radius**2 or (row == own_row and col == own_col):
                lens.kinds[row * lens.width + col] = kind


@kernel
def _frame(w: PlaneWorld, agent: PlaneAgent, lens: Lens) -> Frame:
    size = w.options.camera_cell
    x, y = agent.px, agent.py
    if lens.pinned:
        x, y = (lens.col + 0.5) * size - w.half_width, w.half_height - (lens.row + 0.5) * size
    up_x, up_y = (math.cos(agent.heading), math.sin(agent.heading)) if lens.rotate else (0.0, 1.0)
    return x, y, up_x, up_y


@kernel
def _in_cells(frame: Frame, size: float, x: float, y: float) -> tuple[float, float]:
    dx, dy, up_x, up_y = x - frame[0], y - frame[1], frame[2] / size, frame[3] / size
    return dx * up_x + dy * up_y, dx * up_y - dy * up_x


@kernel
def _show_disc(lens: Lens, frame: Frame, size: float, disc: Body, kind: int) -> None:
    if disc.on_board:
        ahead, aside = _in_cells(frame, size, disc.px, disc.py)
        show_spot(lens, ahead, aside, disc.radius / size, kind)
