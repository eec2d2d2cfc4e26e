"""From a report of `evaluate` to a run's columns in `results.csv`."""

from __future__ import annotations

from ..engine.definition.game import Game
from ..evaluation.cross_play import SIDE_OF_BOTS
from ..evaluation.navigation import PERCENTILES
from ..evaluation.statistics import Report

_NO_MEASURES = ("seed", "episodes")
_TABLES = {"win_percent": "win_percent", "cross_play": "return_against"}


def columns_of(report: Report, game: Game) -> dict[str, float]:
    """Returns are unshaped. `mean_return` and the events count the trained policy's seats alone."""
    numbers = {k: v for k, v in report.items() if isinstance(v, int | float)}
    columns = {key: float(value) for key, value in numbers.items() if key not in _NO_MEASURES}
    own = {"own_return": "mean_return"} | {f"own_{name}": name for name in game.measures.events}
    for key, name in own.items():
        if key in columns:
            columns[name] = columns.pop(key)
    for rank, value in zip(PERCENTILES, report.get("extra_time_percentiles", ()), strict=False):
        columns[f"extra_time_{rank}"] = value
    for key, name in _TABLES.items():
        if key in report and SIDE_OF_BOTS not in report.get("notes", ()):
            rivals = zip(report["entrants"][1:], report[key][0][1:], strict=True)
            columns |= {f"{name}/{rival}": value for rival, value in rivals}
    for name, scores in report.get("scenarios", {}).items():
        columns[f"score/{name}"] = scores["score"]
    return columns
