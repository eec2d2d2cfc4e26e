"""Cross-play: everyone meets everyone, from both sides."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.measures import Competition
from ..engine.runtime.simulation import UNSHAPED
from ..policies import Bot, Policy
from . import ratings, returns, statistics
from .episodes import Trial
from .statistics import Report

SIDE_OF_BOTS = "Bots hold every seat of one side, so half of each table's games are the bots' own."


def measure(trial: Trial, policies: Sequence[Policy], opponents: Sequence[Policy] | None) -> Report:
    """Even teams form one side, and odd teams the other. More unshaped return wins.

    Tables are indexed [player][opponent], in the order of `entrants`. With no
    opponents named, a lone policy meets every bot but `idle`, unless that would split it.
    """
    on_second = np.array(trial.roster.teams) % 2 == 1
    if not on_second.any():
        return returns.measure(trial, policies, opponents)
    if opponents is None:
        names = dict.fromkeys([*trial.game.bots, "random"])
        can_meet = len(policies) == 1 and (trial.options.num_teams or not policies[0].is_joint)
        opponents = [Bot(name) for name in names if can_meet]
    entrants = [*policies, *(other for other in opponents if other not in policies)]
    count = len(entrants)
    played = [
        trial.split(count**2).play([entrants[j if side else i] for side in on_second])
        for i, j in product(range(count), repeat=2)
    ]

    is_free = np.array([name not in trial.options.bot_names for name in trial.roster.names])
    sides = [~on_second, on_second]
    own_seats = [side & is_free if (side & is_free).any() else side for side in sides]

    def by_side(key: str, seats: Sequence[Any] = own_seats) -> list[NDArray[Any]]:
        """Each side's mean, shaped (episodes, first side's entrant, second side's)."""
        sums = np.stack([totals[key] for totals in played], axis=1)
        return [sums[..., side].mean(axis=2).reshape(-1, count, count) for side in seats]

    def both_ways(as_first: NDArray[Any], as_second: NDArray[Any]) -> Any:
        return (as_first * 1.0 + as_second.swapaxes(1, 2)) / 2

    first, second = by_side(UNSHAPED, sides)
    together = first * (~on_second).sum() + second * on_second.sum()
    outcome = ratings.outcome(first, second)
    report = returns.figures(played[0], trial.game.measures.events)
    report |= trial.cast(policies[:1])
    report |= {"kind": "cross_play", "entrants": [entrant.name for entrant in entrants]}
    report["opponents"] = [opponent.name for opponent in opponents]
    for event in trial.game.measures.events:
        report |= statistics.mean(f"{event}_against", both_ways(*by_side(event)))
    if (runs := len(policies)) > 1:  # it compares training runs, so opponents stay out of it
        among_runs = together[:, :runs, :runs]
        if np.isfinite(correlation(among_runs.mean(axis=0))):
            report |= statistics.of_means("joint_policy_correlation", correlation, among_runs)
    report |= statistics.mean("cross_play", both_ways(*by_side(UNSHAPED)))
    report |= statistics.mean("joint_returns", together)
    if not all((side & is_free).any() for side in sides):
        report["notes"] = [SIDE_OF_BOTS]
    if not isinstance(trial.game.measures, Competition):
        return report
    return report | {
        "kind": "competition",
        **statistics.percent("win_percent", both_ways(outcome == 1, outcome == 0), trials=2),
        **statistics.percent("draw_percent", both_ways(outcome == 0.5, outcome == 0.5), trials=2),
        **statistics.elo("elo", both_ways(outcome, 1 - outcome), games=2),
    }


def correlation(table: NDArray[np.float64]) -> float:
    """The share of the joint return that is lost with a stranger (Lanctot et al. 2017).

    A loss is positive, even among negative returns. Of a return of 0 there is no share but 0.
    """
    is_own = np.eye(len(table), dtype=bool)
    familiar = table[is_own].mean()
    lost = familiar - table[~is_own].mean()
    return float(lost / abs(familiar)) if familiar else np.nan if lost else 0.0
