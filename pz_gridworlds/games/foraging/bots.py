"""Foraging's bots. They see the whole field."""

from __future__ import annotations

from pz_gridworlds.engine import (
    NOWHERE,
    UNDECIDED,
    below,
    chance,
    is_free,
    kernel,
    row_col,
    search,
)

from .rules import food_beside
from .state import Action, Forager, ForagingWorld

_MOVES = tuple(map(int, (Action.SOUTH, Action.WEST, Action.NORTH, Action.EAST)))  # by direction
_HESITATION = 0.1  # nobody wins a contested cell, so someone must give way


@kernel
def team_player(w: ForagingWorld, forager: Forager) -> None:
    """Heads for the piece that is nearest to all the agents together."""
    forager.aim, least = NOWHERE, 0
    for slot in range(w.food_count):
        cell, total = w.pieces[slot].cell, 0
        for other in w.agents:
            total += _steps(w, other.cell, cell)
        if forager.aim == NOWHERE or total < least:
            forager.aim, least = cell, total
    _fetch(w, forager)


@kernel
def greedy(w: ForagingWorld, forager: Forager) -> None:
    """Takes the nearest piece that it can lift alone, and helps only when there is none."""
    _aim_alone(w, forager)
    if forager.aim == NOWHERE:
        team_player(w, forager)
    else:
        _fetch(w, forager)


@kernel
def loner(w: ForagingWorld, forager: Forager) -> None:
    """Takes the nearest piece that it can lift alone, and never helps."""
    _aim_alone(w, forager)
    _fetch(w, forager)


@kernel
def _aim_alone(w: ForagingWorld, forager: Forager) -> None:
    forager.aim, least = NOWHERE, w.height + w.width
    for slot in range(w.food_count):
        piece = w.pieces[slot]
        if piece.level <= forager.level and _steps(w, forager.cell, piece.cell) < least:
            forager.aim, least = piece.cell, _steps(w, forager.cell, piece.cell)


@kernel
def _fetch(w: ForagingWorld, forager: Forager) -> None:
    if forager.aim == NOWHERE:
        forager.action = Action.STAY
    elif _is_beside_aim(w, forager, forager.cell):
        forager.action = Action.LOAD
    else:
        way = search(w, forager, forager.cell, _is_beside_aim, _is_open, len(w.cells))[0]
        forager.action = _MOVES[below(w, 4) if way == UNDECIDED else way]
        if chance(w, _HESITATION):
            forager.action = Action.STAY


@kernel
def _steps(w: ForagingWorld, cell: int, other: int) -> int:
    (row, col), (other_row, other_col) = row_col(w, cell), row_col(w, other)
    return abs(row - other_row) + abs(col - other_col)


@kernel
def _is_beside_aim(w: ForagingWorld, forager: Forager, cell: int) -> bool:
    return food_beside(w, cell) == forager.aim


@kernel
def _is_open(w: ForagingWorld, forager: Forager, cell: int) -> bool:
    return is_free(w, cell)
