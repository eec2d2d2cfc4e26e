"""Ten actions for agents that face a way, as Lanctot et al. (2017) number them.

0 waits, 1 and 2 turn right and left, 3 and 4 go forward and back, 5 and 6 step right and
left, 7 is the game's own, and 8 and 9 go forward and then turn right and left.
"""

from __future__ import annotations

import numpy as np

from ..core.kernels import kernel
from ..core.primitives import is_checked
from .beams import mark
from .cells import NOWHERE, GridAgent, GridWorld, check_direction, is_wall, neighbour, turned
from .moves import move_in_turn

# By action, in clockwise quarter turns from the facing: where it moves, and how it then turns.
_STAY = -1
_MOVES = np.array([_STAY, _STAY, _STAY, 0, 2, 1, 3, _STAY, 0, 0])
_TURNS = np.array([0, 1, 3, 0, 0, 0, 0, 0, 1, 3])
_STEPS = (3, 5, 4, 6)  # the other way round: the action for each of those quarter turns

WALKING_KEYS = {
    "up": "forward",
    "down": "back",
    "left": "turn_left",
    "right": "turn_right",
    "side_left": "step_left",
    "side_right": "step_right",
    "idle": "noop",
}


@kernel
def walk_and_turn(w: GridWorld, obstacle: int) -> None:
    """All move, as in `move_in_turn` with this `obstacle`.

    Then they turn, even after a failed move.
    """
    for agent in w.agents:
        quarters = _MOVES[agent.action]
        ahead = neighbour(w, agent.cell, turned(agent.facing, quarters))
        agent.target = ahead if (quarters != _STAY) & agent.on_board else agent.cell
        agent.facing = turned(agent.facing, _TURNS[agent.action])
    move_in_turn(w, obstacle)


@kernel
def walk_target(w: GridWorld, agent: GridAgent, action: int) -> int:
    """Returns the cell that an `agent`'s `action` steps to.

    It is NOWHERE if the action turns too, or does not step.
    """
    if _MOVES[action] == _STAY or _TURNS[action]:
        return NOWHERE
    return neighbour(w, agent.cell, turned(agent.facing, _MOVES[action]))


@kernel
def step_action(agent: GridAgent, direction: int) -> int:
    """Returns the action by which an `agent` steps in a `direction` without turning."""
    if is_checked():
        check_direction(direction)
    return _STEPS[turned(direction, -agent.facing)]


@kernel
def mark_faced(w: GridWorld, agent: GridAgent, kind: int) -> None:
    """Show which way an `agent` faces, by a mark of this `kind` on the cell ahead."""
    faced = neighbour(w, agent.cell, agent.facing)
    if not is_wall(w, faced):
        mark(w, faced, kind)
