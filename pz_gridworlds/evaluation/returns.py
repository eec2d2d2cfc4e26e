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
    totals = trial.play_in_turn([*policies, *(opponents or ())])
    return {"kind": "returns"} | figures(totals, trial.game.measures.events)


def figures(totals: Totals, events: Sequence[str]) -> Report:
    """Each seat's return, and each event's sum over an episode for the mean agent."""
    report = statistics.mean("returns", totals["return"])
    for name in events:
        report |= statistics.mean(name, totals[name].mean(axis=1))
    return report
