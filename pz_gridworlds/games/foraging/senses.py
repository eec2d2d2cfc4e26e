"""The default observation: a row, a column and a level for each piece of food and each agent."""

from __future__ import annotations

from pz_gridworlds.engine import Numbers, kernel, row_col

from .state import Forager, ForagingWorld


@kernel
def vector(w: ForagingWorld, viewer: Forager, out: Numbers) -> None:
    """Near the top and left edges it sees agents further than food, as the original does."""
    row, col = row_col(w, viewer.cell)
    sight, agents_start = w.sight, 3 * len(w.pieces)
    top, left = max(row - sight, 0), max(col - sight, 0)

    at = 0
    for slot in range(w.food_count):
        piece = w.pieces[slot]
        food_row, food_col = row_col(w, piece.cell)
        if abs(food_row - row) <= sight and abs(food_col - col) <= sight:
            at = _write(out, at, food_row - top, food_col - left, piece.level)
    while at < agents_start:
        at = _write(out, at, -1, -1, 0)

    at = _write(out, at, row - top, col - left, viewer.level)
    for other in w.agents:
        row, col = row_col(w, other.cell)
        if other is not viewer and 0 <= row - top <= 2 * sight and 0 <= col - left <= 2 * sight:
            at = _write(out, at, row - top, col - left, other.level)
    while at < len(out):
        at = _write(out, at, -1, -1, 0)


@kernel
def state(w: ForagingWorld, out: Numbers) -> None:
    """As `vector` with full sight, and the agents in seat order."""
    at = 0
    for slot in range(len(w.pieces)):
        piece, is_left = w.pieces[slot], slot < w.food_count
        row, col = row_col(w, piece.cell) if is_left else (-1, -1)
        at = _write(out, at, row, col, piece.level if is_left else 0)
    for agent in w.agents:
        row, col = row_col(w, agent.cell)
        at = _write(out, at, row, col, agent.level)


@kernel
def _write(out: Numbers, at: int, row: int, col: int, level: int) -> int:
    out[at], out[at + 1], out[at + 2] = row, col, level
    return at + 3
