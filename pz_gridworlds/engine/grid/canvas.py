"""The quick form of `view_grid`, for a processor with byte permutes and a view of up to 16 × 16.

A world's layers are merged once, onto a canvas that has OUTSIDE as far round the map as the
camera sees. Each view is then one tile of that canvas, and a table for each facing says which of
its cells each pixel shows. So no agent's place or facing decides a branch.

The canvas lies in strips that are 64 cells wide. They overlap, so that one holds any tile whole.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..core.fields import Byte, Constant, Shared, Wide
from ..core.kernels import kernel
from ..core.permutes import TILE, WIDE, merge_strip, pick_from_tile
from ..core.primitives import part
from ..core.simd import LANES
from ..core.spans import Span
from ..core.storage import aligned
from ..definition.look import OUTSIDE
from ..sensors.pixels import HostLens, Viewer
from .cells import OFFSETS, UP, GridAgent, GridWorld, cell_at, row_col
from .view import aim

_MOVES = np.array(OFFSETS)
_STRIP_STEP = WIDE - LANES
_STRIP_FACTOR = 2**16 // _STRIP_STEP + 1
_ROWS_FOR_A_VIEW = 16  # to merge more rows of strips than this costs more than it saves


class CanvasLens(HostLens):
    canvas: Span[Byte]
    strips: Constant[int]
    strip_size: Constant[Wide]
    top: Constant[int]  # the row and the column at which the map starts
    left: Constant[int]
    corners: Shared[Span[int]]  # by facing: the tile's row and column, less the camera's on the map
    picks: Shared[Span[Byte]]  # by facing: the tile's cell for each pixel


@kernel
def merge_layers(w: GridWorld, lens: CanvasLens) -> None:
    layers = (w.ground, w.marks, w.bodies)
    for strip in range(lens.strips):
        left = lens.left - strip * _STRIP_STEP
        rows = part(lens.canvas, strip * lens.strip_size + lens.top * WIDE, w.height * WIDE)
        corner = cell_at(w, 0, 0) - left
        merge_strip(layers, corner, w.stride, (left, left + w.width), OUTSIDE, rows)


@kernel
def view_canvas(w: GridWorld, agent: GridAgent, lens: CanvasLens) -> None:
    cell, ahead = aim(w, agent, lens)
    row, col = row_col(w, cell)
    row, col = row + lens.corners[2 * ahead], col + lens.corners[2 * ahead + 1]
    strip = col * _STRIP_FACTOR >> 16  # a division, done the quick way
    corner = strip * (lens.strip_size - _STRIP_STEP) + row * WIDE + col
    pick_from_tile(lens.canvas, corner, part(lens.picks, ahead * TILE, TILE), lens.kinds)


def canvas_viewer(shape: tuple[int, int], window: Mapping[str, int], seats: int) -> Viewer | None:
    """For a map of this `shape`, unless `view_grid` is quicker. `window` has a lens's fields."""
    if max(window["height"], window["width"]) > LANES:
        return None
    offsets = _offsets(window)
    corners = offsets.min(axis=1)
    top, left = margins = -corners.min(axis=0)
    last_row, last_col = corners.max(axis=0) + margins + shape - 1
    strips, size = last_col // _STRIP_STEP + 1, (last_row + LANES) * WIDE
    if strips * shape[0] > _ROWS_FOR_A_VIEW * seats:
        return None
    picks = np.zeros((4, TILE), np.uint8)
    picks[:, : offsets.shape[1]] = (offsets - corners[:, None]) @ (LANES, 1)
    setup = {
        "kinds": TILE,
        "canvas": strips * size,
        "strips": strips,
        "strip_size": size,
        "top": top,
        "left": left,
        "corners": corners + margins,
        "picks": aligned(picks),
    }
    return Viewer(view_canvas, merge_layers, CanvasLens, setup, blanks={"canvas": OUTSIDE})


def _offsets(window: Mapping[str, int]) -> NDArray[np.int64]:
    """By facing and pixel: the rows and the columns from the camera's cell to the one shown."""
    rows, cols = np.indices((window["height"], window["width"])).reshape(2, -1, 1)
    below, beside = rows - window.get("in_front", 0), cols - window.get("side", 0)
    facings = range(4) if window.get("rotate") else [UP] * 4
    return np.array([below * _MOVES[(f + 2) % 4] + beside * _MOVES[(f + 1) % 4] for f in facings])
