"""Moving agents, one at a time or all together."""

from __future__ import annotations

from ..core.kernels import kernel
from ..core.mistakes import BoardError
from ..core.primitives import is_checked
from ..definition.randomness import below, insert_at_random
from .cells import NOBODY, GridAgent, GridWorld, is_blocked, neighbour, occupant, put


@kernel
def move(w: GridWorld, agent: GridAgent, direction: int) -> None:
    """Step an `agent` in a `direction` now, unless an agent or blocking ground is in the way."""
    if is_checked() and not agent.on_board:
        raise BoardError("This agent is off the board. Test agent.on_board first, or spawn it.")
    _step_to(w, agent, neighbour(w, agent.cell, direction))


@kernel
def move_in_turn(w: GridWorld, obstacle: int) -> None:
    """Move each agent to its `target`, one at a time in a random order.

    An agent, blocking ground or ground of the kind `obstacle` stops a move.
    """
    w.order.clear()
    for agent in w.agents:
        if agent.target != agent.cell:
            insert_at_random(w, w.order, agent.index)
    for index in w.order:
        agent = w.agents[index]
        if w.ground[agent.target] != obstacle:
            _step_to(w, agent, agent.target)


@kernel
def _step_to(w: GridWorld, agent: GridAgent, target: int) -> None:
    if not is_blocked(w, target) and w.bodies[target] == 0:
        w.bodies[agent.cell] = 0
        put(w, agent, target)


@kernel
def move_together(w: GridWorld) -> None:
    """Move every agent to its `target`, as far as the others allow.

    A target is a neighbouring cell, or the agent's own. One of those who want the
    same cell is drawn; two cannot swap; a line can follow its leader, and a ring
    can turn. Takes time in proportion to the number of agents.
    """
    conflict = False
    for agent in w.agents:
        _stay_if_blocked(w, agent)
        is_wanted = (w.claims[agent.target] | w.bodies[agent.target]) != 0
        conflict |= is_wanted & (agent.target != agent.cell)
        w.claims[agent.target] = 1
    if conflict:
        _resolve(w)

    for agent in w.agents:
        w.claims[agent.target] = 0
        w.bodies[agent.cell] = 0
    for agent in w.agents:
        if agent.on_board:
            put(w, agent, agent.target)


@kernel
def _stay_if_blocked(w: GridWorld, agent: GridAgent) -> None:
    """The target of an agent that is off the board may be any number."""
    target = agent.target if agent.on_board else agent.cell
    agent.target = agent.cell if is_blocked(w, target) else target


@kernel
def _resolve(w: GridWorld) -> None:
    for agent in w.agents:
        w.claims[agent.target] = 0
    for agent in w.agents:
        if agent.target != agent.cell:
            _claim(w, agent)
    for agent in w.agents:
        if agent.target != agent.cell:
            ahead = occupant(w, agent.target)
            if ahead != NOBODY:
                other = w.agents[ahead]
                if other.target == other.cell or other.target == agent.cell:
                    _halt_line(w, agent)


@kernel
def _claim(w: GridWorld, agent: GridAgent) -> None:
    """The k-th claimant takes over with probability 1/k, so each is equally likely to win."""
    agent.rivals = 1
    holder = w.claims[agent.target]
    if holder:
        rival = w.agents[holder - 1]
        agent.rivals = rival.rivals = rival.rivals + 1
        if below(w, agent.rivals) != 0:
            agent.target = agent.cell
            return
        rival.target = rival.cell
    w.claims[agent.target] = agent.index + 1


@kernel
def _halt_line(w: GridWorld, agent: GridAgent) -> None:
    """Stop an agent, and all who were following it."""
    while True:
        w.claims[agent.target] = 0
        agent.target = agent.cell
        if w.claims[agent.cell] == 0:
            return
        agent = w.agents[w.claims[agent.cell] - 1]


@kernel
def move_unless_contested(w: GridWorld, can_swap: bool) -> None:
    """Move every agent to its `target`, with no chance in it: nobody wins a contested cell.

    Whoever follows an agent that stays, stays too. Two neighbours change places if they `can_swap`.
    """
    for agent in w.agents:
        _stay_if_blocked(w, agent)
        w.claims[agent.target] += 1
    is_crowded = not can_swap
    for agent in w.agents:
        agent.rivals = w.claims[agent.target] - 1
        is_crowded |= agent.rivals > 0
    for agent in w.agents:
        w.claims[agent.target] = 0
    while is_crowded:
        is_crowded = _stop_hindered(w, can_swap)
    for agent in w.agents:
        w.bodies[agent.cell] = 0
    for agent in w.agents:
        if agent.on_board:
            put(w, agent, agent.target)


@kernel
def _stop_hindered(w: GridWorld, can_swap: bool) -> bool:
    """Gives whether any agent was stopped."""
    stopped = False
    for agent in w.agents:
        if agent.target != agent.cell:
            is_hindered, ahead = agent.rivals > 0, occupant(w, agent.target)
            if ahead != NOBODY:
                theirs = w.agents[ahead].target
                is_hindered |= theirs == agent.target or (theirs == agent.cell and not can_swap)
            if is_hindered:
                agent.target, stopped = agent.cell, True
    return stopped
