"""The pots and counters of a kitchen's scene."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pz_gridworlds.engine import Scene, checks, open_cell, row_col

from . import rules
from .look import LOOK
from .state import COUNTER, FULL, Kitchen

KEYS = ("pots", "counters")
_ITEMS = {kind.name: number for number, kind in enumerate(LOOK.kinds) if kind.carried}


def pots_and_counters(w: Kitchen) -> Scene:
    pots = (w.pots[index] for index in range(w.num_pots))
    loaded = (cell for cell in w.cells if rules.is_item(w.ground[cell]))
    return {
        "pots": [[*row_col(w, p.cell), p.onions, min(p.cooked, w.options.cook_time)] for p in pots],
        "counters": [[*row_col(w, cell), LOOK.kinds[w.ground[cell]].name] for cell in loaded],
    }


def load(w: Kitchen, scene: Scene) -> None:
    for cell, (onions, cooked) in _entries(w, scene, "pot", 4):
        if not rules.is_pot(w.ground[cell]):
            raise ValueError(f"The scene lists a pot at {list(row_col(w, cell))}, where none is")
        pot = rules.pot_at(w, cell)
        pot.onions = checks.whole_number("The onions in a pot", onions, 0, FULL)
        pot.cooked = checks.whole_number(
            "The steps that a pot has cooked", cooked, 0, w.options.cook_time
        )
        pot.is_lit = pot.cooked > 0
        if pot.is_lit and not pot.onions:
            raise ValueError(
                f"The scene's pot at {list(row_col(w, cell))} is lit, but has no onions"
            )
        rules.show(w, pot)
    for cell, (item,) in _entries(w, scene, "counter", 3):
        if w.ground[cell] != COUNTER:
            raise ValueError(
                f"The scene lists a counter at {list(row_col(w, cell))}, where none is"
            )
        w.ground[cell] = _ITEMS[checks.one_of("item on a counter:", item, _ITEMS)]


def _entries(w: Kitchen, scene: Scene, what: str, length: int) -> Iterator[tuple[int, Any]]:
    seen = set()
    for entry in checks.sequence(f"The scene's {what}s", scene.get(f"{what}s", ())):
        row, col, *rest = checks.sequence(f"A {what} of the scene", entry, length)
        if (cell := open_cell(w, (row, col), f"a {what}")) in seen:
            raise ValueError(f"The scene lists the {what} at [{row}, {col}] twice")
        seen.add(cell)
        yield cell, rest
