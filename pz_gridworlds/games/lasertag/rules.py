"""The rules of LaserTag, for one world."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from pz_gridworlds.engine import (
    MAX_MAP_SIDE,
    NOWHERE,
    WALL,
    Event,
    GridAgent,
    GridOptions,
    GridWorld,
    Info,
    PerAgent,
    PerStep,
    Range,
    Shaping,
    Small,
    Span,
    cast_beam,
    clear_marks,
    insert_at_random,
    is_wall,
    kernel,
    mark_faced,
    neighbour,
    occupant,
    redraw_colour,
    remove,
    setting,
    spawn,
    walk_and_turn,
    walk_target,
)

FACED, BEAM = 3, 4
MAX_HP = 255


class Action(IntEnum):
    NOOP = 0
    TURN_RIGHT = 1
    TURN_LEFT = 2
    FORWARD = 3
    BACK = 4
    STEP_RIGHT = 5
    STEP_LEFT = 6
    FIRE = 7
    FORWARD_TURN_RIGHT = 8
    FORWARD_TURN_LEFT = 9


@dataclass(frozen=True, kw_only=True)
class LaserTagOptions(GridOptions):
    """The options of LaserTag."""

    initial_hp: PerAgent[Annotated[int, Range(1, MAX_HP)]] = setting(
        2, "The hit points of a fresh player"
    )
    damage: PerAgent[Annotated[int, Range(0, MAX_HP)]] = setting(
        1, "The hit points that a player's beam takes"
    )
    beam_length: PerAgent[Annotated[int, Range(1, MAX_MAP_SIDE)]] = setting(
        MAX_MAP_SIDE, "The cells that a beam reaches"
    )
    reward_on_tag: PerAgent[float] = setting(1.0, "The reward for tagging a player out")
    friendly_fire: bool = setting(False, "Whether beams hurt team-mates")
    team_reward: Shaping[bool] = setting(True, "Whether the shooter's whole team is paid")


class Player(GridAgent):
    options: LaserTagOptions
    hp: Info[Annotated[Small, Range(1, MAX_HP)]]
    landed_hit: Event[bool]
    tagged_out: Event[bool]
    action_taken: Event[Small]
    unshaped_reward: Event[float]  # the engine writes it


class LaserTagWorld(GridWorld):
    options: LaserTagOptions
    agents: Span[Player]
    anyone_tagged: PerStep[bool]


@kernel
def step(w: LaserTagWorld) -> None:
    clear_marks(w)

    walk_and_turn(w, WALL)
    w.order.clear()
    for player in w.agents:
        player.action_taken = player.action
        if player.action == Action.FIRE:
            insert_at_random(w, w.order, player.index)
    for index in w.order:
        if not w.agents[index].tagged_out:
            fire(w, w.agents[index])

    if w.anyone_tagged:
        for player in w.agents:
            if player.tagged_out:
                remove(w, player)
                redraw_colour(w, player)
    reset(w)


@kernel
def fire(w: LaserTagWorld, shooter: Player) -> None:
    muzzle = neighbour(w, shooter.cell, shooter.facing)
    struck = cast_beam(w, muzzle, shooter.facing, shooter.options.beam_length, BEAM, WALL)
    if struck == NOWHERE:
        return
    victim = w.agents[occupant(w, struck)]
    is_friend = victim.team == shooter.team
    if victim.tagged_out or (is_friend and not w.options.friendly_fire):
        return
    shooter.landed_hit = True
    victim.hp = max(victim.hp - shooter.options.damage, 0)
    if victim.hp == 0:
        victim.tagged_out = w.anyone_tagged = True
        if not is_friend:
            shooter.reward += shooter.options.reward_on_tag
            for mate in w.agents:
                if w.options.team_reward and mate.team == shooter.team and mate is not shooter:
                    mate.bonus += shooter.options.reward_on_tag


@kernel
def reset(w: LaserTagWorld) -> None:
    """Bring on whoever is off the board, at full health, and show where everyone faces."""
    for player in w.agents:
        spawn(w, player)
        if player.hp == 0:
            player.hp = player.options.initial_hp
        mark_faced(w, player, FACED)


@kernel
def is_futile(w: LaserTagWorld, player: Player, action: int) -> bool:
    """Walking or firing straight into a wall."""
    cell = walk_target(w, player, Action.FORWARD if action == Action.FIRE else action)
    return cell != NOWHERE and is_wall(w, cell)
