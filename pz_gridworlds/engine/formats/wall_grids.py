"""Maps that tell only wall from floor: arrays of zeros and ones, and MovingAI's files."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from .legend import Legend
from .maps import Rows, check_size

_FREE, _BLOCKED = ".GS", "@OTW"  # swamp can be walked into, and water cannot


def rows_of_walls(walls: NDArray[Any], legend: Legend) -> Rows:
    """A game that needs a wall all round gets one, if the map has none."""
    if walls.ndim != 2 or walls.dtype.kind not in "biuf":
        raise ValueError(f"A map array must be 2-D, of numbers, not {walls.dtype} {walls.shape}")
    check_size(*walls.shape)
    if not np.isin(walls, (0, 1)).all():
        raise ValueError("A map array must hold only ones, for wall, and zeros, for floor")
    if legend.walled and not (walls[[0, -1]].all() and walls[:, [0, -1]].all()):
        walls = np.pad(walls, 1, constant_values=1)
    if legend.site in legend.ground:
        warnings.warn(
            f"The map has only walls and floor, and so no {legend.site!r} cells. "
            "To place some, pass it as rows of text.",
            stacklevel=2,
        )
    return tuple(map("".join, np.where(walls, legend.wall, legend.open_cell)))


def is_moving_ai(lines: Sequence[str]) -> bool:
    return lines[0].lower().split()[:1] == ["type"]


def moving_ai_walls(lines: Sequence[str], where: str, first: int) -> NDArray[np.bool_]:
    header = "\n".join(lines[:4]).lower()
    sizes = [re.search(rf"^\s*{side}\s+(\d{{1,9}})$", header, re.M) for side in ("height", "width")]
    if not (sizes[0] and sizes[1] and header.split()[-1] == "map"):
        raise ValueError(f"{where} {first}: a MovingAI map starts with type, height, width and map")
    height, width = int(sizes[0][1]), int(sizes[1][1])
    check_size(height, width)
    rows = [line.strip() for line in lines[4:]]
    if len(rows) != height:
        raise ValueError(f"{where} {first}: the height is {height}, but {len(rows)} rows follow")
    for number, row in enumerate(rows, first + 4):
        if len(row) != width:
            raise ValueError(f"{where} {number} has {len(row)} cells, but the width is {width}")
        if odd := set(row) - {*_FREE, *_BLOCKED}:
            raise ValueError(f"{where} {number}: {checks.shown(min(odd))} is no MovingAI terrain")
    return np.isin([list(row) for row in rows], list(_BLOCKED))
