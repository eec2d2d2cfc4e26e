"""Scores over several tasks and seeds, summed up as Agarwal et al. (2021) advise.

`scores` has a list for each task, with a number for each seed. Each function gives an estimate and
its 95% interval, by the percentiles of a bootstrap that draws seeds within each task.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from .statistics import Floats

Scores = Sequence[Sequence[float]]
FEWEST_SEEDS = 3  # for any interval
_RESAMPLES, _AT_ONCE = 10_000, 500


class Estimate(NamedTuple):
    """A `value`, and the `low` and `high` ends of its interval, or NaN with too few seeds."""

    value: Any
    low: Any
    high: Any


def interquartile_mean(scores: Scores) -> Estimate:
    """Returns the mean of all `scores` without their lowest and their highest quarter."""

    def statistic(*tasks: Floats, axis: int) -> Any:
        return scipy.stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    return _bootstrapped(statistic, scores)


def performance_profile(scores: Scores, thresholds: ArrayLike) -> Estimate:
    """Returns, for each of the `thresholds`, the share of a task's `scores` that lie above it."""

    def statistic(*tasks: Floats, axis: int) -> Any:
        shares = [np.less.outer(thresholds, task).mean(axis) for task in tasks]
        return np.mean(shares, axis=0)

    return _bootstrapped(statistic, scores)


def probability_of_improvement(scores: Scores, others: Scores) -> Estimate:
    """Returns the chance that one of `scores` beats one of `others` on a task. A tie is a half."""

    def statistic(*both: Floats, axis: int) -> Any:
        pairs = zip(both[: len(scores)], both[len(scores) :], strict=True)
        signs = [np.sign(x[..., None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
        return (np.mean(signs, axis=0) + 1) / 2

    return _bootstrapped(statistic, [*scores, *others])


def _bootstrapped(statistic: Callable[..., Any], scores: Scores) -> Estimate:
    """SciPy resamples each of its samples apart, which is to stratify by task."""
    tasks = [np.asarray(task, float) for task in scores]
    value = statistic(*tasks, axis=-1)
    if min(map(len, tasks)) < FEWEST_SEEDS:
        return Estimate(value, value * np.nan, value * np.nan)
    settings = {"n_resamples": _RESAMPLES, "batch": _AT_ONCE, "method": "percentile", "rng": 0}
    return Estimate(value, *scipy.stats.bootstrap(tasks, statistic, **settings).confidence_interval)
