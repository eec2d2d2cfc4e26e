"""The rules of the warehouse, for one world."""

from __future__ import annotations

from pz_gridworlds.engine import (
    NOBODY,
    NOTHING,
    UNDECIDED,
    below,
    is_blocked,
    kernel,
    neighbour,
    occupant,
    pick,
    place,
    turned,
)

from .state import BAY, GOAL, REQUESTED, SHELF, Robot, Warehouse
from .state import Action as Action


@kernel
def reset(w: Warehouse) -> None:
    for cell in w.cells:
        if w.ground[cell] == BAY:
            w.bays.append(cell)
            w.ground[cell] = SHELF
        elif w.ground[cell] == GOAL:
            w.goals.append(cell)
    for robot in w.agents:
        if not robot.on_board:
            place(w, robot, pick(w, w.cells, is_vacant))
        if robot.facing == UNDECIDED:
            robot.facing = below(w, 4)
    for requests in range(w.requests):
        request_a_shelf(w, len(w.bays) - requests)


@kernel
def is_vacant(w: Warehouse, cell: int) -> bool:
    return not is_blocked(w, cell) and occupant(w, cell) == NOBODY


@kernel
def request_a_shelf(w: Warehouse, unrequested: int) -> None:
    """A uniform draw among the shelves that are not requested, parked or carried."""
    left = below(w, unrequested)
    for cell in w.bays:
        left -= w.ground[cell] == SHELF
        if left < 0:
            w.ground[cell] = REQUESTED
            return
    for robot in w.agents:
        left -= robot.holding == SHELF
        if left < 0:
            robot.holding = REQUESTED
            return


@kernel
def step(w: Warehouse) -> None:
    move(w)
    for robot in w.agents:
        turn = int(robot.action == Action.TURN_RIGHT) - int(robot.action == Action.TURN_LEFT)
        robot.facing = turned(robot.facing, turn)
        if robot.action == Action.TOGGLE_LOAD:
            toggle_load(w, robot)
    for goal in w.goals:
        carrier = occupant(w, goal)
        if carrier != NOBODY and w.agents[carrier].holding == REQUESTED:
            deliver(w, w.agents[carrier])


@kernel
def move(w: Warehouse) -> None:
    """Rings turn. Each empty cell draws in one line of robots, and all others stay."""
    for robot in w.agents:
        moves = robot.action == Action.FORWARD and can_enter_ahead(w, robot)
        robot.target = neighbour(w, robot.cell, robot.facing) if moves else robot.cell
    for robot in w.agents:
        follow_line(w, robot)
    for robot in w.agents:
        if occupant(w, robot.target) == NOBODY:
            winner = best_claimant(w, robot.target)
            while winner != NOBODY and not w.agents[winner].advances:
                w.agents[winner].advances = True
                winner = best_claimant(w, w.agents[winner].cell)
    for robot in w.agents:
        w.bodies[robot.cell] = 0
    for robot in w.agents:
        place(w, robot, robot.target if robot.advances else robot.cell)


@kernel
def can_enter_ahead(w: Warehouse, robot: Robot) -> bool:
    ahead = neighbour(w, robot.cell, robot.facing)
    return not (is_blocked(w, ahead) or (robot.holding != NOTHING and is_shelf(w.ground[ahead])))


@kernel
def follow_line(w: Warehouse, first: Robot) -> None:
    """Lengthen the queues of the movers ahead of a robot. In a ring, they lead back to it."""
    index = first.index
    for length in range(1, len(w.agents) + 1):
        robot = w.agents[index]
        if robot.target == robot.cell:
            return
        robot.queue = max(robot.queue, length)
        index = occupant(w, robot.target)
        if index in (NOBODY, first.index):
            first.advances = index == first.index and length > 2
            return


@kernel
def best_claimant(w: Warehouse, cell: int) -> int:
    """The mover into a cell with the longest queue, and among equals the lowest seat."""
    best, longest = NOBODY, 0
    for direction in range(4):
        index = occupant(w, neighbour(w, cell, direction))
        if index != NOBODY and w.agents[index].target == cell:
            queue = w.agents[index].queue
            if queue > longest or (queue == longest and index < best):
                best, longest = index, queue
    return best


@kernel
def toggle_load(w: Warehouse, robot: Robot) -> None:
    under = w.ground[robot.cell]
    if robot.holding == NOTHING and is_shelf(under):
        w.ground[robot.cell], robot.holding, robot.lifted = BAY, under, 1
    elif robot.holding != NOTHING and under == BAY:
        w.ground[robot.cell], robot.holding = robot.holding, NOTHING
        robot.reward += 0.5 * robot.owed
        robot.owed = False


@kernel
def deliver(w: Warehouse, robot: Robot) -> None:
    request_a_shelf(w, len(w.bays) - w.requests)
    robot.holding, robot.delivered = SHELF, 1
    robot.reward += 0.5 if w.options.two_stage else 1.0
    robot.owed |= w.options.two_stage


@kernel
def is_shelf(kind: int) -> bool:
    return (kind == SHELF) | (kind == REQUESTED)


@kernel
def is_futile(w: Warehouse, robot: Robot, action: int) -> bool:
    """Driving into a wall, or loaded into a shelf. A toggle that can neither lift nor park."""
    under = w.ground[robot.cell]
    if action == Action.TOGGLE_LOAD:
        return not is_shelf(under) if robot.holding == NOTHING else under != BAY
    return action == Action.FORWARD and not can_enter_ahead(w, robot)
