"""Wins, draws and losses, and the Elo ratings that explain them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

AVERAGE_RATING = 1000.0
_SLOPE = np.log(10) / 400


def outcome(own: ArrayLike, other: ArrayLike) -> NDArray[np.float64]:
    """1 for a win, a half for a draw, 0 for a loss."""
    return np.where(np.isclose(own, other), 0.5, np.greater(own, other))


def expected_outcome(rating: Any, other: Any) -> Any:
    return 1 / (1 + 10 ** ((other - rating) / 400))


def elo(points: NDArray[np.float64], games: float) -> NDArray[np.float64]:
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
        missed = won - (games + 1) * expected.sum(axis=1)
        change = np.linalg.lstsq(_curvature(ratings, games), missed, 1e-12)[0]
        ratings += change * 200 / max(np.abs(change).max(), 200)
        if np.abs(change).max() < 1e-3:
            break
    return np.asarray(ratings - ratings.mean() + AVERAGE_RATING)


def standard_errors(ratings: NDArray[np.float64], games: float) -> NDArray[np.float64]:
    """From the curvature of the fit, so that even an unbeaten player's is not zero."""
    covariance = np.linalg.pinv(_curvature(ratings, games) * _SLOPE, 1e-12, hermitian=True)
    return np.asarray(np.sqrt(np.diag(covariance)))


def _curvature(ratings: NDArray[np.float64], games: float) -> NDArray[np.float64]:
    expected = expected_outcome(ratings[:, None], ratings)
    slopes = (games + 1) * expected * expected.T * _SLOPE
    return np.asarray(np.diag(slopes.sum(axis=1)) - slopes)
