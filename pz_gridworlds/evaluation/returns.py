"""The plainest measure: what each seat earns."""

from __future__ import annotations

from collections.abc import Sequence

from ..policies import Policy
from . import statistics
from .episodes import Totals, Trial
from .statistics import Report


def measure(
    trial: Trial, policies: Sequence[Policy], opponents: Sequence[Policy] | None = None
) -> Report:
    line_up = [*policies, *(opponents or ())]
    totals = trial.play_in_turn(line_up)
    return {"kind": "returns"} | trial.cast(line_up) | figures(totals, trial.game.measures.events)


def figures(totals: Totals, events: Sequence[str]) -> Report:
    """Each seat's return, their unshaped total, and each event's sum for the mean agent."""
    report = statistics.mean("returns", totals["return"], totals["case"])
    earned = totals["unshaped_reward"].sum(axis=1)
    report |= statistics.mean("total_return", earned, totals["case"])
    for name in events:
        report |= statistics.mean(name, totals[name].mean(axis=1), totals["case"])
    return report
