"""From a report of `evaluate` to a run's columns in `results.csv`."""

from __future__ import annotations

from statistics import fmean

from ..environments.any_game import AnyGame
from ..evaluation.cross_play import SIDE_OF_BOTS
from ..evaluation.evaluate import Evaluation
from ..evaluation.navigation import PERCENTILES
from ..evaluation.statistics import Report

AGAINST = "return_against"
CROSS_PLAY_COLUMNS = ("with_own", "with_strangers", "share_lost")
_NO_MEASURES = ("seed", "episodes")
_TABLES = {"win_percent": "win_percent", "cross_play": AGAINST}
OVER_OPPONENTS = {  # the columns that are means over them, by the report's table
    "cross_play": AGAINST,
    "returns_as_first": "return_as_first",
    "returns_as_second": "return_as_second",
}
_COSTS = (
    "collision_percent", "stuck_percent", "extra_time_mean",
    *(f"extra_time_{rank}" for rank in PERCENTILES), "share_lost", "steps", "seconds",
)  # fmt: skip


def columns_of(report: Report, game: AnyGame, evaluation: Evaluation) -> dict[str, float]:
    """Returns are unshaped. `mean_return` and the events count the trained policy's seats alone."""
    numbers = {k: v for k, v in report.items() if isinstance(v, int | float)}
    columns = {key: float(value) for key, value in numbers.items() if key not in _NO_MEASURES}
    own = {"own_return": "mean_return"} | {f"own_{name}": name for name in game.measures.events}
    for key, name in own.items():
        if key in columns:
            columns[name] = columns.pop(key)
    for rank, value in zip(PERCENTILES, report.get("extra_time_percentiles", ()), strict=False):
        columns[f"extra_time_{rank}"] = value
    if report.get("opponents") and SIDE_OF_BOTS not in report.get("notes", ()):
        for key, name in _TABLES.items():
            met = (
                dict(zip(report["entrants"], report[key][0], strict=True)) if key in report else {}
            )
            columns |= {f"{name}/{rival}": met[rival] for rival in report["opponents"] if met}
        rivals = report["opponents"] if evaluation.opponents else report["opponents"][:1]
        for key, name in OVER_OPPONENTS.items():
            met = dict(zip(report["entrants"], report[key][0], strict=True))
            columns[name] = fmean(met[rival] for rival in rivals)
    for name, scores in report.get("scenarios", {}).items():
        columns[f"score/{name}"] = scores["score"]
    return columns


def is_cost(column: str, game: AnyGame) -> bool:
    """Whether less is better. The `column` is without its evaluation's name."""
    return column.removeprefix("own_") in (*_COSTS, *game.measures.lower_is_better)
