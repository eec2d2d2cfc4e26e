"""Cross-play: everyone meets everyone, from both sides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.measures import Competition, Measures
from ..engine.runtime.simulation import UNSHAPED
from ..policies import Bot, Policy
from . import ratings, returns, statistics
from .episodes import Totals, Trial
from .statistics import Report

SIDE_OF_BOTS = "Bots hold every seat of one side, so half of each table's games are the bots' own."


def measure(
    trial: Trial,
    policies: Sequence[Policy],
    opponents: Sequence[Policy] | None,
    only_first_row: bool = False,
) -> Report:
    """Even teams form one side, and odd teams the other. More unshaped return wins.

    Tables are indexed [player][opponent], in the order of `entrants`. With no
    opponents named, a lone policy meets every bot but `idle`, unless that would split it.
    With `only_first_row`, only the first entrant's games are played, which give no ratings.
    """
    on_second = _on_second(trial)
    if not on_second.any():
        return returns.measure(trial, policies, opponents)
    if opponents is None:
        names = dict.fromkeys([*trial.game.bots, "random"])
        can_meet = len(policies) == 1 and (trial.options.num_teams or not policies[0].is_joint)
        opponents = [Bot(name) for name in names if can_meet]

    def play(line_ups: Sequence[Sequence[Policy]]) -> list[Totals]:
        return list(map(trial.split(len(line_ups)).play, line_ups))

    is_free = np.array([name not in trial.options.bot_names for name in trial.roster.names])
    seats, cast = Sides(on_second, is_free), trial.cast(policies[:1])
    return tables(play, policies, opponents, seats, cast, trial.game.measures, only_first_row)


class Sides(NamedTuple):
    """By seat: whether it is on the second side, and whether no bot holds it."""

    on_second: NDArray[np.bool_]
    is_free: NDArray[np.bool_]


def tables(
    play: Callable[[Sequence[Sequence[Policy]]], list[Totals]],
    policies: Sequence[Policy],
    opponents: Sequence[Policy],
    seats: Sides,
    cast: Report,
    measures: Measures,
    only_first_row: bool,
) -> Report:
    """`play` gives each line-up's totals. `cast` says who plays when the first meets itself."""
    on_second, is_free = seats
    entrants = [*policies, *(other for other in opponents if other not in policies)]
    count = len(entrants)
    rows = 1 if only_first_row else count
    seatings = [pair for pair in product(range(count), repeat=2) if min(pair) < rows]
    played = play([_line_up(on_second, entrants[i], entrants[j]) for i, j in seatings])

    sides = [~on_second, on_second]
    own_seats = [side & is_free if (side & is_free).any() else side for side in sides]

    def by_side(key: str, seats: Sequence[Any] = own_seats) -> list[NDArray[Any]]:
        """Each side's mean, shaped (episodes, first side's entrant, second side's)."""
        sums = np.zeros((len(played[0][key]), count, count, len(on_second)))
        for (i, j), totals in zip(seatings, played, strict=True):
            sums[:, i, j] = totals[key]
        return [sums[..., side].mean(axis=3) for side in seats]

    def both_ways(as_first: NDArray[Any], as_second: NDArray[Any]) -> Any:
        return (as_first * 1.0 + as_second.swapaxes(1, 2))[:, :rows] / 2

    first, second = by_side(UNSHAPED, sides)
    together = first * (~on_second).sum() + second * on_second.sum()
    outcome = ratings.outcome(first, second)
    report = returns.figures(played[0], measures.events) | cast
    report |= {"kind": "cross_play", "entrants": [entrant.name for entrant in entrants]}
    report["opponents"] = [opponent.name for opponent in opponents]
    for event in measures.events:
        report |= statistics.mean(f"{event}_against", both_ways(*by_side(event)))
    if (
        runs := min(len(policies), rows)
    ) > 1:  # it compares training runs, so opponents stay out of it
        among_runs = together[:, :runs, :runs]
        if np.isfinite(correlation(among_runs.mean(axis=0))):
            report |= statistics.of_means("joint_policy_correlation", correlation, among_runs)
    as_first, as_second = by_side(UNSHAPED)
    report |= statistics.mean("cross_play", both_ways(as_first, as_second))
    report |= statistics.mean("returns_as_first", as_first[:, :rows])
    report |= statistics.mean("returns_as_second", as_second.swapaxes(1, 2)[:, :rows])
    report |= statistics.mean("joint_returns", together[:, :rows])
    if not all((side & is_free).any() for side in sides):
        report["notes"] = [SIDE_OF_BOTS]
    if not isinstance(measures, Competition):
        return report
    report |= {
        "kind": "competition",
        **statistics.percent("win_percent", both_ways(outcome == 1, outcome == 0), trials=2),
        **statistics.percent("draw_percent", both_ways(outcome == 0.5, outcome == 0.5), trials=2),
    }
    if only_first_row:
        return report
    return report | statistics.elo("elo", both_ways(outcome, 1 - outcome), games=2)


def returns_of_sides(trial: Trial, first: Policy, second: Policy) -> tuple[float, float, float]:
    """In one seating: the mean return of an agent on each side, and that of all together."""
    on_second = _on_second(trial)
    totals = trial.play(_line_up(on_second, first, second), only_returns=True)
    earned = totals[UNSHAPED].mean(axis=0)
    return float(earned[~on_second].mean()), float(earned[on_second].mean()), float(earned.sum())


def _on_second(trial: Trial) -> NDArray[np.bool_]:
    return np.asarray(np.array(trial.roster.teams) % 2 == 1)


def _line_up(on_second: NDArray[np.bool_], first: Policy, second: Policy) -> list[Policy]:
    return [second if side else first for side in on_second]


def correlation(table: NDArray[np.float64]) -> float:
    """The share of the joint return that is lost with a stranger (Lanctot et al. 2017).

    A loss is positive, even among negative returns. Of a return of 0 there is no share but 0.
    """
    is_own = np.eye(len(table), dtype=bool)
    familiar = table[is_own].mean()
    lost = familiar - table[~is_own].mean()
    return float(lost / abs(familiar)) if familiar else np.nan if lost else 0.0
