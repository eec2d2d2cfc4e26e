"""The kitchen's bots. Where the floor is divided, they pass things over the counters between."""

from __future__ import annotations

from pz_gridworlds.engine import (
    FLOOR,
    NOTHING,
    NOWHERE,
    UNDECIDED,
    below,
    chance,
    is_free,
    kernel,
    neighbour,
    reachable,
    way_ahead,
)

from .rules import is_item, is_pot, is_soup
from .state import (
    COUNTER,
    DISH,
    DISHES,
    FULL,
    HATCH,
    ONION,
    ONIONS,
    POT,
    POT_3,
    POT_COOKING,
    POT_READY,
    Action,
    Cook,
    Kitchen,
)

# Errands, each a sort of cell to walk to and use.
IDLE, ONION_SOURCE, DISH_SOURCE, LEFT_SOUP, OPEN_POT, FULL_POT, LIT_POT, READY_POT = range(8)
OUTLET, SPARE_COUNTER, SHARED_COUNTER = range(8, 11)

_MOVES = tuple(map(int, (Action.SOUTH, Action.WEST, Action.NORTH, Action.EAST)))  # by direction
_HAS_POTS = 128  # a bit in a room's number
_PATIENCE = 12  # steps for which it leaves a ready soup to a partner who holds a dish


@kernel
def chef(w: Kitchen, cook: Cook) -> None:
    """Does whatever its partners are not doing."""
    _work(w, cook, True, True)


@kernel
def prep_cook(w: Kitchen, cook: Cook) -> None:
    """Fills pots, and never touches a dish."""
    _work(w, cook, True, False)


@kernel
def waiter(w: Kitchen, cook: Cook) -> None:
    """Serves soup, and never touches an onion."""
    _work(w, cook, False, True)


@kernel
def _work(w: Kitchen, cook: Cook, fills: bool, serves: bool) -> None:
    if w.rooms[cook.cell] == 0:
        _number_rooms(w)
    cook.has_waited = cook.has_waited + 1 if _count(w, POT_READY, POT_READY) else 0
    cook.errand = _errand(w, cook, fills, serves)
    _run_errand(w, cook)


@kernel
def _errand(w: Kitchen, cook: Cook, fills: bool, serves: bool) -> int:
    has_pots = w.rooms[cook.cell] & _HAS_POTS != 0
    lit, dishes = _count(w, POT_COOKING, POT_READY), _held(w, DISH) * (cook.has_waited < _PATIENCE)
    if is_soup(cook.holding):
        return OUTLET if _finds(w, cook, OUTLET) else SHARED_COUNTER
    if cook.holding != NOTHING and not has_pots:
        return SHARED_COUNTER
    if cook.holding == ONION:
        is_overdue = serves and cook.has_waited >= _PATIENCE  # the open pot may be cut off
        if _finds(w, cook, OPEN_POT) and not is_overdue:
            return OPEN_POT
        return SPARE_COUNTER if serves and dishes == 0 else IDLE
    if cook.holding == DISH:
        if _finds(w, cook, LIT_POT):
            return READY_POT if _finds(w, cook, READY_POT) else LIT_POT
        return SPARE_COUNTER if fills else IDLE
    if serves and _finds(w, cook, LEFT_SOUP) and _finds(w, cook, OUTLET):
        return LEFT_SOUP
    if fills and _finds(w, cook, FULL_POT):
        return FULL_POT
    if not has_pots:
        return _supply(w, cook, fills, serves)
    is_better_filling = fills and _finds(w, cook, OPEN_POT) and not _count(w, POT_READY, POT_READY)
    if serves and dishes < lit and not is_better_filling and _finds(w, cook, DISH_SOURCE):
        return DISH_SOURCE
    return ONION_SOURCE if fills and _finds(w, cook, OPEN_POT) else IDLE


