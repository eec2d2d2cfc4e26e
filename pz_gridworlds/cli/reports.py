"""A report of `evaluate` as the one table that answers its question."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..evaluation.navigation import PERCENTILES
from ..evaluation.returns import is_shaped
from ..evaluation.statistics import Report
from ..foundation.serialise import brief_text, from_plain
from .terminal import number

_SAID_ELSEWHERE = ("seed", "episodes", "calls", "invalid_replies", "invalid_percent")
_MEETINGS = {
    "cross_play": "own return",
    "joint_returns": "joint return, when seated first",
    "win_percent": "% won",
}
_SEATINGS = ("returns_as_first", "returns_as_second")
_INTERVALS = "In brackets are 95% intervals. --json gives all figures."


def table_of(report: Report, policies: int) -> tuple[list[str], list[list[str]], list[str]]:
    """Its header, its rows, and remarks to go beneath. The first entrants are the `policies`."""
    if len(report.get("entrants", ())) > 1:
        return _meetings(report, policies)
    reports = [report, *report.get("compared", ())]
    columns = [dict(_figures(each)) for each in reports]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    return ["measure", *(each["policy"] for each in reports)], rows, [_INTERVALS]


def options_line(options: dict[str, Any]) -> str:
    """`options` are a report's."""
    listed = ", ".join(f"{k}={brief_text(value)}" for k, value in from_plain(options).items())
    return f"Options: {listed}." if listed else "Options: the game's defaults."


def remarks_on_text_players(report: Report) -> Iterator[str]:
    """Their calls, and what bots score in their place."""
    for each in report.get("text_players", [report] if "calls" in report else []):
        who = f" of {each['policy']}" if each is not report else ""
        yield f"Replies{who}: {_replies(each)}."
    for name, figures in report.get("baselines", {}).items():
        if "cross_play" in figures and len(report["entrants"]) > 1:
            met = zip(["itself", *report["entrants"][1:]], figures["cross_play"], strict=True)
            scores = "own return " + ", ".join(f"{number(x)} with {other}" for other, x in met)
        else:
            scores = ", ".join(
                f"{key.replace('_', ' ')} {number(figures[key])}"
                for key in ("score", "own_return")
                if key in figures
            )
        yield f"In the text player's seats, {name} gets: {scores}."


def _replies(report: Report) -> str:
    return f"{report['calls']:,} calls, {number(report['invalid_percent'])}% invalid"


def _meetings(report: Report, policies: int) -> tuple[list[str], list[list[str]], list[str]]:
    """A row for each entrant that a policy has met, itself included."""
    entrants, is_contest = report["entrants"], "elo" in report
    keys = ["cross_play", "win_percent" if is_contest else "joint_returns"]
    header = ["policy"] * (policies > 1) + ["against" if is_contest else "with"]
    header += [_MEETINGS[key] for key in keys]
    header += ["% drawn", "their elo"] if is_contest else ["own return, seated first / second"]
    rows = []
    for own, name in enumerate(entrants[:policies]):
        for other, rival in enumerate(entrants):
            cells = [_estimate(report[k][own][other], report[f"{k}_ci"][own][other]) for k in keys]
            if is_contest:
                cells += [number(report["draw_percent"][own][other]), number(report["elo"][other])]
            else:
                cells.append(" / ".join(number(report[key][own][other]) for key in _SEATINGS))
            rows.append([name] * (policies > 1) + [rival, *cells])
    figures = dict(_figures(report))
    shown = [name for name in figures if name.startswith(("joint policy", "shaped"))]
    if len(set(report["players"].values())) > 1:
        shown.append("own return")
        figures["own return"] = f"{figures.get('own return')}, beside the bots that are seated"
    return header, rows, [*(f"{name}: {figures[name]}" for name in shown), _INTERVALS]


def _figures(report: Report) -> Iterator[tuple[str, str]]:
    others = [f"among {count} other cooperators" for count in range(len(report.get("defect", ())))]
    seats = list(report.get("players", ()))
    if len(set(report.get("players", {}).values())) > 1:
        seats = [f"{agent} ({name})" for agent, name in report["players"].items()]
    names = {"returns": "shaped returns"} if is_shaped(report) else {}
    labels: dict[str, Any] = {
        "returns": seats,
        "unshaped_returns": seats if names else None,
        "cooperate": others,
        "defect": others,
        "extra_time_percentiles": PERCENTILES,
    }
    for key, value in report.items():
        name, interval = names.get(key, key.replace("_", " ")), report.get(f"{key}_ci")
        if labels.get(key) and value:
            for label, each, bounds in zip(labels[key], value, interval or (), strict=True):
                yield f"{name}: {label}", _estimate(each, bounds)
        elif isinstance(value, int | float) and key not in _SAID_ELSEWHERE:
            yield name, str(value) if isinstance(value, bool) else _estimate(value, interval)
    for name, scores in report.get("scenarios", {}).items():
        players = ", ".join(scores["players"].values())
        replies = f", {_replies(scores)}" if "calls" in scores else ""
        yield f"{name} ({players})", _estimate(scores["score"], scores["score_ci"]) + replies


def _estimate(value: float, bounds: list[float] | None) -> str:
    return number(value) + (f" ({' to '.join(map(number, bounds))})" if bounds else "")
