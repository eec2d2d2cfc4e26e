"""What sensors read from a grid."""

from __future__ import annotations

from ..core.kernels import kernel
from ..core.simd import LANES, copy_lanes, top_kinds, transpose
from ..look import OUTSIDE
from ..sensors.pixels import Lens
from ..world import Numbers
from .cells import DOWN, LEFT, MARGIN, RIGHT, UP, GridAgent, GridWorld, row_col

POSE_NUMBERS = 7


@kernel
def view_grid(w: GridWorld, agent: GridAgent, lens: Lens) -> None:
    """Copy the window in tiles of 16 × 16 cells, turning each as the agent faces."""
    row, col = (lens.row, lens.col) if lens.pinned else row_col(w, agent.cell)
    facing = agent.facing if lens.rotate else UP
    sideways = (facing == LEFT) | (facing == RIGHT)
    mirrored = (facing == DOWN) | (facing == RIGHT)
    row_step = 1 if facing >= UP else -1
    layers, width = (w.ground, w.marks, w.bodies), lens.width

    # Each line writes 16 cells. Going right to left overwrites any that were too many.
    for top in range(0, lens.height, LANES):
        rows = min(LANES, lens.height - top)
        for left in range((width - 1) & -LANES, -1, -LANES):
            down, across = top - lens.in_front, left - lens.side
            line, lane = (across, down) if sideways else (down, across)
            first = min(max(col - lane - LANES + 1 if mirrored else col + lane, -LANES), w.width)
            lanes = (max(-first, 0), min(w.width - first, LANES))
            corner = top * width + left
            out, at, step = (lens.tile, 0, LANES) if sideways else (lens.kinds, corner, width)
            for index in range(min(LANES, width - left) if sideways else rows):
                source = min(max(row + (line + index) * row_step, -1), w.height)
                start = (source + MARGIN) * w.stride + MARGIN + first
                top_kinds(layers, start, lanes, OUTSIDE, mirrored, out, at + index * step)
            if sideways:
                transpose(lens.tile)
                for index in range(rows):
                    copy_lanes(lens.tile, index * LANES, lens.kinds, corner + index * width)


@kernel
def write_pose(w: GridWorld, agent: GridAgent, out: Numbers) -> None:
    """The first seven numbers of `Vector`, each in [0, 1]: row, column, facing, time."""
    row, col = row_col(w, agent.cell)
    out[0] = row / w.height
    out[1] = col / w.width
    for direction in range(4):
        out[2 + direction] = 1.0 if agent.facing == direction else 0.0
    out[6] = w.time / w.step_limit