@kernel
def _supply(w: Kitchen, cook: Cook, fills: bool, serves: bool) -> int:
    """For a cook who can reach no pot. It keeps a dish and two onions ready for the others."""
    if not _finds(w, cook, SHARED_COUNTER):
        return IDLE
    if (
        serves
        and _count(w, DISH, DISH) + _held(w, DISH) < _count(w, POT_3, POT_READY)
        and not _count(w, DISH, DISH)
    ):
        return DISH_SOURCE
    return ONION_SOURCE if fills and _count(w, ONION, ONION) < 2 else IDLE


@kernel
def _run_errand(w: Kitchen, cook: Cook) -> None:
    was_stopped, cook.bound_for = cook.bound_for not in (NOWHERE, cook.cell), NOWHERE
    if _suits(w, cook, neighbour(w, cook.cell, cook.facing)):
        cook.action = Action.INTERACT
        return
    way = way_ahead(w, cook, _suits, _can_enter)
    if way == UNDECIDED or (was_stopped and chance(w, 0.5)):  # it may be in somebody's way
        way = below(w, 4)
        if chance(w, 0.4):
            cook.action = Action.STAY
            return
    cook.action = _MOVES[way]
    if w.ground[neighbour(w, cook.cell, way)] == FLOOR:
        cook.bound_for = neighbour(w, cook.cell, way)


@kernel
def _suits(w: Kitchen, cook: Cook, cell: int) -> bool:
    return _is_for(w, cook, cell, cook.errand)


@kernel
def _can_enter(w: Kitchen, cook: Cook, cell: int) -> bool:
    return is_free(w, cell) or _suits(w, cook, cell)


@kernel
def _is_for(w: Kitchen, cook: Cook, cell: int, errand: int) -> bool:
    kind = w.ground[cell]
    if is_pot(kind):
        own = OPEN_POT if kind < POT + FULL else FULL_POT if kind == POT_3 else LIT_POT
        return errand == own or (errand == READY_POT and kind == POT_READY)
    if is_item(kind):
        own = ONION_SOURCE if kind == ONION else DISH_SOURCE if kind == DISH else LEFT_SOUP
        return errand == own and (own == LEFT_SOUP or w.rooms[cook.cell] & _HAS_POTS != 0)
    if kind == COUNTER:
        is_shared = _touches(w, cell, cook, False)
        return errand == (SHARED_COUNTER if is_shared else SPARE_COUNTER)
    own = ONION_SOURCE if kind == ONIONS else DISH_SOURCE if kind == DISHES else OUTLET
    return errand == own and ONIONS <= kind <= HATCH


@kernel
def _finds(w: Kitchen, cook: Cook, errand: int) -> bool:
    """Whether its own room has a cell for this errand."""
    for cell in w.cells:
        if _is_for(w, cook, cell, errand) and _touches(w, cell, cook, True):
            return True
    return False


@kernel
def _touches(w: Kitchen, cell: int, cook: Cook, own_room: bool) -> bool:
    for direction in range(4):
        room = w.rooms[neighbour(w, cell, direction)]
        if room != 0 and (room == w.rooms[cook.cell]) == own_room:
            return True
    return False


@kernel
def _number_rooms(w: Kitchen) -> None:
    for cook in w.agents:
        if cook.on_board and w.rooms[cook.cell] == 0:
            room, cells = cook.index + 1, reachable(w, cook, cook.cell)
            for cell in cells:
                for direction in range(4):
                    room |= _HAS_POTS * is_pot(w.ground[neighbour(w, cell, direction)])
            for cell in cells:
                w.rooms[cell] = room


@kernel
def _count(w: Kitchen, first: int, last: int) -> int:
    """The cells whose kinds lie in this range."""
    count = 0
    for cell in w.cells:
        count += first <= w.ground[cell] <= last
    return count


@kernel
def _held(w: Kitchen, kind: int) -> int:
    count = 0
    for cook in w.agents:
        count += cook.holding == kind
    return count
