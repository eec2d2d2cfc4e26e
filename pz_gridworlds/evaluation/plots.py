"""Figures for reports and training runs. They use no pyplot, and so no global state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..earlier.reports import upgraded
from ..engine.definition.look import line_colour
from ..foundation.checks import printable
from ..foundation.figures import usual_style
from ..foundation.files import PathLike
from .social import SHAPED_DIAGRAM
from .statistics import Report, as_bounds

_MOST_LABELS = 12


@usual_style
def save(figure: Figure, path: PathLike) -> None:
    figure.savefig(path)


def colour(index: int) -> Any:
    return np.divide(line_colour(index), 255)


def panels(
    count: int, width: float = 4.2, height: float = 3.2, across: int | None = None
) -> tuple[Figure, list[Any]]:
    cols = min(count, across or count)
    rows = -(-count // cols)
    figure = Figure(figsize=(width * cols, height * rows), dpi=120, layout="constrained")
    axes = [figure.add_subplot(rows, cols, place + 1) for place in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


@usual_style
def plot(report: Report) -> Figure:
    """Returns the Matplotlib figure that suits a `report` of `evaluate`."""
    report = upgraded(report)
    figure = _FIGURES[report["kind"]](report)
    figure.suptitle(literal(f"{report['game']}, {report['episodes']} episodes"), fontsize=10)
    return figure


@usual_style
def learning_curves(rows: Sequence[dict[str, Any]], keys: Sequence[str]) -> Figure:
    """A panel for each key that the log has, with a line for each policy.

    Where a lone policy has `key/agent` for several agents, each of those gets a line instead.
    """
    keys = [key for key in keys if any(key in row for row in rows)]
    policies = list(dict.fromkeys(row["policy"] for row in rows))
    columns = dict.fromkeys(column for row in rows for column in row)
    figure, all_axes = panels(len(keys) or 1, 3.6, 2.6, across=3)
    _fix_margins(figure, all_axes)
    for axes, key in zip(all_axes, keys, strict=False):
        agents = [column for column in columns if column.startswith(f"{key}/")]
        lines = {policy: (policy, key) for policy in policies}
        if len(policies) == 1 and agents:
            lines = {column.partition("/")[2]: (policies[0], column) for column in sorted(agents)}
        for index, (label, (policy, column)) in enumerate(lines.items()):
            own = [row for row in rows if row["policy"] == policy and column in row]
            steps, values = [row["steps"] / 1e6 for row in own], [row[column] for row in own]
            axes.plot(steps, values, ".-", ms=3, lw=1, color=colour(index), label=literal(label))
        axes.set(xlabel="million agent steps", ylabel=literal(key.replace("_", " ")))
    labelled = max(all_axes, key=lambda axes: len(axes.lines))
    if 1 < len(labelled.lines) <= _MOST_LABELS:
        labelled.legend(frameon=False, fontsize=8)
    return figure


def _fix_margins(figure: Figure, all_axes: Sequence[Any]) -> None:
    """Fitting them to the labels would add most of a second to every run."""
    figure.set_layout_engine("none")
    for axes in all_axes:
        rows, cols, place, _ = axes.get_subplotspec().get_geometry()
        row, col = divmod(place, cols)
        corner = (col + 0.24) / cols, (rows - row - 0.8) / rows
        axes.set_position((*corner, 0.72 / cols, 0.72 / rows))


def heat_map(axes: Any, table: NDArray[Any], names: Sequence[str], font_size: float) -> None:
    """Of a square table, with its figures written in."""
    picture = axes.imshow(table, cmap="cividis")
    for (row, col), value in np.ndenumerate(table):
        ink = "black" if picture.norm(value) > 0.55 else "white"
        axes.text(col, row, f"{value:.3g}", ha="center", va="center", color=ink, fontsize=font_size)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)


def _returns(report: Report) -> Figure:
    figure, (axes,) = panels(1, 5.5)
    players = report.get("players", {})
    names = [f"{a}: {players[a]}" if a in players else a for a in report["agents"]]
    _bars(axes, names, report["unshaped_returns"], report["unshaped_returns_ci"])
    axes.set_xlabel("mean return")
    return figure


def _scenarios(report: Report) -> Figure:
    figure, (axes,) = panels(1, 5.5)
    scores = report["scenarios"].values()
    _bars(axes, report["scenarios"], [s["score"] for s in scores], [s["score_ci"] for s in scores])
    axes.set_xlabel("score (random is 0, the best bot 1)")
    return figure


def _schelling(report: Report) -> Figure:
    figure, (axes,) = panels(1)
    others = range(len(report["cooperate"]))
    for index, (key, who) in enumerate([("cooperate", "cooperator"), ("defect", "defector")]):
        label = literal(f"{key} ({report[who]})")
        axes.plot(others, report[key], "os"[index] + "-", color=colour(index), label=label)
        axes.fill_between(others, *as_bounds(report[f"{key}_ci"]), color=colour(index), alpha=0.2)
    measure = "mean shaped return" if SHAPED_DIAGRAM in report.get("notes", ()) else "mean return"
    axes.set(xlabel="other cooperators", ylabel=measure, xticks=others)
    axes.legend(frameon=False)
    return figure


def _cross_play(report: Report) -> Figure:
    names, table = [literal(name) for name in report["entrants"]], np.array(report["cross_play"])
    figure, (left, *others) = panels(1 + ("elo" in report), 4.4, 2.6 + 0.25 * len(names))
    heat_map(left, table, names, 9)
    left.set(xlabel="opponent", ylabel="mean return of")
    for right in others:
        _bars(right, report["entrants"], report["elo"], report["elo_ci"])
        right.set_xlabel("Elo")
    return figure


def _navigation(first: Report) -> Figure:
    reports = [first, *first.get("compared", ())]
    figure, (left, right) = panels(2)
    failures = [(r, key) for key in ("collision", "stuck") for r in reports]
    values, intervals = ([r[f"{key}_percent{end}"] for r, key in failures] for end in ("", "_ci"))
    _bars(left, [f"{key}: {r['policy']}" for r, key in failures], values, intervals)
    left.set_xlabel("% of cases")
    for index, report in enumerate(reports):
        if times := report["extra_time_percentiles"]:
            right.plot(
                ["50th", "75th", "90th"],
                times,
                "o-",
                color=colour(index),
                label=literal(report["policy"]),
            )
            right.legend(frameon=False)
    right.set(xlabel="percentile", ylabel="extra time to goal (s)", ylim=(0, None))
    return figure


def _bars(axes: Any, names: Any, values: Any, intervals: Any) -> None:
    errors = np.abs(as_bounds(intervals) - values).tolist()  # an array of one bar makes it warn
    axes.barh(range(len(values)), values, xerr=errors, color=colour(0), height=0.6)
    axes.set_yticks(range(len(values)), [literal(name) for name in names])
    axes.invert_yaxis()


def literal(text: str) -> str:
    """Matplotlib reads `$` as mathematics, and hides a label that starts with `_`."""
    return (" " * text.startswith("_") + printable(text)).replace("$", r"\$")


_FIGURES = {
    "schelling": _schelling,
    "competition": _cross_play,
    "cross_play": _cross_play,
    "scenarios": _scenarios,
    "navigation": _navigation,
    "dilemma": _returns,
    "returns": _returns,
}
