"""Scores over several tasks and seeds, summed up as Agarwal et al. (2021) advise.

`scores` has a list for each task, with a number for each seed. Every task counts alike, however
many seeds it has. Each function gives an estimate and its 95% interval. The intervals are not that
paper's bootstrap, which is too narrow with the few seeds that studies have.
"""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .statistics import TAIL, Floats, Z, student

Scores = Sequence[Sequence[float]]
FEWEST_SEEDS = 3  # for any interval
_BELL = np.array([NormalDist().inv_cdf((k + 0.5) / 100) for k in range(100)])


class Estimate(NamedTuple):
    """A `value`, and the `low` and `high` ends of its interval, or NaN with too few seeds."""

    value: Any
    low: Any
    high: Any


def interquartile_mean(scores: Scores) -> Estimate:
    """Returns the mean of all `scores` without their lowest and their highest quarter.

    The interval is Student's, from each task's winsorised variance (Yuen 1974). That of a few seeds
    is often far too small, so it is at least that of the normal distribution that fits them.
    """
    tasks = _arrays(scores)
    runs = len(tasks) * max(map(len, tasks))
    cut = (runs // 4) / runs  # whole runs, as `rliable` cuts
    value = _trimmed(tasks, cut)[0]
    if _has_too_few(tasks):
        return _alone(value)
    sizes = np.array([len(task) for task in tasks])
    bells = [task.mean() + task.std(ddof=1) * _BELL for task in tasks]
    spreads = np.maximum(_winsorised_variances(tasks, cut), _winsorised_variances(bells, cut))
    variances = spreads / sizes / (len(tasks) * (1 - 2 * cut)) ** 2
    reach = 0.0
    if total := variances.sum():
        reach = student(total**2 / (variances**2 / (sizes - 1)).sum()) * np.sqrt(total)
    # With more runs, exactly a quarter would be cut. Among unlike tasks, that moves the mean.
    centres = value, _trimmed(tasks, 0.25)[0]
    return Estimate(value, min(centres) - reach, max(centres) + reach)


def performance_profile(scores: Scores, thresholds: ArrayLike) -> Estimate:
    """Returns, for each of the `thresholds`, the share of a task's `scores` that lie above it.

    The interval is Clopper and Pearson's, for as many runs as these are worth.
    """
    tasks = _arrays(scores)
    value = np.mean([np.less.outer(thresholds, task).mean(-1) for task in tasks], axis=0)
    if _has_too_few(tasks):
        return _alone(value)
    runs = len(tasks) ** 2 / sum(1 / len(task) for task in tasks)

    def lowest(share: Floats) -> Any:
        return np.nan_to_num(scipy.special.betaincinv(runs * share, runs * (1 - share) + 1, TAIL))

    return Estimate(value, lowest(value), 1 - lowest(1 - value))


def probability_of_improvement(scores: Scores, others: Scores) -> Estimate:
    """Returns the chance that one of `scores` beats one of `others` on a task. A tie is a half.

    The interval has the chances that a score test would not reject (Newcombe 2006).
    """
    pairs = list(zip(_arrays(scores), _arrays(others), strict=True))
    value = (np.mean([np.sign(np.subtract.outer(x, y)).mean() for x, y in pairs]) + 1) / 2
    if _has_too_few([task for pair in pairs for task in pair]):
        return _alone(value)
    m, n = np.array([(len(x), len(y)) for x, y in pairs]).T
    half_step = 1 / (2 * len(pairs) * (m * n).min())  # the correction for continuity

    def lowest(estimate: float) -> float:
        def excess(p: float) -> Any:
            ties = ((m + n) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))
            error = np.sqrt((p * (1 - p) * (1 + ties) / (m * n)).sum()) / len(pairs)
            return estimate - half_step - p - Z * error

        return float(scipy.optimize.brentq(excess, 0, estimate)) if excess(0) > 0 else 0.0

    return Estimate(value, lowest(value), 1 - lowest(1 - value))


def _trimmed(tasks: Sequence[Floats], cut: float) -> tuple[float, Floats]:
    """The mean without this share at either end, and the least and the greatest that it counts."""
    values = np.concatenate(tasks)
    weights = np.concatenate([np.full(len(task), 1 / len(task) / len(tasks)) for task in tasks])
    order = np.argsort(values)
    kept = np.diff(weights[order].cumsum().clip(cut, 1 - cut), prepend=cut).round(12)
    return float(np.average(values[order], weights=kept)), values[order][kept > 0][[0, -1]]


def _winsorised_variances(tasks: Sequence[Floats], cut: float) -> Floats:
    edges = _trimmed(tasks, cut)[1]
    return np.array([task.clip(*edges).var(ddof=1) for task in tasks])


def _arrays(scores: Scores) -> list[Floats]:
    return [np.asarray(task, float) for task in scores]


def _has_too_few(tasks: Sequence[Floats]) -> bool:
    return min(map(len, tasks)) < FEWEST_SEEDS


def _alone(value: Any) -> Estimate:
    return Estimate(value, value * np.nan, value * np.nan)
