"""Navigation: how often a case fails, and how long the detours take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ..engine.definition.measures import Navigation
from ..policies import Policy
from . import statistics
from .episodes import Trial
from .returns import figures
from .statistics import Report

PERCENTILES = (50, 75, 90)


def measure(trial: Trial, policies: Sequence[Policy], opponents: Sequence[Policy] | None) -> Report:
    """Each policy takes every seat of the same cases. The first one's figures lead.

    Extra times count only the cases that all of them solved.
    """
    options, measures = trial.options, cast(Navigation, trial.game.measures)
    entrants = [*policies, *(opponents or ())]
    played = [trial.split(len(entrants)).play_in_turn([entrant]) for entrant in entrants]

    start = played[0]["first"]
    present, straight_time = start["on_board"], measures.shortest_time(start, options)
    solved = [((totals[measures.arrived] > 0) == present).all(axis=1) for totals in played]
    solved_by_all = np.logical_and.reduce(solved)

    reports = []
    for entrant, totals, success in zip(entrants, played, solved, strict=True):
        collided, cases = totals[measures.collided] > 0, totals["case"]
        own = totals["own"] & totals["first"]["on_board"]
        late = (totals["steps"] * getattr(options, "dt", 1) - straight_time) * present
        extra = (late.sum(axis=1) / present.sum(axis=1))[solved_by_all]
        report = {
            **trial.cast([entrant]),
            **_outcomes("", success, collided.any(axis=1), cases),
            **figures(totals, measures.events),
            "extra_time_cases": len(extra),
            "extra_time_percentiles": [],
        }
        if (own != totals["first"]["on_board"]).any():
            arrived = ((totals[measures.arrived] > 0) | ~own).all(axis=1)
            report |= _outcomes("own_", arrived, (collided & own).any(axis=1), cases)
        if len(extra):
            report |= statistics.mean("extra_time_mean", extra, cases[solved_by_all])
            report |= statistics.percentiles(
                "extra_time_percentiles", extra, PERCENTILES, cases[solved_by_all]
            )
        reports.append(report)
    return {"kind": "navigation"} | reports[0] | ({"compared": reports[1:]} if reports[1:] else {})


def _outcomes(prefix: str, success: Any, collision: Any, cases: Any) -> Report:
    return {
        **statistics.percent(f"{prefix}success_percent", success, cases),
        **statistics.percent(f"{prefix}collision_percent", collision, cases),
        **statistics.percent(f"{prefix}stuck_percent", ~success & ~collision, cases),
    }
