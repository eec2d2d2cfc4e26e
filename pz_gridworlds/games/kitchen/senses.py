"""The default observation: the 26 planes of Overcooked-AI's lossless encoding."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from pz_gridworlds.engine import (
    MAX_STEPS,
    Game,
    Kernel,
    NumberSensor,
    Span,
    cell_at,
    fill,
    kernel,
    row_col,
)

from .rules import is_item, is_soup
from .state import COUNTER, FULL, SOUP, SOUP_1, Cook, Kitchen

DEPTH = 26
_COOK, _FACING, _COUNTER = 0, 2, 11  # the other cooks' planes follow the viewer's
_RAW_ONIONS, _SOUP_ONIONS, _STEPS_LEFT, _READY, _URGENT = 16, 18, 20, 21, 25
_URGENT_STEPS = 40
_FACINGS = (1, 3, 0, 2)  # by direction, in the planes' order: up, down, right, left
# By kind, from the counter on: supplies and the hatch, six pots, an onion, a dish, three soups.
_PLANES = (11, 12, 14, 15, 10, 10, 10, 10, 10, 10, 23, 22, 21, 21, 21)
_MOST_LEVELS = 32


@dataclass(frozen=True)
class KitchenPlanes(NumberSensor):
    """The whole kitchen as uint8 planes, shaped (height, width, 26)."""

    dtype = np.uint8
    stays_in_bounds = True

    def frame_space(self, game: Game, options: Any) -> spaces.Box:
        if not issubclass(game.world, Kitchen):
            raise ValueError(f"KitchenPlanes needs a kitchen, which {game.name} is not")
        high = np.ones((*game.overhead_shape(options), DEPTH), np.uint8)
        high[..., [_RAW_ONIONS, _SOUP_ONIONS, _STEPS_LEFT]] = FULL, FULL, 255
        return spaces.Box(0 * high, high, dtype=np.uint8)

    def levels(self, game: Game, options: Any) -> tuple[int, ...]:
        highs = self.frame_space(game, options).high[0, 0].tolist()
        highs[_STEPS_LEFT] = min(options.cook_time, _MOST_LEVELS)
        return tuple(high + 1 for high in highs)

    def reading(self, game: Game) -> Kernel:
        return _read


@kernel
def _read(w: Kitchen, viewer: Cook, sensor: KitchenPlanes, out: Span[int]) -> None:
    fill(out, 0)
    is_urgent = w.step_limit - w.time < _URGENT_STEPS and w.step_limit < MAX_STEPS
    at = 0
    for row in range(w.height):
        first = cell_at(w, row, 0)
        for cell in range(first, first + w.width):
            out[at + _URGENT] = is_urgent
            out[at + _COUNTER] = is_item(w.ground[cell])
            _write_kind(out, at, w.ground[cell])
            at += DEPTH
    for index in range(w.num_pots):
        pot = w.pots[index]
        at = _start(w, pot.cell, DEPTH)
        out[at + (_SOUP_ONIONS if pot.is_lit else _RAW_ONIONS)] = pot.onions
        if pot.is_lit:
            out[at + _STEPS_LEFT] = max(w.options.cook_time - pot.cooked, 0)
            out[at + _READY] = pot.cooked >= w.options.cook_time
    for cook in w.agents:
        if cook.on_board:
            at, is_other = _start(w, cook.cell, DEPTH), cook is not viewer
            out[at + _COOK + is_other] = 1
            out[at + _FACING + 4 * is_other + _FACINGS[cook.facing]] = 1
            _write_kind(out, at, cook.holding)


@kernel
def _write_kind(out: Span[int], at: int, kind: int) -> None:
    if COUNTER <= kind <= SOUP:
        out[at + _PLANES[kind - COUNTER]] = 1
        if is_soup(kind):
            out[at + _SOUP_ONIONS] = kind - SOUP_1 + 1


@kernel
def pots_in_state(w: Kitchen, out: Span[int], depth: int) -> None:
    """The state's last two planes: each pot's onions, and the steps that it has cooked."""
    for index in range(w.num_pots):
        pot = w.pots[index]
        end = _start(w, pot.cell, depth) + depth
        out[end - 2], out[end - 1] = pot.onions, pot.cooked


@kernel
def _start(w: Kitchen, cell: int, depth: int) -> int:
    row, col = row_col(w, cell)
    return (row * w.width + col) * depth
