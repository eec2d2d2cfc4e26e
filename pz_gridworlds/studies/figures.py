"""A study's figures, as wide as a paper's column. Colours and dashes both tell methods apart."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..evaluation import aggregates
from ..evaluation.plots import colour, heat_map, literal
from .comparison import Comparison
from .curves import Panel

COLUMN_INCHES = 3.3
_STYLE = {
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,  # publishers refuse type 3
}
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (2, 1)))
_MOST_PANELS, _MOST_LABELS = 24, 32
_LINE_INCHES, _LINE_LETTERS = 0.125, 56
_NO_EPISODE = "No curve: training ended before a whole episode did. Train for more steps."


def files_of(name: str, draw: Callable[[], Figure]) -> dict[str, bytes]:
    """As PNG and PDF."""
    files = {}
    with style.context(["default", _STYLE]):
        figure = draw()
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            figure.savefig(file := io.BytesIO(), format=kind, dpi=300, metadata=metadata)
            files[f"{name}.{kind}"] = file.getvalue()
    return files


def learning_curves(panels: Mapping[str, Panel], shares_scale: bool) -> Figure:
    """A panel for each task."""
    shown = list(panels.items())[:_MOST_PANELS]
    looks = _looks(method for _, panel in shown for method in panel.curves)
    figure, all_axes = _grid(len(shown), looks)
    is_alike = shares_scale and len({panel.measure for _, panel in shown}) == 1
    for place, (axes, (task, panel)) in enumerate(zip(all_axes, shown, strict=True)):
        for method, curve in panel.curves.items():
            if curve:
                _line_with_band(axes, curve.steps / 1e6, *curve[1:], looks[method])
        missing = [method for method, curve in panel.curves.items() if not curve]
        letters, place_of = _LINE_LETTERS // min(len(shown), 2) - 8, axes.transAxes
        if len(missing) == len(panel.curves):
            text = _wrapped(_NO_EPISODE, letters)
            axes.text(0.5, 0.5, text, ha="center", va="center", transform=place_of)
        elif missing:
            text = _wrapped(f"No episode: {', '.join(missing)}", letters)
            axes.text(0.98, 0.02, text, ha="right", va="bottom", size=5, transform=place_of)
        axes.set(title=_wrapped(task, 26), xlabel="million agent steps", xlim=(0, None))
        axes.set_ylabel(panel.measure * (place % 2 == 0 or not is_alike))
    if is_alike:
        limits = [limit for axes in all_axes if axes.lines for limit in axes.get_ylim()] or [0, 1]
        for axes in all_axes:
            axes.set_ylim(min(limits), max(limits))
    if len(shown) < len(panels):
        figure.suptitle(f"The first {len(shown)} of {len(panels)} tasks")
    return figure


def interquartile_means(comparison: Comparison) -> Figure:
    looks = _looks(comparison.means)
    labels = [_wrapped(method, 26) for method in looks]
    lines = max(label.count("\n") + 1 for label in labels) * len(labels)
    figure = Figure((COLUMN_INCHES, min(0.5 + 0.2 * lines, 40)), layout="constrained")
    axes = figure.add_subplot()
    for place, (method, (value, low, high)) in enumerate(comparison.means.items()):
        axes.plot(
            [low, high],
            [place, place],
            lw=6,
            alpha=0.4,
            solid_capstyle="butt",
            color=looks[method]["color"],
        )
        axes.plot(value, place, "|", ms=9, mew=1.5, color=looks[method]["color"])
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=f"IQM of {_score_name(comparison)}", ylim=(len(labels) - 0.5, -0.5))
    return figure


def performance_profiles(comparison: Comparison) -> Figure:
    looks = _looks(comparison.scores)
    figure, (axes,) = _grid(1, looks)
    every = np.concatenate([task for tasks in comparison.scores.values() for task in tasks])
    margin = 0.03 * (np.ptp(every) or 1)
    thresholds = np.linspace(every.min() - margin, every.max() + margin, 200)
    sign, side = (-1, "below") if comparison.lower_is_better else (1, "above")
    for method, scores in comparison.scores.items():
        merits = [np.multiply(sign, task).tolist() for task in scores]
        profile = aggregates.performance_profile(merits, sign * thresholds)
        _line_with_band(axes, thresholds, *profile, looks[method])
    axes.set(xlabel=_score_name(comparison), ylabel=f"share of runs {side} it", ylim=(-0.02, 1.02))
    return figure


def cross_play_matrices(tasks: Mapping[str, Mapping[tuple[str, str], Sequence[float]]]) -> Figure:
    shown = list(tasks.items())[:_MOST_PANELS]
    figure = Figure((COLUMN_INCHES, 2.6 * len(shown)), layout="constrained")
    for place, (task, cells) in enumerate(shown, 1):
        methods = list(dict.fromkeys(method for method, _ in cells))
        table = np.array([[np.mean(cells.get((a, b), np.nan)) for b in methods] for a in methods])
        axes = figure.add_subplot(len(shown), 1, place)
        heat_map(axes, table, [_wrapped(method, 16) for method in methods], 6)
        axes.set(title=_wrapped(task, 40), xlabel="partner", ylabel="an agent's return")
    return figure


def _looks(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {
        method: {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}
        for index, method in enumerate(dict.fromkeys(methods))
    }


def _grid(count: int, looks: Mapping[str, Mapping[str, Any]]) -> tuple[Figure, list[Any]]:
    """Panels, two across, over a legend."""
    labels = [_wrapped(method, _LINE_LETTERS) for method in looks]
    labels *= 1 < len(labels) <= _MOST_LABELS
    across = max(_LINE_LETTERS // (max(map(len, labels), default=0) + 7), 1)
    legend_lines = -(-sum(label.count("\n") + 1 for label in labels) // across)
    rows = -(-count // 2)
    height = (2.1 if count == 1 else 1.6 * rows) + _LINE_INCHES * legend_lines
    figure = Figure((COLUMN_INCHES, height), layout="constrained")
    if labels:
        handles = [Line2D([], [], **look) for look in looks.values()]
        figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=across,
            frameon=False,
            columnspacing=1,
        )
    return figure, [figure.add_subplot(rows, min(count, 2), k + 1) for k in range(count)]


def _line_with_band(axes: Any, x: Any, y: Any, low: Any, high: Any, look: dict[str, Any]) -> None:
    axes.plot(x, y, marker="o" if x[0] == x[-1] else "", ms=3, **look)
    axes.fill_between(x, low, high, color=look["color"], alpha=0.15, lw=0)


def _score_name(comparison: Comparison) -> str:
    name = comparison.measure if comparison.scale == "none" else f"normalised {comparison.measure}"
    return _wrapped(f"{name} (lower is better)" if comparison.lower_is_better else name, 40)


def _wrapped(text: str, letters: int) -> str:
    lines = textwrap.wrap(text, letters, max_lines=5, placeholder="…", break_on_hyphens=False)
    return "\n".join(map(literal, lines))
