"""A small chance for each of many cells, at the cost of the few that come up.

Cells are visited at the highest chance, by jumping over geometric gaps, and each visit succeeds
in proportion to the cell's own chance. So a visit takes two draws: its gap, and its success.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.bitboards import lowest_bit
from ..core.kernels import kernel
from ..core.primitives import is_checked
from ..core.spans import IntList, Span
from ..definition.gaps import GAPS, UNSURE, estimate_gaps
from ..definition.randomness import draw_ahead, gap_of, gap_scale, skip_draws
from .cells import GridWorld, is_free


@kernel
def draw_free_cells(
    w: GridWorld,
    cells: Span[int] | IntList,
    chance_of: Callable[[Any, int], float],
    highest: float,
    drawn: IntList,
) -> None:
    """Fill the list `drawn` with free `cells`, each with the probability `chance_of(w, cell)`.

    No probability may exceed `highest`. The lower that is, the quicker this is.
    """
    drawn.clear()
    gaps, scale, index = w.drawn_gaps, gap_scale(highest), -1
    while scale != 0 and index < len(cells):
        stream, visits, free = w.stream, 0, 0
        estimate_gaps(stream, scale, gaps)
        while visits < GAPS:
            gap = gaps[visits]
            index += 1 + (gap_of(draw_ahead(stream, 2 * visits), scale) if gap == UNSURE else gap)
            if index >= len(cells):
                break
            gaps[visits] = cells[index]  # the gap has served
            free |= is_free(w, cells[index]) << visits
            visits += 1
        skip_draws(w, 2 * visits + (visits < GAPS))
        while free:
            visit = lowest_bit(free)
            free &= free - 1
            own = chance_of(w, gaps[visit])
            if is_checked() and not own <= highest <= 1:
                raise ValueError("A cell's chance must not exceed `highest`, nor that 1.")
            if highest * draw_ahead(stream, 2 * visit + 1) < own:
                drawn.append(gaps[visit])
