"""Case suites: fixed starts and goals on which policies can be compared."""

from __future__ import annotations

import csv
import io
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pz_gridworlds.engine import PathLike, Settings, check_outputs, checks, read_text
from pz_gridworlds.engine.plane import LARGEST, MAX_COORDINATE, SMALLEST

RANGES = {
    **dict.fromkeys(("px", "py", "gx", "gy"), (-MAX_COORDINATE, MAX_COORDINATE)),
    **dict.fromkeys(("pref_speed", "radius"), (SMALLEST, LARGEST)),
}
MAX_CASES = 100_000
_MAX_BYTES = 64 * 2**20
_COLUMNS = ("case", "agent", *RANGES)
_ADVICE = {
    "a Python pickle": (
        "Opening one can run any code, so we never do. If you trust it, convert it yourself: "
        "Cases(pickle.load(open(path, 'rb'), encoding='latin1')).save('cases.csv')"
    ),
    "a zip archive": "If it is a spreadsheet, save it as CSV.",
    "a NumPy array": "Pass cases=Cases(numpy.load(path)).",
}


@dataclass(frozen=True, repr=False)
class Cases(Settings):
    """`cases[k][i]` is agent `i` of case `k`: px, py, gx, gy, pref_speed, radius."""

    cases: Sequence[Sequence[Sequence[float]]]

    def __post_init__(self) -> None:
        cases = checks.sequence("cases", self.cases)
        checks.whole_number("The number of cases", len(cases), 1, MAX_CASES)
        object.__setattr__(self, "cases", tuple(map(_checked_case, cases, range(len(cases)))))

    def __len__(self) -> int:
        return len(self.cases)

    def __repr__(self) -> str:
        return f"<{len(self)} cases of up to {self.num_agents} agents>"

    @property
    def num_agents(self) -> int:
        """In the largest case."""
        return max(map(len, self.cases))

    @classmethod
    def load(cls, path: PathLike) -> Cases:
        """Returns the cases of the CSV file at `path`, in the order of their `set`, if any, and
        `case`.
        """
        found: dict[tuple[float, float], dict[float, list[float]]] = defaultdict(dict)
        for place, row in _read_rows(path):
            agents = found[row.get("set", 0), row["case"]]
            if row["agent"] in agents:
                raise ValueError(f"{place}: case {row['case']:g} has agent {row['agent']:g} twice")
            agents[row["agent"]] = [
                checks.real_number(f"{place}: {name}", row[name], *RANGES[name]) for name in RANGES
            ]
        if not found:
            raise ValueError(f"{os.fspath(path)!r} has no cases")
        first = min(1, *map(min, found.values()))
        for (_, case), agents in found.items():
            if sorted(agents) != [first + index for index in range(len(agents))]:
                raise ValueError(f"{os.fspath(path)!r}: case {case:g} skips an agent number")
        return cls([[found[key][agent] for agent in sorted(found[key])] for key in sorted(found)])

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a CSV file at `path`. An existing file is refused, unless `overwrite` is set."""
        check_outputs(path, overwrite=overwrite)
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(_COLUMNS)
            for index, case in enumerate(self.cases):
                writer.writerows((index, agent, *row) for agent, row in enumerate(case))

    def table(self, num_agents: int) -> NDArray[np.float64]:
        """(cases, agents, 6), with zeros for the agents that a case lacks."""
        table = np.zeros((len(self), num_agents, len(RANGES)))
        for rows, case in zip(table, self.cases, strict=True):
            rows[: len(case)] = case
        return table


def check_starts(cases: Cases, plans: Sequence[NDArray[np.bool_]], resolution: float) -> None:
    """A disc that starts in a wall would count as a collision, whatever its policy."""
    walls = np.any(plans, axis=0)
    for index, case in enumerate(cases.cases):
        for agent, (px, py, *_) in enumerate(case):
            row, col = (math.floor(len(walls) / 2 + along / resolution) for along in (-py, px))
            if 0 <= row < len(walls) and 0 <= col < len(walls) and walls[row, col]:
                raise ValueError(
                    f"Agent {agent} of case {index}, counted from 0, starts in a wall at "
                    f"({px:g}, {py:g}). Move it, or to play it anyway, pass cases=Cases.load(path)"
                )


def _checked_case(case: Any, index: int) -> tuple[tuple[float, ...], ...]:
    agents = checks.sequence(f"Case {index}", case)
    checks.whole_number(f"The number of agents in case {index}", len(agents), 1, checks.MAX_AGENTS)
    rows = (checks.sequence(f"An agent of case {index}", row, len(RANGES)) for row in agents)
    return tuple(
        tuple(
            checks.real_number(f"{name} in case {index}", value, *RANGES[name])
            for name, value in zip(RANGES, row, strict=True)
        )
        for row in rows
    )


def _read_rows(path: PathLike) -> Iterator[tuple[str, dict[str, float]]]:
    text = read_text(path, "case", _MAX_BYTES, _ADVICE)
    delimiter = max(",;\t", key=text.lstrip(" \n").partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    header: list[str] = []
    marks: set[str] = set()
    try:
        for cells in reader:
            place = f"{os.fspath(path)!r}, line {reader.line_num}"
            cells = [cell.strip() for cell in cells]
            if any(cells) and not header:
                header = _checked_header(cells, place)
            elif any(cells):
                yield place, _numbers(header, cells, place)
                numbers = (
                    cell for name, cell in zip(header, cells, strict=False) if name in RANGES
                )
                marks |= {*"".join(numbers)} & {".", ","}
                if len(marks) > 1:  # so one of them may stand for thousands
                    raise ValueError(
                        f"{place}: the numbers have both points and commas. Use one of them, and "
                        "only for decimals"
                    )
    except csv.Error as error:
        raise ValueError(f"{os.fspath(path)!r}, line {reader.line_num}: {error}") from error


def _checked_header(cells: list[str], place: str) -> list[str]:
    header = [cell.lower().replace(" ", "_") for cell in cells]
    for name in _COLUMNS:
        if header.count(name) != 1:
            raise ValueError(
                f"{place}: the header needs one column {name!r}. It is {', '.join(_COLUMNS)}"
            )
    if headings := [name for name in header if name in ("heading", "theta", "yaw")]:
        raise ValueError(
            f"{place}: a case has no heading. Remove the column {headings[0]!r}, and set "
            "initial_heading or use a scene"
        )
    return header


def _numbers(header: list[str], cells: list[str], place: str) -> dict[str, float]:
    named = max(column for column, name in enumerate(header, 1) if name)
    if len(cells) < named or any(cells[len(header) :]):
        raise ValueError(f"{place} has {len(cells)} fields, but the header has {named}")
    row = {}
    for name, cell in zip(header, cells, strict=False):
        if name in _COLUMNS or name == "set":
            try:
                row[name] = float(cell.replace(",", "."))  # the decimal comma
            except ValueError:
                raise ValueError(f"{place}: {name} is {checks.shown(cell)}, not a number") from None
            if name not in RANGES and not row[name].is_integer():
                raise ValueError(f"{place}: {name} is {checks.shown(cell)}, not a whole number")
    return row
