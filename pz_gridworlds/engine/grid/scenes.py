"""Checking the parts of a grid scene, and writing them into a world."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import checks
from ..look import Kind
from .beams import mark
from .cells import DIRECTIONS, GridAgent, GridWorld, cell_at, is_wall


def open_cell(w: GridWorld, position: Any, owner: str) -> int:
    """The cell at `[row, col]`, which must be on the map and no wall."""
    row, col = checks.sequence(f"A cell of {owner}", position, 2)
    row = checks.whole_number(f"The row of {owner}", row, 0, w.height - 1)
    col = checks.whole_number(f"The column of {owner}", col, 0, w.width - 1)
    if is_wall(w, cell_at(w, row, col)):
        raise ValueError(f"The scene puts {owner} on the wall at [{row}, {col}]")
    return cell_at(w, row, col)


def vacant_cell(w: GridWorld, position: Any, owner: str) -> int:
    cell = open_cell(w, position, owner)
    if w.bodies[cell]:
        raise ValueError(f"The scene puts {owner} on {list(position)}, which is already occupied")
    return cell


def load_facing(agent: GridAgent, entry: Mapping[str, Any], name: str) -> None:
    if entry.get("facing") is not None:
        agent.facing = DIRECTIONS.index(
            checks.one_of(f"facing of {name}:", entry["facing"], DIRECTIONS)
        )


def load_kind(w: GridWorld, number: int, kind: Kind, kinds: Sequence[Kind], cells: Any) -> None:
    """Put a kind on these cells, and nowhere else."""
    key = str(kind.scene_key)
    w.given |= 1 << number
    ground = np.ctypeslib.as_array(w.ground)
    ground[ground == number] = kind.lies_on
    for position in checks.sequence(f"The scene's {key}", cells):
        cell = open_cell(w, position, key)
        if kind.mark:
            mark(w, cell, number)
        elif w.ground[cell] == kind.lies_on:
            w.ground[cell] = number
        else:
            raise ValueError(
                f"The scene puts {key} on {list(position)}, which holds "
                f"{kinds[w.ground[cell]].name} and not {kinds[kind.lies_on].name}"
            )
