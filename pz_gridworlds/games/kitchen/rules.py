"""The rules of the kitchen, for one world."""

from __future__ import annotations

from pz_gridworlds.engine import (
    DOWN,
    FLOOR,
    LEFT,
    NOTHING,
    RIGHT,
    UNDECIDED,
    UP,
    below,
    is_free,
    kernel,
    move_unless_contested,
    neighbour,
    pick,
    place,
    reachable,
)

from .state import (
    COUNTER,
    DISH,
    DISHES,
    FULL,
    HATCH,
    ONION,
    ONIONS,
    POT,
    POT_COOKING,
    POT_READY,
    SOUP,
    SOUP_1,
    Cook,
    Kitchen,
    Pot,
)
from .state import Action as Action

WAYS = (UP, DOWN, RIGHT, LEFT)  # by action, for those that move
ONION_POINTS, DISH_POINTS, SOUP_POINTS = 3, 3, 5
_FIRST_DIGIT = ord("1")


@kernel
def reset(w: Kitchen) -> None:
    for cell in w.cells:
        seat = w.plan[cell] - _FIRST_DIGIT
        if 0 <= seat < min(len(w.agents), 9):
            w.agents[seat].target = cell
        elif w.ground[cell] == POT:
            w.pots[w.num_pots].cell = cell
            w.num_pots += 1
    for cook in w.agents:
        if not cook.on_board:
            start = cook.target
            if w.options.random_start:
                start = pick(w, reachable(w, cook, start), is_free)
            place(w, cook, start if is_free(w, start) else pick(w, w.cells, is_free))
        if cook.facing == UNDECIDED:
            cook.facing = below(w, 4) if w.options.random_start else UP


@kernel
def step(w: Kitchen) -> None:
    busy_pots, served = 0, 0
    for index in range(w.num_pots):
        busy_pots += w.pots[index].is_lit or 0 < w.pots[index].onions < FULL
    for cook in w.agents:
        cook.target = cook.cell
        if cook.action == Action.INTERACT:
            interact(w, cook, neighbour(w, cook.cell, cook.facing), busy_pots)
            served += cook.served
        elif cook.action != Action.STAY:
            cook.facing = WAYS[cook.action]
            cook.target = neighbour(w, cook.cell, cook.facing)
    move_unless_contested(w, False)
    for index in range(w.num_pots):
        simmer(w, w.pots[index])
    for cook in w.agents:
        cook.reward = served * w.options.soup_reward
        cook.bonus = w.options.subgoal_weight * cook.subgoal_points


@kernel
def interact(w: Kitchen, cook: Cook, cell: int, busy_pots: int) -> None:
    faced = w.ground[cell]
    if is_pot(faced):
        tend(w, cook, pot_at(w, cell))
    elif cook.holding != NOTHING:
        if faced == COUNTER:
            w.ground[cell], cook.holding = cook.holding, NOTHING
        elif faced == HATCH and is_soup(cook.holding):
            cook.served, cook.holding = cook.holding == SOUP, NOTHING
    elif is_item(faced):
        w.ground[cell], cook.holding = COUNTER, faced
    elif faced == ONIONS:
        cook.holding = ONION
    elif faced == DISHES:
        cook.subgoal_points = DISH_POINTS * needs_a_dish(w, busy_pots)
        cook.holding = DISH


@kernel
def tend(w: Kitchen, cook: Cook, pot: Pot) -> None:
    if cook.holding == ONION and not pot.is_lit and pot.onions < FULL:
        pot.onions += 1
        cook.holding, cook.subgoal_points = NOTHING, ONION_POINTS
    elif cook.holding == NOTHING and pot.onions > 0 and not w.options.auto_cook:
        pot.is_lit = True
    elif cook.holding == DISH and is_ready(w, pot):
        cook.holding, cook.subgoal_points = SOUP_1 + pot.onions - 1, SOUP_POINTS
        pot.onions, pot.cooked, pot.is_lit = 0, 0, False


@kernel
def needs_a_dish(w: Kitchen, busy_pots: int) -> bool:
    held = 0
    for cook in w.agents:
        held += cook.holding == DISH
    for cell in w.cells:
        if w.ground[cell] == DISH:
            return False
    return held < busy_pots


@kernel
def simmer(w: Kitchen, pot: Pot) -> None:
    pot.is_lit |= w.options.auto_cook and pot.onions == FULL
    pot.cooked += pot.is_lit and not is_ready(w, pot)
    show(w, pot)


@kernel
def show(w: Kitchen, pot: Pot) -> None:
    lit = POT_READY if is_ready(w, pot) else POT_COOKING
    w.ground[pot.cell] = lit if pot.is_lit else POT + pot.onions


@kernel
def pot_at(w: Kitchen, cell: int) -> Pot:
    """Of a cell that has one."""
    index = 0
    while w.pots[index].cell != cell:
        index += 1
    return w.pots[index]


@kernel
def is_ready(w: Kitchen, pot: Pot) -> bool:
    return pot.cooked >= w.options.cook_time


@kernel
def is_pot(kind: int) -> bool:
    return POT <= kind <= POT_READY


@kernel
def is_item(kind: int) -> bool:
    return ONION <= kind <= SOUP


@kernel
def is_soup(kind: int) -> bool:
    return SOUP_1 <= kind <= SOUP


@kernel
def is_futile(w: Kitchen, cook: Cook, action: int) -> bool:
    """Walking into what the cook already faces. Interacting with floor, with a supply when its
    hands are full, or with the hatch when it has no soup.

    An earlier seat may change a counter or a pot within the step, so those always count.
    """
    faced = w.ground[neighbour(w, cook.cell, cook.facing)]
    if action != Action.INTERACT:
        return action != Action.STAY and WAYS[action] == cook.facing and faced != FLOOR
    if faced in (ONIONS, DISHES):
        return cook.holding != NOTHING
    return faced == FLOOR or (faced == HATCH and not is_soup(cook.holding))
