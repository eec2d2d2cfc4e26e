"""Where a seat stands and what it remembers of the ground, and the quickest way across that."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Container
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.figures import Chain, Walker
from ..engine.grid.cells import OFFSETS
from .vocabulary import OPEN, Vocabulary

Cell = tuple[int, int]
_MOST_SEARCHED = 20_000  # places, so that a walled-off target on a huge map takes no second


class Position(NamedTuple):
    """All that a command may go by.

    Attributes:
        own: The agent's figure.
        ground: The kinds as the agent last saw them.
        bodies: The seat of whoever it sees on each cell.
    """

    own: Walker | Chain
    ground: NDArray[np.uint8]
    bodies: dict[Cell, int]

    @property
    def cell(self) -> Cell:
        return cells_of(self.own)[0]

    @property
    def held(self) -> object:
        return getattr(self.own, "holding", None)


class Route(NamedTuple):
    cost: int  # in steps, turns included
    cells: list[Cell]  # without the start


def cells_of(figure: Walker | Chain) -> list[Cell]:
    """The head comes first."""
    if isinstance(figure, Chain):
        return [(row, col) for row, col in figure.cells]
    return [(figure.row, figure.col)]


def beside(cell: Cell, way: int) -> Cell:
    return cell[0] + OFFSETS[way][0], cell[1] + OFFSETS[way][1]


def way_to(cell: Cell, neighbour: Cell) -> int:
    return OFFSETS.index((neighbour[0] - cell[0], neighbour[1] - cell[1]))


def distance(one: Cell, other: Cell) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def harmless_step(vocabulary: Vocabulary, position: Position) -> str | None:
    """The action that leads onto open ground, straight on if it can."""
    (rows, cols), facing = position.ground.shape, position.own.facing
    footing, moves = vocabulary.footing[bool(position.held)], vocabulary.moves[facing]
    for way in sorted(moves, key=lambda way: way != facing):
        row, col = ahead = beside(position.cell, way)
        is_free = 0 <= row < rows and 0 <= col < cols and ahead not in position.bodies
        if is_free and footing[position.ground[ahead]] == OPEN:
            return moves[way].action
    return None


def quickest(
    vocabulary: Vocabulary,
    position: Position,
    target: Cell,
    apart: int,
    footings: Container[int],
    taken: Collection[Cell],
) -> Route | None:
    """By A*, to any cell that is so many cells `apart` from the `target`.

    It crosses only ground with these `footings`, save a target that it ends on, and nothing that is
    `taken`. A chain crosses its own cells only after its tail has left them.
    """
    (rows, cols), moves = position.ground.shape, vocabulary.moves
    footing = position.ground.tobytes().translate(vocabulary.footing[bool(position.held)])
    start = position.cell, position.own.facing if vocabulary.is_steered else None
    busy_for = {cell: steps for steps, cell in enumerate(reversed(cells_of(position.own)), 1)}
    costs, before = {start: 0}, {start: start}
    queue = [(0, 0, 0, start)]
    while queue and len(costs) < _MOST_SEARCHED:
        cell, facing = place = heapq.heappop(queue)[-1]
        if distance(cell, target) == apart:
            cost, cells = costs[place], []
            while place != start:
                cells.append(place[0])
                place = before[place]
            return Route(cost, cells[::-1])
        for way, move in moves[facing].items():
            row, col = ahead = beside(cell, way)
            if not (0 <= row < rows and 0 <= col < cols) or ahead in taken:
                continue
            if footing[row * cols + col] not in footings and (apart or ahead != target):
                continue
            reached, cost = (ahead, way if move.cost > 1 else facing), costs[place] + move.cost
            if busy_for.get(ahead, 0) < cost < costs.get(reached, cost + 1):
                costs[reached], before[reached] = cost, place
                left = abs(distance(ahead, target) - apart)
                heapq.heappush(queue, (cost + left, left, len(costs), reached))
    return None
