"""The warehouse's bots. Unlike a learner, they know where every request is."""

from __future__ import annotations

from pz_gridworlds.engine import NOTHING, UNDECIDED, below, chance, kernel, turned, way_over

from .rules import is_shelf
from .state import BAY, GOAL, REQUESTED, SHELF, Action, Robot, Warehouse

_HESITATION = 0.03  # or two robots that give way alike might do so for ever


@kernel
def courier(w: Warehouse, robot: Robot) -> None:
    """Fetches the nearest requested shelf, delivers it, and parks it in the nearest bay."""
    wanted = REQUESTED if robot.holding == NOTHING else BAY if robot.holding == SHELF else GOAL
    if w.ground[robot.cell] == wanted:
        robot.action = Action.TOGGLE_LOAD
        return
    way = way_over(w, robot, wanted, _can_cross, robot.facing)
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
def _can_cross(w: Warehouse, robot: Robot, kind: int) -> bool:
    return (robot.holding == NOTHING) | (not is_shelf(kind))
