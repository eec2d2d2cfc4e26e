"""Timing on a machine whose speed varies: rivals take turns, and each keeps its best round."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

Work = Callable[[], Any]


def best_times(*works: Work, seconds: float = 1.0) -> list[float]:
    """Each work's shortest time, over at least three rounds after one to warm up."""
    for work in works:
        work()
    rounds: list[list[float]] = []
    while len(rounds) < 3 or sum(map(sum, rounds)) < seconds:
        rounds.append([_timed(work) for work in works])
    return [min(times) for times in zip(*rounds, strict=True)]


def _timed(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
