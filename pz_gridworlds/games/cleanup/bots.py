"""Cleanup's bots, besides the free-rider that it shares with Harvest."""

from __future__ import annotations

from pz_gridworlds.engine import UNDECIDED, is_wall, kernel, neighbour, turned, way_to_kind

from ..commons.bots import eat_nearest, turn_by, walk
from ..commons.rules import WASTE, Action, Commoner
from .rules import CleanupWorld, pollution

# As shares of the threshold. The gap saves walking to and fro.
_START_CLEANING, _STOP_CLEANING = 0.6, 0.1
_PATIENCE_STEPS = 60


@kernel
def cleaner(w: CleanupWorld, agent: Commoner) -> None:
    """Cleans once the river is getting dirty, until it is nearly clear; then eats."""
    share = _STOP_CLEANING if agent.on_duty else _START_CLEANING
    agent.on_duty = pollution(w) > share * w.options.waste_threshold
    if not agent.on_duty:
        eat_nearest(w, agent)
        return
    best, most = UNDECIDED, 0
    for quarter in (0, 1, 3, 2):
        count = _waste_in_reach(w, agent, turned(agent.facing, quarter))
        if count > most and best != 0:
            best, most = quarter, count
    if best == 0:
        agent.action = Action.CLEAN
    elif best != UNDECIDED:
        turn_by(agent, best)
    else:
        walk(agent, way_to_kind(w, agent, WASTE))


@kernel
def reciprocator(w: CleanupWorld, agent: Commoner) -> None:
    """A cleaner if another agent has cleaned in the last 60 steps, and otherwise a free-rider."""
    for other in w.agents:
        if other is not agent and other.last_cleaned > max(w.time - _PATIENCE_STEPS, 0):
            cleaner(w, agent)
            return
    eat_nearest(w, agent)


@kernel
def _waste_in_reach(w: CleanupWorld, agent: Commoner, facing: int) -> int:
    count = 0
    for lane in range(-agent.options.side_lanes, agent.options.side_lanes + 1):
        cell = neighbour(w, agent.cell, turned(facing, lane))
        for _ in range(agent.options.beam_length):
            count += w.ground[cell] == WASTE
            if w.ground[cell] == WASTE or is_wall(w, cell) or w.bodies[cell]:
                break
            cell = neighbour(w, cell, facing)
    return count
