"""Estimates against rliable, the library of Agarwal et al. (2021), and intervals by simulation."""

import itertools

import numpy as np
import pytest
import scipy.stats

from pz_gridworlds.evaluation import aggregates

from ..helpers import EXHAUSTIVE

rng = np.random.default_rng(0)
X, Y = (rng.gamma(2, size=(10, 4)).round(1) + np.arange(4) + shift for shift in (0.5, 0))


@pytest.fixture
def rliable():
    pytest.importorskip("rliable", reason="needs the peers extra")
    from rliable import library, metrics

    return library, metrics


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_estimates_equal_rliables(rliable, seeds):
    library, metrics = rliable
    x, y, thresholds = X[:seeds], Y[:7], np.array([2.0, 3.0, 4.5, 6.0])
    profile = library.score_distributions(x, thresholds)
    assert aggregates.interquartile_mean(x.T).value == pytest.approx(metrics.aggregate_iqm(x))
    assert aggregates.performance_profile(x.T, thresholds).value == pytest.approx(profile)
    chance = aggregates.probability_of_improvement(x.T, y.T).value
    assert chance == pytest.approx(metrics.probability_of_improvement(x, y))


def test_failed_runs_do_not_reweigh_the_tasks():
    for scores in ([[3] * 5, [9] * 2], [[3] * 2, [9] * 5]):
        assert aggregates.interquartile_mean(scores).value == pytest.approx(6)
    whole = aggregates.interquartile_mean([[1] * 3, [2] * 3, [10] * 3]).value
    assert aggregates.interquartile_mean([[1], [2] * 3, [10] * 2]).value == pytest.approx(whole)


def sizes():
    quick = [(1, 3), (1, 5), (3, 4), (10, 5)]
    every = itertools.product((1, 2, 3, 5, 10), (3, 4, 5, 10))
    return [pytest.param(*each, marks=[] if each in quick else EXHAUSTIVE) for each in every]


def coverage(estimates, truth):
    _, lows, highs = np.array(estimates).T
    return np.mean((lows <= truth) & (truth <= highs))


@pytest.mark.parametrize(("tasks", "seeds"), sizes())
@pytest.mark.parametrize("unlikeness", [0, 1])
def test_the_interval_of_the_interquartile_mean_covers_it(tasks, seeds, unlikeness):
    rng = np.random.default_rng([tasks, seeds])
    means, logs = rng.normal(size=(2, tasks, 1)) * unlikeness
    trials = means + np.exp(logs) * rng.normal(size=(1500, tasks, seeds))
    everyone = means + np.exp(logs) * scipy.stats.norm.ppf(np.linspace(0, 1, 10_002)[1:-1])
    estimates = [aggregates.interquartile_mean(scores) for scores in trials]
    assert 0.93 <= coverage(estimates, scipy.stats.trim_mean(everyone.ravel(), 0.25)) <= 0.985


@pytest.mark.parametrize(("tasks", "seeds"), sizes())
@pytest.mark.parametrize("lead", [0, 1])
def test_the_other_intervals_cover_their_chances(tasks, seeds, lead):
    trials = np.random.default_rng([tasks, seeds]).normal(size=(1000, 2, tasks, seeds))
    chances = [aggregates.probability_of_improvement(x + lead, y) for x, y in trials]
    assert coverage(chances, scipy.stats.norm.cdf(lead / 2**0.5)) >= 0.93
    shares = [aggregates.performance_profile(x, lead) for x, _ in trials]
    assert coverage(shares, scipy.stats.norm.sf(lead)) >= 0.93


def test_a_clear_lead_is_told_from_none():
    ahead, behind = np.arange(5.0) + 10, np.arange(5.0)
    assert aggregates.probability_of_improvement([ahead], [behind]).low > 0.5


def test_two_seeds_give_no_interval():
    estimate = aggregates.interquartile_mean([[1, 2], [3, 100]])
    assert (estimate.value, np.isnan(estimate.low)) == (2.5, True)
