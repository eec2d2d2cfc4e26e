"""Checking the parts of a grid scene, and writing them into a world."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from ..definition.look import OUTSIDE, Kind
from .beams import mark
from .cells import DIRECTIONS, GridAgent, GridWorld, cell_at, is_blocked, is_wall
from .layers import layer


def open_cell(w: GridWorld, position: Any, owner: str) -> int:
    """Returns the cell at a `position`, `[row, col]`. A wall raises an error that names `owner`."""
    row, col = _on_map(w, position, owner)
    if is_wall(w, cell_at(w, row, col)):
        raise ValueError(f"The scene puts {owner} on the wall at [{row}, {col}]")
    return cell_at(w, row, col)


def vacant_cell(w: GridWorld, position: Any, owner: str) -> int:
    """Returns the cell at a `position`, `[row, col]`.

    It must be neither blocked nor hold an agent, or an error names its `owner`.
    """
    cell = open_cell(w, position, owner)
    if is_blocked(w, cell):
        raise ValueError(f"The scene puts {owner} on {list(position)}, where nobody can stand")
    if w.bodies[cell]:
        raise ValueError(f"The scene puts {owner} on {list(position)}, which is already occupied")
    return cell


def load_facing(agent: GridAgent, entry: Mapping[str, Any], name: str) -> None:
    """Take an `agent`'s facing from its `entry` in a scene, if any. `name` is for a message."""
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


def unkeyed_cells(w: GridWorld, kinds: Sequence[Kind]) -> dict[str, Any] | None:
    """By kind, the cells that no scene key covers and that are no longer as the map has them.

    None if there is nothing to say, and the game has no kind of which there could be.
    """
    ground, as_mapped = _bare_ground(w, kinds)
    cells = {}
    for number, kind in enumerate(kinds):
        if kind.mark:
            found = (layer(w, "marks") == number) & _is_unkeyed(kind)
        else:
            found = (ground == number) & (ground != as_mapped)
        if found.any() or _is_unkeyed(kind):
            cells[kind.name] = np.argwhere(found).tolist()
    return cells or None


def load_unkeyed_cells(w: GridWorld, kinds: Sequence[Kind], cells: Any) -> None:
    numbers = {kind.name: n for n, kind in enumerate(kinds) if n != OUTSIDE and not kind.scene_key}
    ground, wanted = _bare_ground(w, kinds)
    for name, positions in checks.mapping("the scene's cells", cells, numbers).items():
        number = numbers[name]
        w.given |= 1 << number
        for position in checks.sequence(f"The scene's {name}", positions):
            row, col = _on_map(w, position, name)
            if kinds[number].mark:
                mark(w, cell_at(w, row, col), number)
            else:
                wanted[row, col] = number
    layer(w, "ground")[ground != wanted] = wanted[ground != wanted]


def _is_unkeyed(kind: Kind) -> bool:
    return not (kind.managed or kind.scene_key)


def _bare_ground(w: GridWorld, kinds: Sequence[Kind]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The ground as it is and as the map has it, both without the kinds that have scene keys."""
    under = np.arange(256, dtype=np.uint8)
    under[: len(kinds)] = [k.lies_on if k.scene_key else n for n, k in enumerate(kinds)]
    legend = np.ctypeslib.as_array(w.legend)
    return under[layer(w, "ground")], under[legend[layer(w, "plan")]]


def _on_map(w: GridWorld, position: Any, owner: str) -> tuple[int, int]:
    row, col = checks.sequence(f"A cell of {owner}", position, 2)
    return (
        checks.whole_number(f"The row of {owner}", row, 0, w.height - 1),
        checks.whole_number(f"The column of {owner}", col, 0, w.width - 1),
    )
