"""Marks that last one step, and the beams that leave them."""

from __future__ import annotations

from ..core.kernels import kernel
from ..core.primitives import is_checked
from .cells import NOWHERE, GridWorld, check_kind, is_wall, neighbour


@kernel
def mark(w: GridWorld, cell: int, kind: int) -> None:
    """Show a kind on a cell until `clear_marks`."""
    if is_checked():
        check_kind(w, kind)
    if w.marks[cell] == 0:
        w.marked.append(cell)
    w.marks[cell] = max(w.marks[cell], kind)


@kernel
def clear_marks(w: GridWorld) -> None:
    """Remove the last step's marks."""
    for cell in w.marked:
        w.marks[cell] = 0
    w.marked.clear()


@kernel
def cast_beam(w: GridWorld, cell: int, direction: int, length: int, kind: int, stop: int) -> int:
    """Mark up to `length` cells with a `kind`, from `cell` on in a `direction`, as far as a wall.

    Returns:
        The cell of an agent, or of ground of the kind `stop`, that ends the beam and stays
        unmarked. Otherwise NOWHERE.
    """
    for _ in range(length):
        if is_wall(w, cell):
            break
        if w.bodies[cell] or w.ground[cell] == stop:
            return cell
        mark(w, cell, kind)
        cell = neighbour(w, cell, direction)
    return NOWHERE
