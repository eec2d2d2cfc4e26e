"""The plainest measure: what each seat earns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..engine.runtime.simulation import UNSHAPED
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
    """Each seat's return, their unshaped total, and each event's sum for the mean agent.

    Those that start with `own_` are means over the first policy's seats alone.
    """
    earned, own, cases = totals[UNSHAPED], totals["own"], totals["case"]
    report = statistics.mean("returns", totals["return"], cases)
    report |= statistics.mean("unshaped_returns", earned, cases)
    report |= statistics.mean("total_return", earned.sum(axis=1), cases)
    for name in events:
        report |= statistics.mean(name, totals[name].mean(axis=1), cases)
    if (has_seats := own.any(axis=1)).any():
        sums = {"return": earned} | {name: totals[name] for name in events if not own.all()}
        for name, values in sums.items():
            means = (values * own).sum(axis=1)[has_seats] / own.sum(axis=1)[has_seats]
            report |= statistics.mean(f"own_{name}", means, cases[has_seats])
    return report


def is_shaped(report: Report) -> bool:
    """Whether its `returns` differ from the game's own."""
    return "returns" in report and not np.allclose(report["returns"], report["unshaped_returns"])
