"""LaserTag's bots. They see the whole map."""

from __future__ import annotations

from pz_gridworlds.engine import (
    NOBODY,
    UNDECIDED,
    below,
    chance,
    is_walkable,
    kernel,
    look_along,
    neighbour,
    occupant,
    step_action,
    turned,
    way_to,
)

from .rules import Action, LaserTagWorld, Player

# By clockwise quarter turns from the facing.
_TURNS = tuple(map(int, (Action.FIRE, Action.TURN_RIGHT, Action.TURN_RIGHT, Action.TURN_LEFT)))
_HESITATION = 0.1  # without it, two hunters can mirror each other round a wall for ever


@kernel
def hunter(w: LaserTagWorld, player: Player) -> None:
    """Walks to the nearest line of fire, takes aim before it steps in, and shoots."""
    if _engage(w, player):
        return
    way = way_to(w, player, _offers_a_shot)
    if way == UNDECIDED or chance(w, _HESITATION):
        player.action = step_action(player, turned(player.facing, below(w, 4)))
        return
    aim = _turns_to_aim(w, player, neighbour(w, player.cell, way))
    player.action = _TURNS[aim] if aim > 0 else step_action(player, way)


@kernel
def dodger(w: LaserTagWorld, player: Player) -> None:
    """Steps out of every line of fire, and shoots only those who are not aiming back."""
    if _is_under_aim(w, player, player.cell):
        first = below(w, 4)
        for quarter in range(first, first + 4):
            cell = neighbour(w, player.cell, turned(player.facing, quarter))
            if is_walkable(w, player, cell) and not _is_under_aim(w, player, cell):
                player.action = step_action(player, turned(player.facing, quarter))
                return
    sentry(w, player)


@kernel
def sentry(w: LaserTagWorld, player: Player) -> None:
    """Never walks: it turns to anyone in line, and shoots."""
    if not _engage(w, player):
        player.action = Action.NOOP


@kernel
def _engage(w: LaserTagWorld, player: Player) -> bool:
    aim = _turns_to_aim(w, player, player.cell)
    if aim != UNDECIDED:
        player.action = _TURNS[aim]
    return aim != UNDECIDED


@kernel
def _turns_to_aim(w: LaserTagWorld, player: Player, cell: int) -> int:
    """Clockwise quarter turns to face an enemy in range of `cell`, or UNDECIDED."""
    for quarter in (0, 1, 3, 2):
        direction = turned(player.facing, quarter)
        if _enemy_along(w, player, cell, direction, player.options.beam_length) != NOBODY:
            return quarter
    return UNDECIDED


@kernel
def _enemy_along(w: LaserTagWorld, player: Player, cell: int, direction: int, reach: int) -> int:
    end = look_along(w, cell, direction, reach)
    if end == player.cell:  # it will not be standing there any more
        end = look_along(w, end, direction, reach)
    seen = occupant(w, end)
    return seen if seen != NOBODY and w.agents[seen].team != player.team else NOBODY


@kernel
def _offers_a_shot(w: LaserTagWorld, player: Player, cell: int) -> bool:
    return _turns_to_aim(w, player, cell) != UNDECIDED


@kernel
def _is_under_aim(w: LaserTagWorld, player: Player, cell: int) -> bool:
    for direction in range(4):
        enemy = _enemy_along(w, player, cell, direction, w.height + w.width)
        if enemy != NOBODY and w.agents[enemy].facing == turned(direction, 2):
            return True
    return False
