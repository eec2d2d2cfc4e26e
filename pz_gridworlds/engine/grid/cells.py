"""The grid and what stands on it.

A cell is one int. The map lies inside a margin of OUTSIDE cells, so rules can look
two cells past its edge without a bounds test.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

from ..core.fields import Byte, Constant, Domain, Fence, Kept, Scratch, Shared, Small, Wide
from ..core.kernels import kernel
from ..core.mistakes import BoardError
from ..core.primitives import is_checked, suspicion
from ..core.spans import IntList, Span
from ..definition.look import FLOOR, OUTSIDE, WALL
from ..definition.randomness import below
from ..definition.world import Agent, World
from ..formats.maps import Maze

DOWN, LEFT, UP, RIGHT = range(4)  # adding one turns clockwise
DIRECTIONS = ("down", "left", "up", "right")
OFFSETS = ((1, 0), (0, -1), (-1, 0), (0, 1))  # by direction: a row and a column
UNDECIDED = -1  # a facing that reset has yet to draw
NOWHERE = 0  # a cell in the margin
NOBODY = -1
MARGIN = 2

_GUESSES = 16
_OFF_THE_MAP = "This cell is off the map. If it may be NOWHERE, as from pick, test for that first."
_suspect_cell, _suspect_facing, _suspect_kind = map(
    suspicion, (Domain.CELL, Domain.DIRECTION, Domain.KIND)
)


class GridAgent(Agent, managed=True):
    """An agent on a grid. `cell` is where it stands, and `target` where it wants to move."""

    cell: Annotated[int, Domain.CELL]
    target: int
    facing: Annotated[Small, Domain.DIRECTION]
    rivals: Small


class GridWorld(World, managed=True):
    """Sensors show the highest kind of the three layers."""

    agents: Span[GridAgent]
    # `lay_out` writes all of these at each reset.
    # Walls, and things that stay until the rules change them.
    ground: Annotated[Kept[Span[Byte]], Domain.KIND, Fence(OUTSIDE, _OFF_THE_MAP)]
    marks: Annotated[Kept[Span[Byte]], Domain.KIND]  # beams and other things that last one step
    bodies: Kept[Span[Byte]]  # agents
    marked: IntList
    spawns: IntList
    plan: Kept[Span[Byte]]  # this episode's map, as the letters of its legend
    given: Wide  # a bit for each kind that a scene has placed

    height: Constant[int]
    width: Constant[int]
    stride: Constant[int]
    row_factor: Constant[Wide]
    first_body: Constant[Small]
    num_poses: Constant[Small]
    site_letter: Constant[Byte]
    cells: Shared[Span[int]]  # every cell of the map
    steps: Shared[Span[int]]  # what a move in each direction adds to a cell
    blocking_kinds: Shared[Span[bool]]  # by kind: whether it stops a move
    legend: Shared[Span[Byte]]  # the ground under each letter
    plans: Shared[Span[Byte]]
    maze: Maze

    order: Scratch[IntList]  # for taking turns
    claims: Scratch[Span[Byte]]  # zero between uses
    trail: Scratch[Span[Byte]]  # likewise
    queue: Scratch[Span[int]]
    bitboards: Scratch[Span[Wide]]
    drawn_gaps: Scratch[Span[int]]

    @staticmethod
    @kernel
    def audit(w: GridWorld) -> None:
        if w.ground[NOWHERE] != OUTSIDE:
            raise BoardError("The margin round the map was overwritten. Change only w.cells.")
        for agent in w.agents:
            audit_cell(w, agent)
        if _suspect_facing(4):
            for agent in w.agents:
                if not UNDECIDED <= agent.facing < 4:
                    raise ValueError("A facing is 0 to 3. Turn with turned(facing, quarters).")
        if _suspect_kind(w.first_body):
            for cell in w.cells:
                check_kind(w, max(w.ground[cell], w.marks[cell]))


@kernel
def audit_cell(w: GridWorld, agent: GridAgent) -> None:
    if _suspect_cell(0) and agent.on_board:
        if not (is_on_map(w, agent.cell) and occupant(w, agent.cell) == agent.index):
            raise BoardError(
                "The board does not have this agent on its cell, which may be off the map. "
                "Move an agent with move or place, and not by setting its cell."
            )


@kernel
def is_on_map(w: GridWorld, cell: int) -> bool:
    return 0 <= cell < len(w.ground) and w.ground[cell] != OUTSIDE


@kernel
def check_direction(direction: int) -> None:
    if not 0 <= direction < 4:
        raise IndexError("A direction is 0 to 3. If it may be UNDECIDED, test for that first.")


@kernel
def check_kind(w: GridWorld, kind: int) -> None:
    if not 0 <= kind < w.first_body:
        raise ValueError("The game has no such kind. A kind is a place in its look's kinds.")


@kernel
def cell_at(w: GridWorld, row: int, col: int) -> int:
    """Returns the cell at a `row` and a `col` of the map."""
    is_near = -MARGIN <= row < w.height + MARGIN and -MARGIN <= col < w.width + MARGIN
    if is_checked() and not is_near:
        raise IndexError(
            "This row or column is more than two cells off the map. "
            "The row comes first, and is below w.height. The column is below w.width."
        )
    return (row + MARGIN) * w.stride + col + MARGIN


@kernel
def row_col(w: GridWorld, cell: int) -> tuple[int, int]:
    """Returns the row and the column of a `cell`."""
    row = (cell - MARGIN) * w.row_factor >> 32  # a division, done the quick way
    return row - MARGIN, cell - row * w.stride - MARGIN


@kernel
def turned(facing: int, quarters: int) -> int:
    """Returns a `facing` after so many `quarters` of a turn. Positive is clockwise."""
    return (facing + quarters) & 3


@kernel
def neighbour(w: GridWorld, cell: int, direction: int) -> int:
    """Returns the cell next to a `cell`, in a `direction`."""
    if is_checked():
        check_direction(direction)
    return cell + w.steps[direction & 3]  # an unchecked bot or mask may meet an UNDECIDED facing


@kernel
def is_wall(w: GridWorld, cell: int) -> bool:
    """Returns whether a `cell` is a wall, or lies off the map."""
    return (w.ground[cell] == WALL) | (w.ground[cell] == OUTSIDE)


@kernel
def is_blocked(w: GridWorld, cell: int) -> bool:
    """Returns whether a `cell` is a wall, lies off the map, or has ground that `blocks`."""
    return w.blocking_kinds[w.ground[cell]]


@kernel
def is_unoccupied(w: GridWorld, cell: int) -> bool:
    return w.bodies[cell] == 0


@kernel
def is_free(w: GridWorld, cell: int) -> bool:
    """Returns whether a `cell` is bare floor with nobody on it."""
    return (w.ground[cell] == FLOOR) & (w.bodies[cell] == 0)


@kernel
def occupant(w: GridWorld, cell: int) -> int:
    """Returns the index of the agent on a `cell`, or NOBODY."""
    body = w.bodies[cell]
    return (body - w.first_body) // w.num_poses if body else NOBODY


@kernel
def body_kind(w: GridWorld, agent: GridAgent) -> int:
    """Returns the kind of the `agent`'s first pose."""
    return w.first_body + agent.index * w.num_poses


