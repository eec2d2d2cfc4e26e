"""The default observation: the robot itself, and seven numbers for each cell around it."""

from __future__ import annotations

from pz_gridworlds.engine import NOBODY, NOTHING, Numbers, cell_at, fill, kernel, occupant, row_col

from .rules import is_shelf
from .state import BAY, REQUESTED, Robot, Warehouse

OWN_NUMBERS, CELL_NUMBERS = 8, 7
_FLAGS = (1, 2, 0, 3)  # by direction, in the vector's order: up, down, left, right


@kernel
def vector(w: Warehouse, viewer: Robot, out: Numbers) -> None:
    """A cell without a robot has the facing up, as in the original."""
    fill(out, 0.0)
    own_row, own_col = row_col(w, viewer.cell)
    under, sight, at = w.ground[viewer.cell], w.options.sight, OWN_NUMBERS
    out[0], out[1], out[2] = own_col, own_row, viewer.holding != NOTHING
    out[3 + _FLAGS[viewer.facing]] = 1.0
    out[7] = not (under == BAY or is_shelf(under))
    for row in range(own_row - sight, own_row + sight + 1):
        for col in range(own_col - sight, own_col + sight + 1):
            flag, shelf = 0, NOTHING
            if 0 <= row < w.height and 0 <= col < w.width:
                cell = cell_at(w, row, col)
                shelf, index = w.ground[cell], occupant(w, cell)
                if index != NOBODY:
                    robot = w.agents[index]
                    out[at], flag = 1.0, _FLAGS[robot.facing]
                    shelf = robot.holding if robot.holding != NOTHING else shelf
            out[at + 1 + flag] = 1.0
            out[at + 5], out[at + 6] = is_shelf(shelf), shelf == REQUESTED
            at += CELL_NUMBERS
