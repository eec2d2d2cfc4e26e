"""The rules of games in the matrix, for one world."""

from __future__ import annotations

from pz_gridworlds.engine import (
    UNDECIDED,
    WALL,
    body_kind,
    chance,
    clear_marks,
    fill,
    insert_at_random,
    is_wall,
    kernel,
    mark,
    move_in_turn,
    neighbour,
    occupant,
    redraw_colour,
    remove,
    spawn,
    terminate,
    turned,
)

from . import sites
from .state import BEAM, COOLDOWN, FROZEN, FROZEN_POSES, PLAIN, READY, MatrixWorld, Player
from .state import Action as Action

# By action, in clockwise quarter turns from the facing: where it steps, and how it turns.
STEPS = (0, 0, 2, 3, 1, 0, 0, 0)
TURNS = (0, 0, 0, 0, 0, 3, 1, 0)
LANE_LENGTH = 3
FIRST_ENDING, ENDING_INTERVAL = 1099, 100


@kernel
def reset(w: MatrixWorld) -> None:
    sites.find_sites(w)
    for player in w.agents:
        if player.inventory[0] == 0:
            fill(player.inventory, 1)
        if player.away == 0:
            spawn(w, player)
        dress(w, player)
        show(w, player)


@kernel
def step(w: MatrixWorld) -> None:
    w.clock += 1
    clear_marks(w)
    absent = 0
    for player in w.agents:
        absent += not player.on_board
        action = player.action * can_act(player)
        player.target = target_of(w, player, action)
        player.facing = turned(player.facing, TURNS[action])
    move_in_turn(w, WALL)

    w.order.clear()
    for player in w.agents:
        if sites.holds_resource(w, player.cell):
            gather(w, player)
        if can_act(player) & (player.action == Action.INTERACT) & (player.cooldown == 0):
            player.cooldown = COOLDOWN
            insert_at_random(w, w.order, player.index)
        else:
            player.cooldown -= can_act(player) & (player.cooldown > 0)
    for index in w.order:
        for lane in (0, -1, 1):
            cast_lane(w, w.agents[index], lane)

    if absent == len(w.agents) and w.options.refill:
        sites.refill(w)
    sites.regrow(w)
    for player in w.agents:
        pass_time(w, player)
        show(w, player)
    if (absent and w.options.one_shot) or ends_by_chance(w):
        for player in w.agents:
            terminate(player)


@kernel
def can_act(player: Player) -> bool:
    return player.on_board & (player.frozen == 0)


@kernel
def target_of(w: MatrixWorld, player: Player, action: int) -> int:
    ahead = neighbour(w, player.cell, turned(player.facing, STEPS[action]))
    moves = (action >= Action.FORWARD) & (action <= Action.STEP_RIGHT)
    return player.cell + moves * (ahead - player.cell)


@kernel
def gather(w: MatrixWorld, player: Player) -> None:
    site = sites.site_at(w, player.cell)
    sites.empty(w, site)
    kind = site.resource
    player.inventory[kind] += 1
    player.took_0, player.took_1, player.took_2 = kind == 0, kind == 1, kind == 2
    player.pose = READY


@kernel
def cast_lane(w: MatrixWorld, shooter: Player, lane: int) -> None:
    """The centre lane starts ahead of the shooter, and the side lanes beside it."""
    cell = neighbour(w, shooter.cell, turned(shooter.facing, lane))
    for _ in range(LANE_LENGTH):
        if is_wall(w, cell):
            return
        mark(w, cell, BEAM)
        if w.bodies[cell]:
            if can_meet(w, shooter, w.agents[occupant(w, cell)]):
                interact(w, shooter, w.agents[occupant(w, cell)])
            return
        if sites.holds_resource(w, cell):
            sites.damage(w, sites.site_at(w, cell))
            if sites.holds_resource(w, cell):
                return
        cell = neighbour(w, cell, shooter.facing)


@kernel
def count(player: Player) -> int:
    total = 0
    for held in player.inventory:
        total += held
    return total


@kernel
def is_ready(player: Player) -> bool:
    return count(player) > len(player.inventory)


@kernel
def takes_the_row(w: MatrixWorld, player: Player) -> bool:
    """With `fixed_sides`."""
    return 2 * player.index < len(w.agents)


@kernel
def can_meet(w: MatrixWorld, one: Player, other: Player) -> bool:
    are_alike = w.options.fixed_sides and takes_the_row(w, one) == takes_the_row(w, other)
    return can_act(one) and can_act(other) and is_ready(one) and is_ready(other) and not are_alike


@kernel
def interact(w: MatrixWorld, shooter: Player, target: Player) -> None:
    swapped = w.options.fixed_sides and takes_the_row(w, target)
    row, column = (target, shooter) if swapped else (shooter, target)
    freeze(w, row, column, payoff(w, 0, row, column))
    freeze(w, column, row, payoff(w, 1, row, column))


@kernel
def payoff(w: MatrixWorld, matrix: int, row: Player, column: Player) -> float:
    size, total = len(row.inventory), 0.0
    for i in range(size):
        for j in range(size):
            total += (
                w.payoffs[(matrix * size + i) * size + j] * row.inventory[i] * column.inventory[j]
            )
    return total / (count(row) * count(column))


@kernel
def freeze(w: MatrixWorld, player: Player, partner: Player, due: float) -> None:
    player.frozen, player.due = w.options.freeze_steps + 1, due
    player.interacted, player.partner, player.partner_played = True, partner.index, 0
    dress(w, player)
    for kind in range(len(partner.inventory)):
        if partner.inventory[kind] > partner.inventory[player.partner_played]:
            player.partner_played, player.was_betrayed = kind, True


@kernel
def pass_time(w: MatrixWorld, player: Player) -> None:
    if player.away:
        player.away -= 1
        if player.away == 0:
            player.facing = UNDECIDED
            spawn(w, player)
    elif player.frozen and not player.interacted:
        player.frozen -= 1
        if player.frozen == 0:
            player.reward, player.due, player.away = player.due, 0.0, w.options.respawn_delay + 1
            fill(player.inventory, 1)
            dress(w, player)
            remove(w, player)
            redraw_colour(w, player)


@kernel
def dress(w: MatrixWorld, player: Player) -> None:
    """A ready player wears a cap. While it is frozen, the cap tells the size of its reward."""
    player.pose = READY if is_ready(player) else PLAIN
    if player.frozen:
        share = (player.due - w.lowest_payoff) / max(w.highest_payoff - w.lowest_payoff, 1e-9)
        player.pose = FROZEN + int(min(max(share * FROZEN_POSES, 0.0), FROZEN_POSES - 1.0))


@kernel
def show(w: MatrixWorld, player: Player) -> None:
    if player.on_board:
        w.bodies[player.cell] = body_kind(w, player) + player.pose


@kernel
def ends_by_chance(w: MatrixWorld) -> bool:
    beyond = w.time + 1 - FIRST_ENDING
    return beyond >= 0 and beyond % ENDING_INTERVAL == 0 and chance(w, w.options.end_prob)


@kernel
def is_futile(w: MatrixWorld, player: Player, action: int) -> bool:
    """Anything while frozen, walking into a wall, or firing before the cooldown is over."""
    if player.frozen or (action == Action.INTERACT and player.cooldown > 0):
        return True
    return is_wall(w, target_of(w, player, action))
