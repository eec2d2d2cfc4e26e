"""What stands beneath a grid's letters in `render_mode="ansi"`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from ..definition.figures import Board, Chain, Walker
from ..definition.game import Game
from .cells import DIRECTIONS


def key_to_text(game: Game, w: Any, shown: Sequence[int]) -> Iterator[str]:
    """The letters of the kinds that are `shown`, any labels on cells, and a line for each agent."""
    kinds, board = game.look.kinds, cast(Board, game.stage(w))
    yield "  ".join(f"{kinds[k].letter} {kinds[k].name}" for k in shown if k < len(kinds))
    for row, col, label in board.labels:
        yield f"{kinds[board.ground[row, col]].name} at {row} {col}: {label}"
    for agent in w.agents:
        facts = facts_of(game, game.figure(w, agent)) if agent.on_board else ["off the board"]
        yield f"{np.base_repr(agent.index % 36, 36)}: {', '.join(facts)}"


def facts_of(game: Game, figure: Any, word: Callable[[str], str] = str) -> Iterator[str]:
    """What a figure shows. `word` says what to call a kind, given its name."""
    row, col = figure.cells[0] if isinstance(figure, Chain) else figure[:2]
    yield f"at {row} {col}"
    if figure.facing is not None:
        yield f"facing {DIRECTIONS[figure.facing]}"
    if isinstance(figure, Chain):
        yield f"length {len(figure.cells)}"
    if not isinstance(figure, Walker):
        return
    if figure.label:
        yield f"{game.guide.label} {figure.label}".strip()
    if figure.holding:
        yield f"holding {word(figure.holding.name)}"
    for colour, count in figure.load:
        names = [kind.name for kind in game.look.kinds if kind.colour == colour]
        yield f"{count} of {word(names[-1]) if names else 'its load'}"
    if figure.health is not None:
        yield f"health {figure.health:.0%}"
