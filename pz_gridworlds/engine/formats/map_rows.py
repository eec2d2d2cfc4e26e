"""Checking a map's rows, and putting them in the game's own letters."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...foundation import checks
from .legend import SPACER, SPAWN, Legend, Reading
from .maps import Rows, check_size


class Origin(NamedTuple):
    """Where rows come from, for messages."""

    name: str
    first: int = 0  # the number of the first row there

    def of(self, index: int) -> str:
        return f"{self.name} {self.first + index}"


LIST = Origin("Map row")


def check_is_rows(rows: Any) -> None:
    if not isinstance(rows, list | tuple) or not all(isinstance(row, str) for row in rows):
        raise TypeError(
            "map must be a built-in name, a path, a list of rows, an array, a Pool, an NpyPool "
            f"or a Maze, not {checks.shown(rows)}"
        )


def checked_maps(maps: Mapping[str, Any], legend: Legend) -> dict[str, Rows]:
    """A game's own maps."""
    checked = {}
    for name, rows in maps.items():
        check_is_rows(rows)
        if unknown := legend.reading().unknown_in("".join(rows)):
            raise ValueError(
                f"The game's map {name!r} has the letters {', '.join(map(repr, unknown[:20]))}, "
                "which no kind and no legend has. For floor, write '.'"
            )
        checked[name] = checked_rows(rows, legend.reading(), Origin(f"The map {name!r}, row"))
    return checked


def checked_rows(rows: Any, reading: Reading, origin: Origin = LIST) -> Rows:
    """Rows in the legend's own letters, without spacers."""
    check_is_rows(rows)
    if "" in rows:
        raise ValueError(
            f"{origin.of(rows.index(''))} has 0 cells. Remove it, or if these rows are the lines "
            "of a text, pass that text whole"
        )
    if has_spacers(rows, reading):
        rows = without_spacers(rows, reading, origin)
    return checked_cells(rows, reading, origin)


def checked_cells(rows: Sequence[str], reading: Reading, origin: Origin = LIST) -> Rows:
    """The same, for rows in which each letter is a cell."""
    legend = reading.legend
    check_size(len(rows), len(rows[0]) if rows else 0)
    check_letters(rows, reading, origin)
    rows = [reading.translated(row) for row in rows]
    for index, row in enumerate(rows):
        edge = row if index in (0, len(rows) - 1) else row[:1] + row[-1:]
        if legend.walled and set(edge) != {legend.wall}:
            raise ValueError(f"{origin.of(index)}: the border must be all wall ({legend.wall})")
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{origin.of(index)} has {len(row)} cells, but the first row has {len(rows[0])}"
            )
    blanks = {" ", "."} - {legend.wall, SPAWN, *legend.ground}
    as_floor = dict.fromkeys(map(ord, blanks), legend.floor)
    return tuple(row.translate(as_floor) for row in rows)


def check_letters(rows: Sequence[str], reading: Reading, origin: Origin) -> None:
    if not (unknown := reading.unknown_in("".join(rows))):
        return
    faulty = {index: own for index, row in enumerate(rows) if (own := reading.unknown_in(row))}
    for index, letters in faulty.items():
        if odd := [letter for letter in letters if not letter.isprintable()]:
            raise ValueError(f"{origin.of(index)} has the character {odd[0]!r}, which is no cell")
    named = ", ".join(map(repr, unknown[:20]))
    cause = f"{origin.of(min(faulty))}: this game does not know the map's letters {named}."
    for index in (len(rows) - 1, 0) if len(faulty) < len(rows) else ():
        if len(faulty.get(index, ())) > 1 and re.search(r"[^\W\d_]{2}", rows[index]):
            cause = f"{origin.of(index)}: text outside the map. Remove it, unless it is a row."
    likely = reading.likely_meanings(unknown[:60])
    how = "as floor" if {*likely.values()} == {"floor"} else "as they seem to be meant"
    raise reading.refusal(f"{cause} {reading.advice_on(unknown)} To read them {how}, pass", likely)


def has_spacers(rows: Sequence[str], reading: Reading) -> bool:
    """Whether every second character is a spacer, by the legend or by gaps in a needed wall."""
    if SPACER in reading.stated.values():
        return True
    start = [reading.is_wall(letter) for letter in rows[0][:3]] if rows else []
    return reading.legend.walled and start == [True, False, True]


def without_spacers(rows: Sequence[str], reading: Reading, origin: Origin) -> list[str]:
    """Only a legend that names the spacer may skip whatever stands in its place."""
    spacers = {" ", ".", rows[0][1:2]} if rows else set()
    for index, row in enumerate(rows) if SPACER not in reading.stated.values() else ():
        for column in (k for k in range(1, len(row), 2) if row[k] not in spacers):
            raise reading.refusal(
                f"{origin.of(index)}: {row[column]!r} in column {column + 1} lies between two "
                "cells, since every second character of this map is a spacer. Move it, or skip it "
                "with",
                {" ": SPACER},
            )
    return [row[::2] for row in rows]
