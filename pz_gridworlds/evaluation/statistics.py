"""Estimates with their 95% confidence intervals, and Elo ratings."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Report = dict[str, Any]

AVERAGE_RATING = 1000.0
_Z = 1.959964
_RESAMPLES = 500


def mean(key: str, samples: ArrayLike) -> Report:
    """The mean over the first axis, which counts episodes; under `key_ci`, its interval."""
    values = np.asarray(samples, float)
    centre = values.mean(axis=0)
    reach = _Z * values.std(axis=0, ddof=len(values) > 1) / np.sqrt(len(values))
    return estimate(key, centre, centre - reach, centre + reach)


def percent(key: str, happened: Any) -> Report:
    """With Wilson's interval, which stays honest near 0 and 100."""
    count, share = len(happened), happened.mean()
    centre = (count * share + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * np.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    bounds = np.clip([centre - reach, centre + reach], 0, 1)
    return estimate(key, 100 * happened.sum() / count, *100 * bounds)


def bootstrap(key: str, statistic: Any, samples: NDArray[Any]) -> Report:
    """Any statistic of the episodes, with the middle 95% of it over resampled ones."""
    draws = np.random.default_rng(0).integers(len(samples), size=(_RESAMPLES, len(samples)))
    spread = [statistic(samples[draw]) for draw in draws]
    return estimate(key, statistic(samples), *np.percentile(spread, [2.5, 97.5], axis=0))


def estimate(key: str, value: Any, low: Any, high: Any) -> Report:
    return {key: np.asarray(value).tolist(), f"{key}_ci": np.stack([low, high], axis=-1).tolist()}


def outcome(own: ArrayLike, other: ArrayLike) -> NDArray[np.float64]:
    """1 for a win, a half for a draw, 0 for a loss."""
    return np.where(np.isclose(own, other), 0.5, np.greater(own, other))


def expected_outcome(rating: Any, other: Any) -> Any:
    return 1 / (1 + 10 ** ((other - rating) / 400))


def elo(points: NDArray[np.float64], games: int) -> NDArray[np.float64]:
    """The ratings that best explain `points[i, j]`, won by `i` in `games` against `j`.

    Unlike a running update, the fit does not depend on the order of the games. Each
    pair is given one more draw, so that an unbeaten player's rating is finite.
    """
    count = len(points)
    others = 1 - np.eye(count)
    won = ((points + 0.5) * others).sum(axis=1)
    ratings = np.zeros(count)
    for _ in range(100):  # Newton's method, in steps short enough never to overshoot far
        expected = expected_outcome(ratings[:, None], ratings) * others
        slopes = (games + 1) * expected * expected.T * np.log(10) / 400
        curvature = np.diag(slopes.sum(axis=1)) - slopes
        change = np.linalg.lstsq(curvature, won - (games + 1) * expected.sum(axis=1), 1e-12)[0]
        ratings += change * 200 / max(np.abs(change).max(), 200)
        if np.abs(change).max() < 1e-3:
            break
    return np.asarray(ratings - ratings.mean() + AVERAGE_RATING)
