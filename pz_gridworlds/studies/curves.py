"""Learning curves over seeds, from the runs' logs."""

from __future__ import annotations

import contextlib
import csv
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..evaluation import statistics
from ..evaluation.statistics import Floats
from ..training.runs.folder import LOG

Log = list[dict[str, str]]
_POINTS = 50
_OWN, _AGAINST_BOT = "unshaped_return", "return_against_bot"
_LABELS = {_OWN: "an agent's return", _AGAINST_BOT: "return against a bot"}


class Curve(NamedTuple):
    """A mean over seeds and its band, which is NaN where there is no interval."""

    steps: Floats
    means: Floats
    lows: Floats
    highs: Floats


class Panel(NamedTuple):
    measure: str
    curves: dict[str, Curve | None]  # by method. None if a run logged no whole episode


def logged(folder: Path) -> Log:
    """The rows of a run's log so far."""
    with contextlib.suppress(OSError, ValueError, csv.Error):
        rows = list(csv.DictReader(io.StringIO((folder / LOG).read_text(encoding="utf-8"))))
        return [row for row in rows if (row.get("steps") or "").isdigit()]
    return []


def panel_of(logs: Mapping[str, Sequence[Log]]) -> Panel:
    """From each method's logs on one task. Bands stop at the extremes that any run has logged."""
    every = [log for own in logs.values() for log in own]
    is_self_play = any(row.get("elo") for log in every for row in log)
    # In self-play, an agent's own return may be 0 whatever is learnt.
    key = (
        _AGAINST_BOT
        if is_self_play and all(len(_line(log, _AGAINST_BOT)) > 1 for log in every)
        else _OWN
    )
    values = [value for log in every for value in _line(log, key).values()]
    curves: dict[str, Curve | None] = dict.fromkeys(logs)
    for method, own in logs.items():
        if all(lines := [_line(log, key) for log in own]):
            steps = np.linspace(max(map(min, lines)), min(map(max, lines)), _POINTS)
            by_seed = [np.interp(steps, list(line), list(line.values())) for line in lines]
            means, intervals = statistics.mean(key, by_seed).values()
            bounds = statistics.as_bounds(intervals).clip(min(values), max(values))
            curves[method] = Curve(steps, np.array(means), *bounds)
    return Panel(_LABELS[key], curves)


def _line(log: Log, key: str) -> dict[int, float]:
    """By step, the mean over policies. Each counts by the episodes that its agents have ended."""
    values, weights = defaultdict(list), defaultdict(list)
    for row in log:
        if row.get(key):
            values[int(row["steps"])].append(float(row[key]))
            weights[int(row["steps"])].append(int(row.get("episodes") or 0) or 1)
    return {step: float(np.average(own, weights=weights[step])) for step, own in values.items()}
