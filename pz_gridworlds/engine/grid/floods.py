"""The quick forms of two searches in `paths.py`, for a map that fits a bitboard.

A flood takes in a whole level of a breadth-first search at once. The map's margin is never
walkable, so no flood wraps round from one row to the next.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.bitboards import WORD, WORDS, bits_equal, count_cells, lowest_bit, spread
from ..core.kernels import kernel
from ..core.primitives import fill, part, signed, unsigned
from ..core.spans import Span
from ..definition.look import OUTSIDE, WALL
from .cells import UNDECIDED, GridAgent, GridWorld, neighbour, turned

KindTest = Callable[[Any, Any, int], bool]
FLOOD_WORDS = 2 * WORDS  # the flood, and the walkable cells


@kernel
def can_flood(w: GridWorld) -> bool:
    return w.stride < WORD <= len(w.ground) <= WORD * WORDS


@kernel
def flooded_way(
    w: GridWorld, agent: GridAgent, kind: int, can_cross: KindTest, first_tried: int
) -> int:
    """`way_over`. The flood rises from all the goals at once, until it touches the agent."""
    flood, walkable = _bitboards(w, agent, can_cross)
    for word in range(_words(w)):
        flood[word] = walkable[word] & _cells_with(w.ground, word, kind)
    while True:
        touched = 0
        for quarter in range(4):
            cell = neighbour(w, agent.cell, turned(first_tried, quarter))
            touched |= (flood[cell >> 6] >> (cell & 63) & 1) << quarter
        if touched:
            return turned(first_tried, lowest_bit(touched))
        if not spread(flood, walkable, w.stride):
            return UNDECIDED


@kernel
def flooded_room(w: GridWorld, start: int, limit: int) -> int:
    """How many cells a flood from `start` covers. It stops once that is `limit` or more."""
    flood, walkable = _bitboards(w, None, any_ground)
    flood[start >> 6] = signed(unsigned(1 << (start & 63)))
    while count_cells(flood) < limit and spread(flood, walkable, w.stride):
        pass
    return count_cells(flood)


@kernel
def any_ground(w: GridWorld, agent: Any, kind: int) -> bool:
    return True


@kernel
def _bitboards(w: GridWorld, agent: Any, can_cross: KindTest) -> tuple[Span[int], Span[int]]:
    """An empty one, and the walkable cells whose ground an agent can cross."""
    flood, walkable = part(w.bitboards, 0, WORDS), part(w.bitboards, WORDS, WORDS)
    fill(flood, 0)
    for word in range(_words(w)):
        walls = _cells_with(w.ground, word, WALL) | _cells_with(w.ground, word, OUTSIDE)
        walkable[word] = _cells_with(w.bodies, word, 0) & ~walls
    for kind in range(w.first_body):
        is_done = (kind == WALL) | (kind == OUTSIDE)
        if not is_done and (w.blocking_kinds[kind] or not can_cross(w, agent, kind)):
            for word in range(_words(w)):
                walkable[word] &= ~_cells_with(w.ground, word, kind)
    return flood, walkable


@kernel
def _words(w: GridWorld) -> int:
    return (len(w.ground) + WORD - 1) // WORD


@kernel
def _cells_with(layer: Span[int], word: int, kind: int) -> int:
    """The last word is read from further back, so that it ends where the layer does."""
    at = min(word * WORD, len(layer) - WORD)
    return signed(unsigned(bits_equal(layer, at, kind)) >> unsigned(word * WORD - at))
