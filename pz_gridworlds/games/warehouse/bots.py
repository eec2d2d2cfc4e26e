"""The warehouse's bots. Unlike a learner, they know where every request is."""

from __future__ import annotations

from pz_gridworlds.engine import NOTHING, UNDECIDED, below, chance, kernel, turned, way_ahead

from .rules import is_shelf, is_vacant
from .state import BAY, GOAL, REQUESTED, SHELF, Action, Robot, Warehouse

_HESITATION = 0.03  # or two robots that give way alike might do so for ever


@kernel
def courier(w: Warehouse, robot: Robot) -> None:
    """Fetches the nearest requested shelf, delivers it, and parks it in the nearest bay."""
    if _is_wanted(w, robot, robot.cell):
        robot.action = Action.TOGGLE_LOAD
        return
    way = way_ahead(w, robot, _is_wanted, _can_enter)
    if way == UNDECIDED or chance(w, _HESITATION):
        robot.action = below(w, 4)  # any but the toggle
    elif way == robot.facing:
        robot.action = Action.FORWARD
    else:
        robot.action = Action.TURN_LEFT if way == turned(robot.facing, -1) else Action.TURN_RIGHT


@kernel
def meddler(w: Warehouse, robot: Robot) -> None:
    """A courier that acts at random in every other step."""
    courier(w, robot)
    if chance(w, 0.5):
        robot.action = below(w, 5)


@kernel
def _is_wanted(w: Warehouse, robot: Robot, cell: int) -> bool:
    wanted = REQUESTED if robot.holding == NOTHING else BAY if robot.holding == SHELF else GOAL
    return w.ground[cell] == wanted


@kernel
def _can_enter(w: Warehouse, robot: Robot, cell: int) -> bool:
    return is_vacant(w, cell) and not (robot.holding != NOTHING and is_shelf(w.ground[cell]))
