"""Estimates with their 95% confidence intervals.

The first axis of all samples counts episodes. Episodes with the same number in `cases` began
alike, and together count as one piece of evidence. An interval that cannot be had is None.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy  # it loads each part when that is first used
from numpy.typing import ArrayLike, NDArray

from . import ratings

Report = dict[str, Any]
Floats = NDArray[np.float64]
Cases = ArrayLike | None

FEW = 10  # below this, episodes that all agree prove nothing
TAIL = 0.025
Z = 1.959964
_MOST_BLOCKS = 100  # of a jackknife
_RARE = 3  # Wilson's interval is too short on the side of so few events


def mean(key: str, samples: ArrayLike, cases: Cases = None) -> Report:
    """With Student's interval, under `key_ci`."""
    centre, error, count = _mean_and_error(np.asarray(samples, float), cases)
    return _symmetric(key, centre, error, count)


def percent(key: str, shares: ArrayLike, cases: Cases = None, trials: int = 1) -> Report:
    """Each share is of so many `trials`. With Wilson's interval, which holds near 0 and 100.

    Trials that are alike are worth fewer independent ones (Korn and Graubard 1998).
    """
    values = np.asarray(shares, float)
    share, error, count = _mean_and_error(values, cases)
    with np.errstate(divide="ignore", invalid="ignore"):
        worth = share * (1 - share) * (Z / (student(count - 1) * error)) ** 2
    worth = np.where(error > 1e-9, worth, count).clip(count, len(values) * trials)

    def lowest(share: Floats) -> Floats:
        events = worth * share
        reach = Z * np.sqrt(events * (1 - share) + Z**2 / 4)
        wilson = (events + Z**2 / 2 - reach) / (worth + Z**2)
        exact = np.nan_to_num(scipy.special.betaincinv(events, worth - events + 1, TAIL))
        return np.where(events <= _RARE + 1e-9, exact, wilson) * (1 if count > 1 else np.nan)

    value = 100 * values.sum(axis=0) / len(values)
    return estimate(key, value, 100 * lowest(share), 100 - 100 * lowest(1 - share))


def of_means(
    key: str, statistic: Callable[[Floats], Any], samples: Floats, least_error: Any = 0.0
) -> Report:
    """A smooth function of the samples' mean, with the jackknife's interval."""
    blocks = np.array_split(samples, min(len(samples), _MOST_BLOCKS))
    total, count = samples.sum(axis=0), len(blocks)
    others = [(total - block.sum(axis=0)) / max(len(samples) - len(block), 1) for block in blocks]
    error = np.std([statistic(each) for each in others], axis=0) * np.sqrt(count - 1)
    error = np.maximum(error, least_error * Z / student(count - 1))
    return _symmetric(key, statistic(samples.mean(axis=0)), error, count)


def elo(key: str, points: Floats, games: int) -> Report:
    """`points[episode, i, j]` is the share that `i` won of so many games against `j`."""
    played = games * len(points)

    def fit(shares: Floats) -> Floats:
        return ratings.elo(played * shares, played)

    return of_means(key, fit, points, ratings.standard_errors(fit(points.mean(axis=0)), played))


def percentiles(key: str, samples: Floats, ranks: Sequence[float], cases: Cases = None) -> Report:
    """With intervals from fractional order statistics (Hutson 1999).

    A bound that lies beyond all the samples assumes an exponential tail.
    """
    count = len(samples if cases is None else np.unique(cases))
    scale = samples.std() * student(count - 1) / Z

    def bound(rank: float, chance: float) -> float:
        def excess(place: float) -> Any:
            return scipy.special.betaincc(place, count + 1 - place, rank / 100) - chance

        place = scipy.optimize.brentq(excess, 1e-9, count + 1 - 1e-9)
        beyond = np.log(min(place, 1) / min(count + 1 - place, 1))
        if beyond and count < FEW:
            return np.nan
        return float(np.quantile(samples, place / (count + 1), method="weibull") + scale * beyond)

    low, high = ([bound(rank, chance) for rank in ranks] for chance in (TAIL, 1 - TAIL))
    return estimate(key, np.percentile(samples, ranks), low, high)


def estimate(key: str, value: Any, low: Any, high: Any) -> Report:
    def plain(bounds: Floats) -> Any:
        if bounds.ndim > 1:
            return [plain(each) for each in bounds]
        return bounds.tolist() if np.isfinite(bounds).all() else None

    return {key: np.asarray(value).tolist(), f"{key}_ci": plain(np.stack([low, high], axis=-1))}


def as_bounds(intervals: Sequence[Sequence[float] | None]) -> Floats:
    """The lows and the highs, with NaN where there is no interval."""
    return np.transpose([each or (np.nan, np.nan) for each in intervals])


def lacks_an_interval(data: Any, is_interval: bool = False) -> bool:
    if isinstance(data, dict):
        return any(lacks_an_interval(item, key.endswith("_ci")) for key, item in data.items())
    if isinstance(data, list):
        return any(lacks_an_interval(item, is_interval) for item in data)
    return is_interval and data is None


def _mean_and_error(values: Floats, cases: Cases) -> tuple[Floats, Floats, int]:
    """Also gives the number of independent pieces."""
    centre = values.mean(axis=0)
    kinds, which = np.unique(range(len(values)) if cases is None else cases, return_inverse=True)
    residuals, count = np.zeros((len(kinds), *centre.shape)), len(kinds)
    np.add.at(residuals, which, values - centre)
    variance = np.square(residuals).sum(axis=0) * count / max(count - 1, 1)
    return centre, np.sqrt(variance) / len(values), count


def _symmetric(key: str, centre: Any, error: Any, count: int) -> Report:
    all_agree = error <= 1e-12 * np.abs(centre)
    reach = np.where(all_agree & (count < FEW), np.nan, student(count - 1) * error)
    return estimate(key, centre, centre - reach, centre + reach)


def student(freedom: float) -> float:
    """The factor of a 95% interval. NaN with no degree of freedom."""
    return float(scipy.special.stdtrit(freedom, 1 - TAIL))
