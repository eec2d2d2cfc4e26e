"""Maps that tell only wall from floor: arrays of zeros and ones, and MovingAI's files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from .legend import Reading
from .map_rows import Origin, checked_cells
from .maps import Rows, check_size

_FREE, _BLOCKED = ".GS", "@OTW"  # swamp can be walked into, and water cannot


def rows_of_array(walls: NDArray[Any], reading: Reading) -> Rows:
    if walls.ndim != 2 or walls.dtype.kind not in "biuf":
        raise ValueError(f"A map array must be 2-D, of numbers, not {walls.dtype} {walls.shape}")
    check_size(*walls.shape)
    if not np.isin(walls, (0, 1)).all():
        raise ValueError("A map array must hold only ones, for wall, and zeros, for floor")
    return _rows_of_terrain([*map("".join, np.where(walls, "1", "0"))], "0", "1", reading)


def is_moving_ai(lines: Sequence[str]) -> bool:
    return lines[0].lower().split()[:1] == ["type"]


def moving_ai_rows(lines: Sequence[str], reading: Reading, origin: Origin) -> Rows:
    header, start = "\n".join(lines[:4]).lower(), origin.of(0)
    sizes = [re.search(rf"^\s*{side}\s+(\d{{1,9}})$", header, re.M) for side in ("height", "width")]
    if not (sizes[0] and sizes[1] and header.split()[-1] == "map"):
        raise ValueError(f"{start}: a MovingAI map starts with type, height, width and map")
    height, width = int(sizes[0][1]), int(sizes[1][1])
    check_size(height, width)
    rows = [line.strip() for line in lines[4:]]
    if len(rows) != height:
        raise ValueError(f"{start}: the height is {height}, but {len(rows)} rows follow")
    for index, row in enumerate(rows, 4):
        if len(row) != width:
            raise ValueError(f"{origin.of(index)} has {len(row)} cells, but the width is {width}")
        if odd := set(row) - {*_FREE, *_BLOCKED, *reading.stated}:
            raise ValueError(f"{origin.of(index)}: {checks.shown(min(odd))} is no MovingAI terrain")
    return _rows_of_terrain(rows, _FREE, _BLOCKED, reading)


def _rows_of_terrain(rows: list[str], free: str, blocked: str, reading: Reading) -> Rows:
    """A game that needs a wall all round gets one, if the map has none."""
    legend = reading.legend
    if legend.site in legend.ground and free[0] not in reading.stated:
        raise reading.refusal(
            f"The map has only walls and floor, and so none of the game's {legend.site!r} cells. "
            "Pass rows of text that have some, or to play without any,",
            {free[0]: "spawn" if "spawn" in legend.meanings else "floor"},
        )
    usual = dict.fromkeys(free, legend.open_cell) | dict.fromkeys(blocked, legend.wall)
    letters = usual | {letter: reading.translated(letter) for letter in reading.stated}
    rows = [row.translate(str.maketrans(letters)) for row in rows]
    border = rows[0] + rows[-1] + "".join(row[0] + row[-1] for row in rows)
    if legend.walled and set(border) != {legend.wall}:
        edge = legend.wall * (len(rows[0]) + 2)
        rows = [edge, *(legend.wall + row + legend.wall for row in rows), edge]
    return checked_cells(rows, legend.reading())
