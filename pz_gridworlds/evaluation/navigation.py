"""Collision avoidance: how often a case fails, and how long the detours take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..policies import Policy
from . import statistics
from .episodes import Trial
from .statistics import Report

PERCENTILES = (50, 75, 90)


def measure(trial: Trial, policies: Sequence[Policy], opponents: Sequence[Policy] = ()) -> Report:
    """Each policy takes every seat of the same cases. The first one's figures lead.

    Extra times count only the cases that all of them solved.
    """
    options = trial.options
    entrants = [*policies, *opponents]
    scenes = [{"case": case} for case in range(len(options.cases))] if options.cases else None
    played = [trial.split(len(entrants)).play([p] * options.num_agents, scenes) for p in entrants]

    start = played[0]["first"]
    present = start["on_board"]
    way = np.hypot(start["gx"] - start["px"], start["gy"] - start["py"]) - options.goal_radius
    straight_time = way / np.where(present, start["pref_speed"], 1)
    solved = [((totals["at_goal"] > 0) == present).all(axis=1) for totals in played]
    solved_by_all = np.logical_and.reduce(solved)

    reports = []
    for entrant, totals, success in zip(entrants, played, solved, strict=True):
        collision = totals["collided"].any(axis=1)
        late = (totals["steps"] * options.dt - straight_time) * present
        extra = (late.sum(axis=1) / present.sum(axis=1))[solved_by_all]
        report = {
            "policy": entrant.name,
            **statistics.percent("success_percent", success),
            **statistics.percent("collision_percent", collision),
            **statistics.percent("stuck_percent", ~success & ~collision),
            **statistics.mean("returns", totals["return"]),
            "extra_time_cases": len(extra),
            "extra_time_percentiles": [],
        }
        if len(extra):
            report |= statistics.mean("extra_time_mean", extra)
            report |= statistics.bootstrap(
                "extra_time_percentiles", lambda times: np.percentile(times, PERCENTILES), extra
            )
        reports.append(report)
    return reports[0] | ({"compared": reports[1:]} if reports[1:] else {})