@kernel
def is_given(w: GridWorld, kind: int) -> bool:
    """Returns whether the scene said where this `kind` lies, so that reset should add none."""
    return w.given >> kind & 1 == 1


@kernel
def place(w: GridWorld, agent: GridAgent, cell: int) -> None:
    """Put an `agent` on a `cell` that is neither blocked nor another's. It leaves its old one."""
    if is_checked():
        if not is_on_map(w, cell):
            raise BoardError(_OFF_THE_MAP)
        if is_blocked(w, cell):
            raise BoardError("This cell is a wall, or blocks. Test is_blocked(w, cell) first.")
        if w.bodies[cell] and occupant(w, cell) != agent.index:
            raise BoardError("Another agent is on this cell. Test occupant(w, cell) first.")
    if 0 <= w.bodies[agent.cell] - body_kind(w, agent) < w.num_poses:
        w.bodies[agent.cell] = 0
    put(w, agent, cell)


@kernel
def put(w: GridWorld, agent: GridAgent, cell: int) -> None:
    """`place`, for a caller that has seen to both cells."""
    agent.cell = cell
    agent.on_board = True
    w.bodies[cell] = body_kind(w, agent)


@kernel
def remove(w: GridWorld, agent: GridAgent) -> None:
    """Take an agent off the board."""
    w.bodies[agent.cell] = 0
    agent.cell = NOWHERE
    agent.facing = UNDECIDED
    agent.on_board = False


@kernel
def spawn(w: GridWorld, agent: GridAgent) -> None:
    """Draw what is undecided for an `agent`: an unoccupied spawn point, and a facing."""
    if not agent.on_board:
        cell = pick(w, w.spawns, is_unoccupied)
        if is_checked() and cell == NOWHERE:
            raise BoardError("No spawn point is free. Give the map more, or use place.")
        put(w, agent, cell)
    if agent.facing == UNDECIDED:
        agent.facing = below(w, 4)


@kernel
def list_sites(w: GridWorld, sites: IntList) -> None:
    """Add to `sites` the cells that have the legend's `site` letter, row by row."""
    for cell in w.cells:
        if w.plan[cell] == w.site_letter:
            sites.append(cell)


@kernel
def pick(w: GridWorld, cells: Span[int] | IntList, accept: Callable[[Any, int], bool]) -> int:
    """Returns a uniform draw from those `cells` that `accept(w, cell)`, or NOWHERE."""
    for _ in range(_GUESSES if len(cells) else 0):
        cell = cells[below(w, len(cells))]
        if accept(w, cell):
            return cell
    chosen, count = NOWHERE, 0
    for cell in cells:
        if accept(w, cell):
            count += 1
            if below(w, count) == 0:
                chosen = cell
    return chosen
