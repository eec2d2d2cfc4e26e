"""Strategies of the matrix game. Each bot gathers a few of one resource, and seeks a partner."""

from __future__ import annotations

from pz_gridworlds.engine import (
    NOBODY,
    UNDECIDED,
    below,
    chance,
    is_free,
    is_walkable,
    kernel,
    neighbour,
    occupant,
    search,
    turned,
    way_over,
)

from .rules import LANE_LENGTH, can_act, can_meet, is_ready, takes_the_row
from .sites import is_resource
from .state import RESOURCE, Action, MatrixWorld, Player

# By clockwise quarter turns from the facing.
_STEPS = tuple(map(int, (Action.FORWARD, Action.STEP_RIGHT, Action.BACKWARD, Action.STEP_LEFT)))
_AIMS = tuple(map(int, (Action.INTERACT, Action.TURN_RIGHT, Action.TURN_RIGHT, Action.TURN_LEFT)))
_ENOUGH = 6  # with the one that it starts with
_HESITATION = 0.1  # without it, two can mirror each other for ever


@kernel
def tit_for_tat(w: MatrixWorld, player: Player) -> None:
    """Starts with the first resource, and then copies its last partner."""
    _play(w, player, player.partner_played)


@kernel
def grudger(w: MatrixWorld, player: Player) -> None:
    """Plays the first resource until any partner does not, and from then on the second."""
    _play(w, player, int(player.was_betrayed))


@kernel
def best_response(w: MatrixWorld, player: Player) -> None:
    """Plays what would have paid best against its last partner."""
    size, other, best = len(player.inventory), player.partner_played, 0
    start, stride = other, size
    if w.options.fixed_sides and not takes_the_row(w, player):
        start, stride = (size + other) * size, 1
    for kind in range(size):
        if w.payoffs[start + kind * stride] > w.payoffs[start + best * stride]:
            best = kind
    _play(w, player, best)


@kernel
def pure_0(w: MatrixWorld, player: Player) -> None:
    """Always the first resource: cooperate, stag, dove, Bach or rock."""
    _play(w, player, 0)


@kernel
def pure_1(w: MatrixWorld, player: Player) -> None:
    """Always the second: defect, hare, hawk, Stravinsky or paper."""
    _play(w, player, 1)


@kernel
def pure_last(w: MatrixWorld, player: Player) -> None:
    """Always the last, which with two resources is the second."""
    _play(w, player, len(player.inventory) - 1)


@kernel
def _play(w: MatrixWorld, player: Player, resource: int) -> None:
    player.wanted, player.action = resource, Action.STAY
    if not can_act(player):
        return
    way = UNDECIDED
    if player.inventory[resource] < _ENOUGH:
        way = way_over(w, player, RESOURCE + resource, _can_cross, below(w, 4))
    if way == UNDECIDED and is_ready(player):
        for quarter in (0, 1, 3, 2):
            if _has_target(w, player, player.cell, turned(player.facing, quarter)):
                player.action = _AIMS[quarter]
                return
        if _anyone_to_meet(w, player):
            way = search(w, player, player.cell, _offers_a_shot, _is_open, len(w.cells))[0]
    if chance(w, _HESITATION):
        way = below(w, 4)
    if way != UNDECIDED and _is_open(w, player, neighbour(w, player.cell, way)):
        player.action = _STEPS[turned(way, -player.facing)]


@kernel
def _anyone_to_meet(w: MatrixWorld, player: Player) -> bool:
    for other in w.agents:
        if other is not player and can_meet(w, player, other):
            return True
    return False


@kernel
def _has_target(w: MatrixWorld, player: Player, cell: int, direction: int) -> bool:
    for _ in range(LANE_LENGTH):
        cell = neighbour(w, cell, direction)
        if not is_free(w, cell):
            break
    seen = occupant(w, cell)
    return seen != NOBODY and seen != player.index and can_meet(w, player, w.agents[seen])


@kernel
def _offers_a_shot(w: MatrixWorld, player: Player, cell: int) -> bool:
    """Only cells beside a partner are tried, which is quicker. It fires once it has a line."""
    for direction in range(4):
        if w.bodies[neighbour(w, cell, direction)] and _has_target(w, player, cell, direction):
            return True
    return False


@kernel
def _can_cross(w: MatrixWorld, player: Player, kind: int) -> bool:
    """It walks round the other resources."""
    return not is_resource(kind) or kind == RESOURCE + player.wanted


@kernel
def _is_open(w: MatrixWorld, player: Player, cell: int) -> bool:
    return _can_cross(w, player, w.ground[cell]) and is_walkable(w, player, cell)
