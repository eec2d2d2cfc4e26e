"""Seeded simulations from known distributions: how often does an interval hold the truth?"""

import numpy as np
import pytest
from scipy import stats

from pz_gridworlds.evaluation import statistics

from ..helpers import EXHAUSTIVE


def sizes(*counts):
    """The smallest is the hardest."""
    return [counts[0], *(pytest.param(count, marks=EXHAUSTIVE) for count in counts[1:])]


SIZES = sizes(3, 5, 10, 30, 100, 500)
LEAST = 0.93


def coverage(intervals, truth):
    """Among those that were given."""
    low, high = statistics.as_bounds(intervals)
    return ((low <= truth) & (truth <= high))[np.isfinite(low)].mean()


def width(intervals):
    return np.nanmedian(np.diff(statistics.as_bounds(intervals), axis=0))


def test_known_values():
    assert statistics.mean("x", [1, 2, 3, 4])["x_ci"] == pytest.approx([0.4457, 4.5543], abs=1e-3)
    tenth = statistics.percent("x", np.arange(100) < 10)["x_ci"]
    assert tenth == pytest.approx([5.52, 17.44], abs=0.01)
    assert statistics.percent("x", np.ones(20))["x_ci"] == pytest.approx([83.89, 100], abs=0.01)


@pytest.mark.parametrize("n", SIZES)
def test_means(n):
    intervals = statistics.mean("x", np.random.default_rng(n).normal(5, 2, (n, 4000)))["x_ci"]
    assert coverage(intervals, 5) >= LEAST
    assert width(intervals) <= 1.05 * 2 * stats.t.ppf(0.975, n - 1) * 2 / n**0.5


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("share", [0.01, 0.05, 0.2, 0.5, 0.9, 0.97])
@pytest.mark.parametrize("trials", [1, 2])
def test_percentages(n, share, trials):
    shares = np.random.default_rng(n).binomial(trials, share, (n, 4000)) / trials
    intervals = statistics.percent("x", shares, trials=trials)["x_ci"]
    assert coverage(intervals, 100 * share) >= LEAST
    assert 0 <= np.min(intervals) <= np.max(intervals) <= 100
    exact = stats.binomtest(round(n * share), n).proportion_ci()
    assert width(intervals) <= 1.3 * 100 * (exact.high - exact.low)


@pytest.mark.parametrize("cases", [5, 20, 100])
def test_repeated_cases_count_once(cases):
    rng, which = np.random.default_rng(cases), np.arange(400) % cases
    values = rng.normal(size=(cases, 3000))[which] + rng.normal(0, 0.2, (400, 3000))
    assert coverage(statistics.mean("x", values, which)["x_ci"], 0) >= LEAST
    assert coverage(statistics.percent("x", values > 0, which)["x_ci"], 50) >= LEAST


@pytest.mark.parametrize("n", SIZES)
def test_ratios(n):
    samples = np.random.default_rng(n).normal([6, 10], 1, (600, n, 2))
    intervals = [statistics.of_means("x", lambda m: m[0] / m[1], each)["x_ci"] for each in samples]
    assert coverage(intervals, 0.6) >= LEAST
    assert width(intervals) <= 1.1 * 2 * stats.t.ppf(0.975, n - 1) * (1.36 / n) ** 0.5 / 10


@pytest.mark.parametrize("n", sizes(3, 10, 30, 500))
@pytest.mark.parametrize("gap", [0, 400])
def test_ratings(n, gap):
    rng, chance, intervals = np.random.default_rng(n), 1 / (1 + 10 ** (-gap / 400)), []
    for _ in range(150):
        points = np.zeros((n, 2, 2))
        points[:, 0, 1] = rng.binomial(2, chance, n) / 2
        points[:, 1, 0] = 1 - points[:, 0, 1]
        intervals.append(statistics.elo("x", points, games=2)["x_ci"][0])
    assert coverage(intervals, 1000 + gap / 2) >= LEAST
    error = 200 / np.log(10) / np.sqrt(2 * n * chance * (1 - chance))
    assert width(intervals) <= 1.2 * 2 * stats.t.ppf(0.975, n - 1) * error


@pytest.mark.parametrize("n", sizes(10, 30, 100, 500))
def test_percentiles_of_skewed_times(n):
    times, ranks = stats.gamma(2), (50, 75, 90)
    samples = times.rvs((600, n), random_state=n)
    intervals = [statistics.percentiles("x", each, ranks)["x_ci"] for each in samples]
    for rank, each in zip(ranks, zip(*intervals, strict=True), strict=True):
        assert coverage(each, times.ppf(rank / 100)) >= LEAST
