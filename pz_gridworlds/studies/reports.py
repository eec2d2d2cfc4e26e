"""What a study leaves: `results.csv`, `table.md` and `curves.png`. Intervals are over seeds."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import registry
from ..evaluation import plots, statistics
from ..foundation.checks import printable
from ..foundation.files import write_atomically
from ..training.run_folder import LOG
from .conditions import Condition

RESULTS, TABLE, CURVES = "results.csv", "table.md", "curves.png"
Row = dict[str, Any]
Log = list[dict[str, str]]
_CURVE_POINTS = 50
_OWN, _AGAINST_BOT = "unshaped_return", "return_against_bot"
_LABELS = {_OWN: "an agent's return", _AGAINST_BOT: "return against the main bot"}


def write_reports(out: Path, conditions: Sequence[Condition], rows: Sequence[Row]) -> None:
    text = io.StringIO()
    columns, writer = _columns(rows), csv.writer(text, lineterminator="\n")
    for line in (columns, *([row.get(key, "") for key in columns] for row in rows)):
        writer.writerow(map(_cell, line))
    write_atomically(out / RESULTS, text.getvalue().encode())

    header, *body = ([_markdown(cell) for cell in line] for line in summary(rows))
    lines = (f"| {' | '.join(line)} |\n" for line in (header, ["---"] * len(header), *body))
    legend = "\nEach figure is a mean over seeds, ± its 95% confidence interval.\n"
    write_atomically(out / TABLE, ("".join(lines) + legend).encode())

    plots.save(plots.curves_over_seeds(curves(out, conditions, rows)), out / CURVES)


def curves(out: Path, conditions: Sequence[Condition], rows: Sequence[Row]) -> plots.Panels:
    panels: plots.Panels = defaultdict(dict)
    for condition in conditions:
        seeds = [row["seed"] for row in rows if row["condition"] == condition.name]
        logs = [logged(condition.folder(out, seed)) for seed in seeds]
        key = _AGAINST_BOT if all(map(_is_rated_self_play, logs)) else _OWN
        if lines := [line for log in logs if (line := _curve(log, key))]:
            steps = np.linspace(max(x[0] for x, _ in lines), condition.steps, _CURVE_POINTS)
            band = statistics.mean(key, [np.interp(steps, *line) for line in lines]).values()
            panels[_task(condition), _LABELS[key]][condition.name] = steps, *band
    return panels


def summary(rows: Sequence[Row]) -> list[list[str]]:
    """A header, and then a line for each condition."""
    measures = _columns(rows)[2:]
    lines = [["condition", "seeds", *measures]]
    for name in dict.fromkeys(row["condition"] for row in rows):
        own = [row for row in rows if row["condition"] == name]
        cells = (_estimate([row[key] for row in own if key in row]) for key in measures)
        lines.append([name, str(len(own)), *cells])
    return lines


def logged(folder: Path) -> Log:
    """The rows of a run's log so far."""
    with contextlib.suppress(OSError, ValueError, csv.Error):
        rows = list(csv.DictReader(io.StringIO((folder / LOG).read_text(encoding="utf-8"))))
        return [row for row in rows if (row.get("steps") or "").isdigit()]
    return []


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(["condition", "seed", *(key for row in rows for key in row)]))


def _estimate(values: list[float]) -> str:
    if not values:
        return ""
    mean, interval = statistics.mean("", values).values()
    return _number(mean, 4) + (f" ± {_number(interval[1] - mean, 2)}" if interval else "")


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(tuple("=+-@")) + printable(value)
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _markdown(text: str) -> str:
    """An underscore within a word is no mark-up, and is easier to read as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$#!]|\b_|_\b", r"\\\g<0>", printable(text))


def _task(condition: Condition) -> str:
    """Conditions that play the same task share a panel."""
    named = (condition.options.get(key) for key in ("preset", "map"))
    return ", ".join(
        [registry.unpack(condition.game).name, *(n for n in named if isinstance(n, str))]
    )


def _is_rated_self_play(log: Log) -> bool:
    """Its own return says little: in a zero-sum game, it is 0 whatever is learnt."""
    return len({row["steps"] for row in log if row.get("elo") and row.get(_AGAINST_BOT)}) > 1


def _curve(log: Log, key: str) -> tuple[list[int], list[float]] | None:
    """The mean over policies."""
    by_step = defaultdict(list)
    for row in log:
        if row.get(key):
            by_step[int(row["steps"])].append(float(row[key]))
    return (list(by_step), [float(np.mean(each)) for each in by_step.values()]) if by_step else None
