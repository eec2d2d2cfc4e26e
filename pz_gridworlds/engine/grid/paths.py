"""Searching the grid, for bots."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.kernels import kernel
from ..core.primitives import is_checked, part
from ..core.spans import Span
from ..definition.randomness import below
from .cells import (
    UNDECIDED,
    GridAgent,
    GridWorld,
    check_kind,
    is_blocked,
    is_on_map,
    is_wall,
    neighbour,
    turned,
)
from .floods import KindTest, any_ground, can_flood, flooded_room, flooded_way

CellTest = Callable[[Any, Any, int], bool]


@kernel
def is_walkable(w: GridWorld, agent: GridAgent, cell: int) -> bool:
    """Returns whether a `cell` is not blocked, and has no agent. It is the same for any `agent`."""
    return (not is_blocked(w, cell)) & (w.bodies[cell] == 0)


@kernel
def search(
    w: GridWorld, agent: GridAgent, start: int, is_goal: CellTest, can_enter: CellTest, limit: int
) -> tuple[int, int]:
    """Search breadth first from the cell `start`, until a goal turns up or `limit` cells have.

    `is_goal` and `can_enter` are kernels `(w, agent, cell)`. Ties fall at random.

    Returns:
        The first step of a shortest way to a goal, or UNDECIDED, and the number of cells reached.
    """
    return _search(w, agent, start, is_goal, can_enter, limit, below(w, 4))


@kernel
def way_ahead(w: GridWorld, agent: GridAgent, is_goal: CellTest, can_enter: CellTest) -> int:
    """Returns an `agent`'s way to the nearest cell that `is_goal`, by cells that it `can_enter`.

    Among equally short ways it keeps its facing. With no way, it is UNDECIDED.
    """
    return _search(w, agent, agent.cell, is_goal, can_enter, len(w.queue), agent.facing)[0]


@kernel
def reachable(w: GridWorld, agent: GridAgent, start: int) -> Span[int]:
    """Returns the cells to which an `agent` could walk from `start`, if nobody stood in its way.

    The next search overwrites them.
    """
    return part(w.queue, 0, _search(w, agent, start, _never, _is_open, len(w.queue), 0)[1])


@kernel
def _never(w: GridWorld, agent: GridAgent, cell: int) -> bool:
    return False


@kernel
def _is_open(w: GridWorld, agent: GridAgent, cell: int) -> bool:
    return not is_blocked(w, cell)


@kernel
def _search(
    w: GridWorld,
    subject: Any,
    start: int,
    is_goal: CellTest,
    can_enter: CellTest,
    limit: int,
    first_tried: int,
) -> tuple[int, int]:
    """The `subject` is only passed on to the two tests."""
    w.queue[0] = start
    w.trail[start] = 1  # otherwise 1 + the first step of the way there
    reached, expanded, way = 1, 0, UNDECIDED
    # A cell is tested when it leaves the queue, so that filling it needs no branches.
    while expanded < reached:
        here = w.queue[expanded]
        if expanded and is_goal(w, subject, here):
            way = w.trail[here] - 1
            break
        if reached < limit:
            first_step = w.trail[here]
            for quarter in range(4):
                direction = turned(first_tried, quarter)
                cell = neighbour(w, here, direction)
                is_new = (w.trail[cell] == 0) & bool(can_enter(w, subject, cell))
                w.trail[cell] += is_new * (first_step if expanded else 1 + direction)
                w.queue[reached] = cell
                reached += is_new
        expanded += 1
    for index in range(reached):
        w.trail[w.queue[index]] = 0
    return way, reached if way == UNDECIDED else expanded + 1


@kernel
def way_to(w: GridWorld, agent: GridAgent, is_goal: CellTest) -> int:
    """Returns the direction in which an `agent` walks to the nearest cell that `is_goal`.

    With no such cell, it is UNDECIDED.
    """
    return search(w, agent, agent.cell, is_goal, is_walkable, len(w.queue))[0]


@kernel
def way_to_kind(w: GridWorld, agent: GridAgent, kind: int) -> int:
    """Returns what `way_to` does for an `agent` whose goal is any ground of a `kind`, sooner."""
    return way_over(w, agent, kind, any_ground, below(w, 4))


@kernel
def way_over(w: GridWorld, agent: GridAgent, kind: int, can_cross: KindTest, first: int) -> int:
    """Returns an `agent`'s way to ground of a `kind`, over walkable cells that it `can_cross`.

    That is a kernel `(w, agent, kind)`, which judges a cell by its ground, the goal's too. Among
    equally short ways, it takes the first clockwise from the direction `first`.
    """
    if is_checked():
        check_kind(w, kind)
    if can_flood(w):
        return flooded_way(w, agent, kind, can_cross, first)
    errand = agent, kind, can_cross
    return _search(w, errand, agent.cell, _has_kind, _crosses, len(w.queue), first)[0]


@kernel
def _has_kind(w: GridWorld, errand: tuple[GridAgent, int, KindTest], cell: int) -> bool:
    return w.ground[cell] == errand[1]


@kernel
def _crosses(w: GridWorld, errand: tuple[GridAgent, int, KindTest], cell: int) -> bool:
    agent, _, can_cross = errand
    return is_walkable(w, agent, cell) & bool(can_cross(w, agent, w.ground[cell]))


@kernel
def room_at(w: GridWorld, cell: int, limit: int) -> int:
    """Returns how many walkable cells are joined to a `cell`, with itself, up to a `limit`."""
    if is_checked() and not is_on_map(w, cell):
        raise IndexError("This cell is off the map.")
    if can_flood(w):
        return min(flooded_room(w, cell, limit), limit)
    return min(_search(w, None, cell, _never, is_walkable, limit, 0)[1], limit)


@kernel
def look_along(w: GridWorld, cell: int, direction: int, reach: int) -> int:
    """Returns the first wall or agent beyond `cell` in a `direction`, or the cell at `reach`."""
    for _ in range(reach):
        cell = neighbour(w, cell, direction)
        if is_wall(w, cell) or w.bodies[cell]:
            break
    return cell
