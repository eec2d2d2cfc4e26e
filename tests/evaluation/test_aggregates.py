"""Against rliable, the library of Agarwal et al. (2021)."""

import numpy as np
import pytest

from pz_gridworlds.evaluation import aggregates

rng = np.random.default_rng(0)
X, Y = (rng.gamma(2, size=(10, 4)).round(1) + np.arange(4) + shift for shift in (0.5, 0))


@pytest.fixture
def rliable():
    pytest.importorskip("rliable", reason="needs the peers extra")
    from rliable import library, metrics

    np.random.seed(0)
    return library, metrics


def assert_agrees(ours, theirs):
    """Intervals may differ by chance, and by a step of the resampled statistic."""
    value, bounds = (np.squeeze(each["x"]) for each in theirs)
    assert ours.value == pytest.approx(value)
    slack = 0.15 * np.max(bounds[1] - bounds[0])
    assert np.array([ours.low, ours.high]) == pytest.approx(bounds, abs=slack)


def test_the_interquartile_mean(rliable):
    library, metrics = rliable
    theirs = library.get_interval_estimates(
        {"x": X}, lambda scores: np.array([metrics.aggregate_iqm(scores)]), reps=1000
    )
    assert_agrees(aggregates.interquartile_mean(X.T), theirs)


def test_the_performance_profile(rliable):
    thresholds = np.array([2.0, 3.0, 4.5, 6.0])
    theirs = rliable[0].create_performance_profile({"x": X}, thresholds, reps=1000)
    assert_agrees(aggregates.performance_profile(X.T, thresholds), theirs)


def test_the_probability_of_improvement(rliable):
    library, metrics = rliable
    theirs = library.get_interval_estimates(
        {"x": (X, Y[:7])}, metrics.probability_of_improvement, reps=300
    )
    assert_agrees(aggregates.probability_of_improvement(X.T, Y[:7].T), theirs)


def test_two_seeds_give_no_interval():
    estimate = aggregates.interquartile_mean([[1, 2], [3, 100]])
    assert (estimate.value, np.isnan(estimate.low)) == (2.5, True)
