"""What sensors read from a grid."""

from __future__ import annotations

from ..core.kernels import kernel
from ..core.primitives import fill, part
from ..core.simd import LANES, copy_tile
from ..definition.columns import Column
from ..definition.look import OUTSIDE
from ..definition.world import Numbers
from ..sensors.pixels import Lens
from .cells import UP, GridAgent, GridWorld, cell_at, row_col, turned

POSE_NUMBERS = 7


@kernel
def view_grid(w: GridWorld, agent: GridAgent, lens: Lens) -> None:
    """Copy the part of the window that lies on the map, turned as the agent faces."""
    centre, ahead = aim(w, agent, lens)
    top, right, bottom, left = _on_map(w, lens, centre, ahead)
    down, across = w.steps[turned(ahead, 2)], w.steps[turned(ahead, 1)]

    fill(part(lens.kinds, 0, lens.height * lens.width), OUTSIDE)
    layers = (w.ground, w.marks, w.bodies)
    while top < bottom:
        col = left + ((right - left - 1) & -LANES)
        while col >= left:  # from the right, since a tile's filler spills into the next row
            corner = centre + (top - lens.in_front) * down + (col - lens.side) * across
            shape = (min(bottom - top, LANES), min(right - col, LANES))
            at = top * lens.width + col
            copy_tile(layers, corner, (down, across), shape, OUTSIDE, lens.kinds, at, lens.width)
            col -= LANES
        top += LANES


@kernel
def view_column(w: GridWorld, agent: GridAgent, lens: Lens, slot: int, col: int) -> Column:
    """One column of what `view_grid` shows."""
    centre, ahead = aim(w, agent, lens)
    top, right, bottom, left = _on_map(w, lens, centre, ahead)
    down, across = w.steps[turned(ahead, 2)], w.steps[turned(ahead, 1)]
    first = centre - lens.in_front * down + (col - lens.side) * across
    return first, down, top, bottom if left <= col < right else top


@kernel
def kind_at(w: GridWorld, lens: Lens, cell: int) -> int:
    return max(w.ground[cell], w.marks[cell], w.bodies[cell])


@kernel
def _on_map(w: GridWorld, lens: Lens, centre: int, ahead: int) -> tuple[int, int, int, int]:
    """The top, right, bottom and left of the part of a window that lies on the map."""
    return (
        max(lens.in_front - _room(w, centre, ahead), 0),
        min(lens.side + _room(w, centre, turned(ahead, 1)) + 1, lens.width),
        min(lens.in_front + _room(w, centre, turned(ahead, 2)) + 1, lens.height),
        max(lens.side - _room(w, centre, turned(ahead, 3)), 0),
    )


@kernel
def aim(w: GridWorld, agent: GridAgent, lens: Lens) -> tuple[int, int]:
    """A camera's cell, and the direction that is up in its picture."""
    centre = cell_at(w, lens.row, lens.col) if lens.pinned else agent.cell
    return centre, turned(agent.facing, 0) if lens.rotate else UP


@kernel
def _room(w: GridWorld, cell: int, direction: int) -> int:
    """How many cells of the map lie beyond this one."""
    row, col = row_col(w, cell)
    distances = (w.height - 1 - row) | col << 10 | row << 20 | (w.width - 1 - col) << 30
    return distances >> 10 * direction & 1023  # picked without a branch


@kernel
def write_pose(w: GridWorld, agent: GridAgent, out: Numbers) -> None:
    """Write an `agent`'s row, column and facing, and the time, into `out`.

    These are the first seven numbers of `Vector`, each in [0, 1].
    """
    row, col = row_col(w, agent.cell)
    out[0] = row / w.height
    out[1] = col / w.width
    for direction in range(4):
        out[2 + direction] = 1.0 if agent.facing == direction else 0.0
    out[6] = w.time / w.step_limit
