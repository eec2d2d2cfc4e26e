"""Keeps the discs in order from west to east, so that neighbours are quick to find."""

from __future__ import annotations

from pz_gridworlds.engine import kernel

from .state import Plane


@kernel
def sort_by_x(w: Plane) -> None:
    """An insertion sort: little changes between steps, so it is close to linear."""
    for rank in range(len(w.by_x)):
        index = w.by_x[rank]
        place = rank
        while place > 0 and w.agents[w.by_x[place - 1]].px > w.agents[index].px:
            w.by_x[place] = w.by_x[place - 1]
            w.agents[w.by_x[place]].rank = place
            place -= 1
        w.by_x[place] = index
        w.agents[index].rank = place
