"""The rules of level-based foraging, for one world."""

from __future__ import annotations

from pz_gridworlds.engine import (
    DOWN,
    FLOOR,
    LEFT,
    NOWHERE,
    RIGHT,
    UP,
    below,
    is_free,
    is_given,
    kernel,
    move_unless_contested,
    neighbour,
    pick,
    place,
    row_col,
    terminate,
)

from .state import FOOD, MAX_LEVEL, Forager, ForagingWorld
from .state import Action as Action

WAYS = (UP, UP, DOWN, LEFT, RIGHT, UP)  # by action, for those that move


@kernel
def reset(w: ForagingWorld) -> None:
    for forager in w.agents:
        if not forager.on_board:
            place(w, forager, pick(w, w.cells, is_free))
        if forager.level == 0:
            forager.level = 1 + below(w, w.options.max_agent_level)
        forager.facing = UP  # so that cameras do not turn
    if is_given(w, FOOD):
        return
    top = sum_of_three_lowest(w)
    drawn = top if w.options.food_levels == "2024" else max(top - 1, 1)
    for _ in range(len(w.pieces)):
        cell = pick(w, w.cells, suits_food)
        if cell != NOWHERE:
            add_piece(w, cell, top if w.options.force_coop else 1 + below(w, drawn))


@kernel
def sum_of_three_lowest(w: ForagingWorld) -> int:
    first = second = third = none = MAX_LEVEL + 1
    for forager in w.agents:
        level = forager.level
        first, second, third = (
            min(first, level),
            min(second, max(first, level)),
            min(third, max(second, level)),
        )
    return first + second % none + third % none


@kernel
def suits_food(w: ForagingWorld, cell: int) -> bool:
    """Off the edge, and so far from other food that no cell touches two pieces."""
    row, col = row_col(w, cell)
    if not (is_free(w, cell) and 0 < row < w.height - 1 and 0 < col < w.width - 1):
        return False
    for offset in (1, 2, w.stride - 1, w.stride, w.stride + 1, 2 * w.stride):
        if w.ground[cell - offset] == FOOD or w.ground[cell + offset] == FOOD:
            return False
    return True


@kernel
def add_piece(w: ForagingWorld, cell: int, level: int) -> None:
    slot = w.food_count
    while slot > 0 and w.pieces[slot - 1].cell > cell:
        copy_piece(w, slot - 1, slot)
        slot -= 1
    w.pieces[slot].cell, w.pieces[slot].level, w.ground[cell] = cell, level, FOOD
    w.food_count += 1
    w.food_total += level


@kernel
def copy_piece(w: ForagingWorld, source: int, slot: int) -> None:
    w.pieces[slot].cell, w.pieces[slot].level = w.pieces[source].cell, w.pieces[source].level


@kernel
def step(w: ForagingWorld) -> None:
    move(w)
    anyone_lifts = False
    for forager in w.agents:
        forager.lifting = food_beside(w, forager.cell) * (forager.action == Action.LOAD)
        anyone_lifts |= forager.lifting != NOWHERE
    if anyone_lifts:
        load(w)
    if w.food_count == 0:
        for forager in w.agents:
            terminate(forager)


@kernel
def move(w: ForagingWorld) -> None:
    """All at once. Nobody wins a contested cell, but two neighbours can swap."""
    for forager in w.agents:
        forager.target = target_of(w, forager, forager.action)
    move_unless_contested(w, True)


@kernel
def target_of(w: ForagingWorld, forager: Forager, action: int) -> int:
    ahead = neighbour(w, forager.cell, WAYS[action])
    moves = (action != Action.STAY) & (action != Action.LOAD) & (w.ground[ahead] == FLOOR)
    return forager.cell + moves * (ahead - forager.cell)


@kernel
def food_beside(w: ForagingWorld, cell: int) -> int:
    """The first of north, south, west and east that holds a piece, or NOWHERE."""
    found = NOWHERE
    for direction in (RIGHT, LEFT, DOWN, UP):
        beside = neighbour(w, cell, direction)
        found = beside if w.ground[beside] == FOOD else found
    return found


@kernel
def load(w: ForagingWorld) -> None:
    kept = 0
    for slot in range(w.food_count):
        piece, strength = w.pieces[slot], 0
        for forager in w.agents:
            strength += forager.level * (forager.lifting == piece.cell)
        if strength < piece.level:
            copy_piece(w, slot, kept)
            kept += 1
            continue
        w.ground[piece.cell] = FLOOR
        for forager in w.agents:
            if forager.lifting == piece.cell:
                forager.reward = forager.level * piece.level / (strength * w.food_total)
                forager.loaded = True
    w.food_count = kept


@kernel
def is_futile(w: ForagingWorld, forager: Forager, action: int) -> bool:
    """Walking off the field or into a wall or food, or loading with no food beside it."""
    if action == Action.LOAD:
        return food_beside(w, forager.cell) == NOWHERE
    return target_of(w, forager, action) == forager.cell
