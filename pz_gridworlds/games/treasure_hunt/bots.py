"""Treasure hunt's bots. They see the whole map, and each has its own convention."""

from __future__ import annotations

from collections.abc import Callable

from pz_gridworlds.engine import (
    NOWHERE,
    UNDECIDED,
    below,
    chance,
    is_walkable,
    kernel,
    row_col,
    search,
    step_action,
)

from .rules import PLANT, Action, Picker, TreasureWorld, touches

Cost = Callable[[TreasureWorld, Picker, int, int], int]  # of a site, given its wait
_HESITATION = 0.05  # so that two never block each other for ever


@kernel
def gatherer(w: TreasureWorld, picker: Picker) -> None:
    """Heads for the plant that all of them could pick soonest."""
    _head_for(w, picker, _time_to_meet)


@kernel
def follower(w: TreasureWorld, picker: Picker) -> None:
    """Joins another agent at the ripe plant that is nearest to that one."""
    _head_for(w, picker, _distance_of_others)


@kernel
def stubborn(w: TreasureWorld, picker: Picker) -> None:
    """Takes the first ripe plant in reading order, wherever the others are."""
    _head_for(w, picker, _wait_alone)


@kernel
def _time_to_meet(w: TreasureWorld, picker: Picker, site: int, wait: int) -> int:
    furthest = 0
    for other in w.agents:
        furthest = max(furthest, _steps_to(w, other, site))
    return max(furthest, wait)


@kernel
def _distance_of_others(w: TreasureWorld, picker: Picker, site: int, wait: int) -> int:
    nearest = w.height + w.width
    for other in w.agents:
        if other is not picker:
            nearest = min(nearest, _steps_to(w, other, site))
    return nearest + wait


@kernel
def _wait_alone(w: TreasureWorld, picker: Picker, site: int, wait: int) -> int:
    return wait


@kernel
def _steps_to(w: TreasureWorld, picker: Picker, site: int) -> int:
    """To a cell around it, if no wall were in the way."""
    (row, col), (site_row, site_col) = row_col(w, picker.cell), row_col(w, site)
    return max(abs(row - site_row) - 1, 0) + max(abs(col - site_col) - 1, 0)


@kernel
def _head_for(w: TreasureWorld, picker: Picker, cost: Cost) -> None:
    picker.aim, least = NOWHERE, 0
    for index in range(len(w.sites)):
        site = w.sites[index]
        wait = 0 if w.ground[site] == PLANT else w.options.refresh_rate - w.rested[index]
        if picker.aim == NOWHERE or cost(w, picker, site, wait) < least:
            picker.aim, least = site, cost(w, picker, site, wait)
    if picker.aim == NOWHERE or _is_beside_aim(w, picker, picker.cell):
        picker.action = Action.HARVEST
        return
    way = search(w, picker, picker.cell, _is_beside_aim, _is_open, len(w.cells))[0]
    is_unsure = way == UNDECIDED or chance(w, _HESITATION)
    picker.action = step_action(picker, below(w, 4) if is_unsure else way)


@kernel
def _is_beside_aim(w: TreasureWorld, picker: Picker, cell: int) -> bool:
    return touches(w, cell, picker.aim)


@kernel
def _is_open(w: TreasureWorld, picker: Picker, cell: int) -> bool:
    return is_walkable(w, picker, cell) and w.ground[cell] != PLANT
