"""The warehouse in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import Briefing

from . import floors
from .state import WarehouseOptions


def _rules(options: WarehouseOptions, seat: int) -> str:
    pay = "0.5, and 0.5 more when you have parked it" if options.two_stage else "1"
    return (
        f"Deliver requested shelves. Shelves stand in bays, and {options.requests} of them are "
        "requested at a time. The action toggle_load lifts the shelf on your own cell, or parks "
        "the one that you hold if your cell is an empty bay. Carrying a requested shelf onto a "
        f"goal earns you {pay}. It is then an ordinary shelf, which you must park before you can "
        "lift another, and some other shelf becomes requested. You can drive under shelves, but "
        f"not while you hold one.{_goals(options)}"
    )


def _goals(options: WarehouseOptions) -> str:
    """Those of the standard floor, which never move."""
    rows = floors.standard(options) if options.map is None else ()
    cells = [f"{r} {c}" for r, row in enumerate(rows) for c, at in enumerate(row) if at == "g"]
    return f" The goals are at {' and '.join(cells)}." if cells else ""


BRIEFING = Briefing(
    rules=_rules,
    words={"bay": "empty bay", "requested": "requested shelf", "delivered": "delivered a shelf"},
    underfoot=["bay", "goal", "shelf", "requested"],
    obstacles_when_laden=["shelf", "requested"],
    use_from="on",
)
