"""Harvest's bots, besides the greedy one that it shares with Cleanup."""

from __future__ import annotations

from pz_gridworlds.engine import (
    NOBODY,
    UNDECIDED,
    below,
    is_walkable,
    kernel,
    look_along,
    neighbour,
    occupant,
    search,
    turned,
)

from ..commons.bots import turn_by, walk
from ..commons.rules import APPLE, Action, Commoner
from .rules import HarvestWorld, apples_near

_PLENTY = 4  # neighbours: one more than the fastest regrowth needs
_SEARCH_LIMIT = 200
_GRUDGE_STEPS = 30


@kernel
def sustainable(w: HarvestWorld, agent: Commoner) -> None:
    """Eats only apples with four or more others around them, and walks round the rest."""
    way = search(w, agent, agent.cell, _is_plentiful, _may_tread, _SEARCH_LIMIT)[0]
    if way == UNDECIDED:
        way = below(w, 4)
    walk(agent, way if _may_tread(w, agent, neighbour(w, agent.cell, way)) else UNDECIDED)


@kernel
def punisher(w: HarvestWorld, agent: Commoner) -> None:
    """Sustainable, and for 30 steps fires at whoever it last saw eat a scarce apple."""
    for other in w.agents:
        # Around a plentiful apple, others may have eaten in the same step: allow for one.
        if other is not agent and other.apples and other.on_board:
            if apples_near(w, other.cell) < _PLENTY - 1:
                other.wanted_until = w.time + _GRUDGE_STEPS
    for quarter in (0, 1, 3):
        direction = turned(agent.facing, quarter)
        seen = occupant(w, look_along(w, agent.cell, direction, agent.options.beam_length))
        if seen != NOBODY and w.agents[seen].wanted_until > w.time:
            if quarter == 0:
                agent.action = Action.FIRE
            else:
                turn_by(agent, quarter)
            return
    sustainable(w, agent)


@kernel
def _is_plentiful(w: HarvestWorld, agent: Commoner, cell: int) -> bool:
    return w.ground[cell] == APPLE and apples_near(w, cell) >= _PLENTY


@kernel
def _may_tread(w: HarvestWorld, agent: Commoner, cell: int) -> bool:
    if not is_walkable(w, agent, cell):
        return False
    return w.ground[cell] != APPLE or apples_near(w, cell) >= _PLENTY
