"""A seat's view in words. Nothing here sees the world, save through `Sight`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.figures import Board, Chain
from ..engine.definition.look import FLOOR
from ..engine.grid.cells import DIRECTIONS
from ..engine.grid.text import facts_of
from ..rooms.knowledge import UNSEEN, View, is_whole
from .routes import Cell, beside, cells_of, distance
from .vocabulary import Vocabulary

# The nearest are listed, so that a prompt stays short on any map.
MOST_PATCHES, MOST_OTHERS = 60, 20
_RUN = re.compile(rb"([^\0])\1*", re.S)


class Patch(NamedTuple):
    """A rectangle of cells, with its last row and column, and its `text`."""

    top: int
    bottom: int
    left: int
    right: int
    text: str

    @classmethod
    def of(cls, top: int, bottom: int, left: int, right: int) -> Patch:
        spans = (f"{a}-{b}" if a < b else f"{a}" for a, b in ((top, bottom), (left, right)))
        return cls(top, bottom, left, right, " ".join(spans))

    def distance(self, cell: Cell) -> int:
        row, col = cell
        return max(self.top - row, row - self.bottom, 0) + max(self.left - col, col - self.right, 0)


def describe(vocabulary: Vocabulary, view: View, details: Sequence[str]) -> list[str]:
    """Lines on the agent, the others and the things. `details` are the game's own on the agent."""
    board, seat = view.stage, vocabulary.seat
    assert isinstance(board, Board)
    own: Any = next((f for k, _, f in view.figures if k == seat and is_whole(f)), None)
    if own is None:
        return [f"You: {', '.join(['off the board', *details])}."]
    cell = cells_of(own)[0]
    lines = [f"You: {', '.join([*_facts(vocabulary, own), *details])}."]
    if (under := board.ground[cell]) != FLOOR:
        lines.append(f"Under you: {vocabulary.kinds[under]}.")
    if own.facing is not None:
        lines.append(f"Ahead: {_what_is_at(vocabulary, view, board, beside(cell, own.facing))}.")
    others: list[Any] = [(k, f) for k, _, f in view.figures if k != seat and is_whole(f)]
    others.sort(key=lambda other: distance(cells_of(other[1])[0], cell))
    for other, figure in others[:MOST_OTHERS]:
        lines.append(f"{vocabulary.roster.names[other]}: {', '.join(_facts(vocabulary, figure))}.")
    if len(others) > MOST_OTHERS:
        lines.append(f"{len(others) - MOST_OTHERS} more players are further away.")
    seen = ", ".join(patch.text for patch in _patches(board.ground != UNSEEN)[1])
    return [*lines, f"You see the cells {seen}:", *_listed(_things(vocabulary, view, board), cell)]


def _facts(vocabulary: Vocabulary, figure: Any) -> Iterator[str]:
    if isinstance(figure, Chain):  # whose length is not to be told from the part that is in view
        row, col = figure.cells[0]
        yield f"head at {row} {col}, facing {DIRECTIONS[figure.facing or 0]}"
        yield from ["boosting"] if figure.boosting else ()
        return
    yield from facts_of(vocabulary.game, figure, vocabulary.word)
    if not figure.holding and vocabulary.can_carry:
        yield "holding nothing"
    if figure.halo in vocabulary.briefing.halos:
        yield vocabulary.briefing.halos[figure.halo]


def _what_is_at(vocabulary: Vocabulary, view: View, board: Board, cell: Cell) -> str:
    if not all(0 <= at < size for at, size in zip(cell, board.ground.shape, strict=True)):
        return "the edge of the board"
    figures: Iterable[Any] = view.figures
    if seats := [seat for seat, _, figure in figures if cell in cells_of(figure)]:
        return "your body" if seats[0] == vocabulary.seat else vocabulary.roster.names[seats[0]]
    return "unseen" if board.ground[cell] == UNSEEN else vocabulary.kinds[board.ground[cell]]


def _things(vocabulary: Vocabulary, view: View, board: Board) -> dict[str, list[Patch]]:
    """By name."""
    things: dict[str, list[Patch]] = defaultdict(list)
    ground = board.ground.copy() if board.labels else board.ground
    for row, col, label in board.labels:
        kind, words = vocabulary.kinds[ground[row, col]], vocabulary.briefing.cell_label
        things[f"{kind} ({words.format(label)})"].append(Patch.of(row, row, col, col))
        ground[row, col] = FLOOR
    for layer in (ground, board.marks):
        for kind, patches in _patches(layer).items():
            if kind != UNSEEN and vocabulary.listed[kind]:
                things[vocabulary.kinds[kind]] += patches
    bodies: dict[int, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(ground.shape, bool))
    for seat, _, figure in view.figures:
        for row, col in figure.cells[is_whole(figure) :] if isinstance(figure, Chain) else ():
            bodies[seat][row, col] = True
    for seat, cells in sorted(bodies.items()):
        owner = "your" if seat == vocabulary.seat else f"{vocabulary.roster.names[seat]}'s"
        things[f"{owner} body"] += _patches(cells)[1]
    return things


def _listed(things: Mapping[str, list[Patch]], cell: Cell) -> Iterator[str]:
    """If there are too many, the kinds take turns to have their nearest patch kept."""
    kept = things
    if sum(map(len, things.values())) > MOST_PATCHES:
        nearest = [
            [(name, patch) for patch in sorted(patches, key=lambda patch: patch.distance(cell))]
            for name, patches in things.items()
        ]
        in_turns = (each for turn in zip_longest(*nearest) for each in turn if each)
        chosen = set(islice(in_turns, max(MOST_PATCHES, len(things))))
        kept = {name: [p for p in own if (name, p) in chosen] for name, own in things.items()}
    for name, patches in kept.items():
        more = ", and more further away" if len(patches) < len(things[name]) else ""
        yield f"- {name}: {', '.join([patch.text for patch in patches])}{more}"
    if not things:
        yield "- nothing"


def _patches(layer: NDArray[Any]) -> Mapping[int, Sequence[Patch]]:
    """By each value but 0, rectangles that cover its cells."""
    find = _remembered if layer.size <= 4096 else _find_patches
    return find(layer.tobytes(), layer.shape[1])


def _find_patches(cells: bytes, width: int) -> Mapping[int, Sequence[Patch]]:
    """A run in a row joins one just like it in the row above."""
    tops: dict[tuple[int, int, int, int], int] = {}  # by kind, left, right and bottom
    for row, start in enumerate(range(0, len(cells), width)):
        for run in _RUN.finditer(cells, start, start + width):
            key = cells[run.start()], run.start() - start, run.end() - start - 1
            tops[*key, row] = tops.pop((*key, row - 1), row)
    found = defaultdict(list)
    for (kind, left, right, bottom), top in tops.items():
        found[kind].append(Patch.of(top, bottom, left, right))
    return {kind: sorted(found[kind], key=lambda p: (p.top, p.left)) for kind in sorted(found)}


_remembered = lru_cache(maxsize=256)(_find_patches)
