"""What stands beneath a grid's letters in `render_mode="ansi"`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
        facts = _facts(game, game.figure(w, agent)) if agent.on_board else ["off the board"]
        yield f"{np.base_repr(agent.index % 36, 36)}: {', '.join(facts)}"


def _facts(game: Game, figure: Any) -> Iterator[str]:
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
        yield f"holding {figure.holding.name}"
    names = {kind.colour: kind.name for kind in game.look.kinds}
    for colour, count in figure.load:
        yield f"{count} of {names.get(colour, 'its load')}"
    if figure.health is not None:
        yield f"health {figure.health:.0%}"
