"""The five kitchens that Carroll et al. (2019) designed, and what every kitchen must have."""

from __future__ import annotations

from collections.abc import Sequence

from pz_gridworlds.engine import FLOOR, Legend

from .state import COUNTER, DISHES, HATCH, ONIONS, POT, STARTS

MAPS = {
    "cramped_room": (
        "XXPXX",
        "O..2O",
        "X1..X",
        "XDXSX",
    ),
    "asymmetric_advantages": (
        "XXXXXXXXX",
        "O.XSXOX.S",
        "X...P.1.X",
        "X2..P...X",
        "XXXDXDXXX",
    ),
    "coordination_ring": (
        "XXXPX",
        "X.1.P",
        "D2X.X",
        "O...X",
        "XOSXX",
    ),
    "forced_coordination": (
        "XXXPX",
        "O.X1P",
        "O2X.X",
        "D.X.X",
        "XXXSX",
    ),
    "counter_circuit": (
        "XXXPPXXX",
        "X..2...X",
        "D.XXXX.S",
        "X..1...X",
        "XXXOOXXX",
    ),
}
_NEEDED = {"P": "pot", "O": "supply of onions", "D": "supply of dishes", "S": "serving hatch"}
_JAXMARL = "For a layout of JaxMARL, write X for W, D for B, S for X, and 1 and 2 for each A."
LEGEND = Legend(
    ground={"X": COUNTER, "P": POT, "O": ONIONS, "D": DISHES, "S": HATCH}
    | dict.fromkeys(STARTS, FLOOR),
    open_cell=".",
    strict=True,
    advice={"T": "It has no tomatoes.", '"': "Of a .layout file, paste only the grid's rows."}
    | dict.fromkeys("WAB", _JAXMARL),
)


def check(rows: Sequence[str], cooks: int) -> None:
    text = "".join(rows)
    for letter, name in _NEEDED.items():
        if letter not in text:
            raise ValueError(f"A kitchen needs a {name} ({letter}), and the map has none")
    if all({*row[1::2]} == {"."} for row in rows):
        raise ValueError(
            "Every second column of the map is floor, even on the border. If those are spaces "
            "between its cells, pass legend={' ': 'spacer'}"
        )
    for number, row in enumerate(rows):
        border = row if number in (0, len(rows) - 1) else row[0] + row[-1]
        if {*border} & {".", *STARTS}:
            raise ValueError(
                f"Row {number} of the map has floor on the border. Put a counter (X) there"
            )
    digits = "".join(sorted(letter for letter in text if letter in STARTS))
    if digits != STARTS[: len(digits)]:
        raise ValueError(
            f"A map's digits count its cooks from 1, each once, but it has {', '.join(digits)}"
        )
    if cooks > len(digits):
        raise ValueError(f"{cooks} agents do not fit on a map with {len(digits)} digits for cooks")
