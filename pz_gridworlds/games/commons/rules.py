"""The rules that Harvest and Cleanup share: moving, eating, beams and time-outs."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import numpy as np

from pz_gridworlds.engine import (
    FLOOR,
    MAX_MAP_SIDE,
    MAX_STEPS,
    NOWHERE,
    WALL,
    AgentCount,
    Event,
    GridAgent,
    GridOptions,
    GridWorld,
    IntList,
    PerAgent,
    Range,
    Small,
    Span,
    cast_beam,
    clear_marks,
    insert_at_random,
    is_wall,
    kernel,
    list_sites,
    mark,
    move_together,
    neighbour,
    occupant,
    remove,
    setting,
    spawn,
    turned,
)

APPLE, RIVER, WASTE, STREAM, FIRE_BEAM, CLEAN_BEAM = range(3, 9)


class Action(IntEnum):
    STEP_LEFT = 0
    STEP_RIGHT = 1
    FORWARD = 2
    BACKWARD = 3
    STAY = 4
    TURN_CLOCKWISE = 5
    TURN_ANTICLOCKWISE = 6
    FIRE = 7
    CLEAN = 8  # Cleanup only


# By action, in clockwise quarter turns from the facing: where it steps, and how it turns.
STEPS = np.array([3, 1, 0, 2, 0, 0, 0, 0, 0])
TURNS = np.array([0, 0, 0, 0, 0, 1, 3, 0, 0])


@dataclass(frozen=True, kw_only=True)
class CommonsOptions(GridOptions):
    """The options of both Harvest and Cleanup."""

    num_agents: AgentCount = 5
    apple_reward: PerAgent[float] = setting(1.0, "The reward for an apple")
    fire_cost: PerAgent[float] = setting(1.0, "What a shooter pays")
    hit_fine: PerAgent[float] = setting(50.0, "What an agent pays when it is hit")
    beam_length: PerAgent[Annotated[int, Range(1, MAX_MAP_SIDE)]] = setting(
        5, "The cells in each lane of a beam"
    )
    side_lanes: PerAgent[Annotated[int, Range(0, 1)]] = setting(
        1, "The lanes on each side of a beam's middle one"
    )
    timeout_steps: PerAgent[Annotated[int, Range(0, MAX_STEPS)]] = setting(
        0, "Above 0, a hit removes an agent for this many steps, and nothing is fined"
    )


class SavedCommoner(GridAgent):
    """Its fields that a scene holds."""

    away: Annotated[int, Range(0, MAX_STEPS)]  # steps until a timed-out agent returns


class Commoner(SavedCommoner, managed=True):
    options: CommonsOptions
    last_cleaned: int  # for bots: the step in which it last did, counting from 1
    wanted_until: int  # for bots: the step up to which punishers fire at it
    on_duty: bool  # for bots: it has set out to clean
    apples: Event[Small]
    hits_taken: Event[Small]
    cleaned: Event[Small]
    unshaped_reward: Event[float]  # the engine writes it


class CommonsWorld(GridWorld, managed=True):
    options: CommonsOptions
    agents: Span[Commoner]
    sites: IntList  # where apples can grow
    waste_count: int


@kernel
def move_eat_and_shoot(w: CommonsWorld) -> None:
    clear_marks(w)
    for agent in w.agents:
        if agent.on_board:
            ahead = neighbour(w, agent.cell, turned(agent.facing, STEPS[agent.action]))
            agent.target = ahead if agent.action < Action.STAY else agent.cell
            agent.facing = turned(agent.facing, TURNS[agent.action])
        else:
            agent.action = Action.STAY
    move_together(w)

    w.order.clear()
    for agent in w.agents:
        if w.ground[agent.cell] == APPLE:
            w.ground[agent.cell] = FLOOR
            agent.apples = 1
            agent.reward += agent.options.apple_reward
        if agent.action >= Action.FIRE:
            insert_at_random(w, w.order, agent.index)
    for index in w.order:
        shoot(w, w.agents[index])


@kernel
def shoot(w: CommonsWorld, shooter: Commoner) -> None:
    """The centre lane starts ahead of the shooter, and the side lanes beside it."""
    options, cleaning = shooter.options, shooter.action == Action.CLEAN
    kind, stop = (CLEAN_BEAM, WASTE) if cleaning else (FIRE_BEAM, WALL)
    if not cleaning and options.timeout_steps == 0:
        shooter.reward -= options.fire_cost
    for lane in range(-options.side_lanes, options.side_lanes + 1):
        start = neighbour(w, shooter.cell, turned(shooter.facing, lane))
        struck = cast_beam(w, start, shooter.facing, options.beam_length, kind, stop)
        if struck == NOWHERE:
            continue
        mark(w, struck, kind)
        if not cleaning:
            hit(w.agents[occupant(w, struck)])
        elif w.ground[struck] == WASTE:
            w.ground[struck] = RIVER
            w.waste_count -= 1
            shooter.cleaned += 1
            shooter.last_cleaned = w.time + 1


@kernel
def hit(victim: Commoner) -> None:
    victim.hits_taken += 1
    if victim.options.timeout_steps == 0:
        victim.reward -= victim.options.hit_fine
    else:
        victim.away = victim.options.timeout_steps


@kernel
def serve_time_outs(w: CommonsWorld) -> None:
    anyone_returns = False
    for agent in w.agents:
        if agent.away:
            remove(w, agent)
            agent.away -= 1
            anyone_returns |= agent.away == 0
    if anyone_returns:
        spawn_all(w)


@kernel
def spawn_all(w: CommonsWorld) -> None:
    for agent in w.agents:
        if agent.away == 0:
            spawn(w, agent)


@kernel
def start(w: CommonsWorld) -> None:
    list_sites(w, w.sites)
    for agent in w.agents:
        agent.action = Action.STAY
    spawn_all(w)


@kernel
def is_futile(w: CommonsWorld, agent: Commoner, action: int) -> bool:
    """Walking into a wall, or a beam that costs nothing and has a wall in every lane."""
    options = agent.options
    if action < Action.STAY:
        return is_wall(w, neighbour(w, agent.cell, turned(agent.facing, STEPS[action])))
    costs_nothing = action == Action.CLEAN or options.timeout_steps > 0 or options.fire_cost == 0
    for lane in range(-options.side_lanes, options.side_lanes + 1):
        if not is_wall(w, neighbour(w, agent.cell, turned(agent.facing, lane))):
            return False
    return costs_nothing and Action.FIRE <= action <= Action.CLEAN
