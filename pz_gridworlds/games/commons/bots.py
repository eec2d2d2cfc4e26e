"""Skills that the bots of Harvest and Cleanup share. They see the whole map."""

from __future__ import annotations

from pz_gridworlds.engine import UNDECIDED, below, kernel, turned, way_to_kind

from .rules import APPLE, Action, Commoner, CommonsWorld

# By clockwise quarter turns from the facing.
_STEPS = tuple(map(int, (Action.FORWARD, Action.STEP_RIGHT, Action.BACKWARD, Action.STEP_LEFT)))


@kernel
def walk(agent: Commoner, direction: int) -> None:
    if direction == UNDECIDED:
        agent.action = Action.STAY
    else:
        agent.action = _STEPS[turned(direction, -agent.facing)]


@kernel
def turn_by(agent: Commoner, quarters: int) -> None:
    agent.action = Action.TURN_ANTICLOCKWISE if quarters == 3 else Action.TURN_CLOCKWISE


@kernel
def eat_nearest(w: CommonsWorld, agent: Commoner) -> None:
    """Walks to the nearest apple and eats it. With none in reach, it wanders."""
    way = way_to_kind(w, agent, APPLE) if any_apples(w) else UNDECIDED
    walk(agent, below(w, 4) if way == UNDECIDED else way)


@kernel
def any_apples(w: CommonsWorld) -> bool:
    """Far cheaper than a search that finds nothing."""
    for site in w.sites:
        if w.ground[site] == APPLE:
            return True
    return False
