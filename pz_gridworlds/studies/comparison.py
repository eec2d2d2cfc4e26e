"""A study's methods set against each other over all of its tasks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..engine.definition.measures import Competition, Navigation
from ..evaluation import aggregates
from ..evaluation.aggregates import Estimate
from ..foundation import checks
from .results import Results

_MOST_METHODS = 12  # for which every pair is compared. With more, each meets only the first


class Comparison(NamedTuple):
    measure: str
    is_normalised: bool
    scores: dict[str, list[list[float]]]  # by method, task and seed
    means: dict[str, Estimate]  # the interquartile ones
    improvements: dict[tuple[str, str], Estimate]  # that the first beats the second

    @property
    def fewest_seeds(self) -> int:
        return min(len(task) for tasks in self.scores.values() for task in tasks)


def compared(results: Results) -> Comparison | None:
    """Of the methods that have the measure on every task, unless that is one on one task."""
    measure, tasks = _measure(results), list(results.by_task().values())
    found = {
        method: [results.values(task[method], measure) if method in task else [] for task in tasks]
        for method in tasks[0]
    }
    scores = {method: own for method, own in found.items() if all(own)}
    if len(scores) * len(tasks) < 2:
        return None
    has_several_games = len({next(iter(task.values())).game.name for task in tasks}) > 1
    if is_normalised := results.compare.get("normalise", has_several_games):
        scores = _normalised(scores)
    means = {method: aggregates.interquartile_mean(own) for method, own in scores.items()}
    improvements = {
        (method, other): aggregates.probability_of_improvement(scores[method], scores[other])
        for place, method in enumerate(scores)
        for other in list(scores)[: place if len(scores) <= _MOST_METHODS else min(place, 1)]
    }
    for (method, other), (value, low, high) in list(improvements.items()):
        improvements[other, method] = Estimate(1 - value, 1 - high, 1 - low)
    return Comparison(measure, is_normalised, scores, means, improvements)


def _measure(results: Results) -> str:
    """Unless the file says: the first evaluation's figure of merit."""
    if "measure" in results.compare:
        return checks.one_of("measure to compare:", results.compare["measure"], results.measures)
    first = results.conditions[0]
    prefix, usual = next(iter(first.evaluations)), ["score", "mean_return"]
    if all(isinstance(c.game.measures, Navigation) for c in results.conditions):
        usual.insert(1, "success_percent")
    if all(isinstance(c.game.measures, Competition) for c in results.conditions):
        usual.insert(1, "return_against")
    columns = [name for name in results.measures if name.startswith(prefix)]
    named = (c for name in usual for c in columns if c.removeprefix(prefix).split("/")[0] == name)
    return next(named, "")


def _normalised(scores: dict[str, list[list[float]]]) -> dict[str, list[list[float]]]:
    """On each task, the lowest run gets 0 and the highest 1."""
    by_task = [np.concatenate(task) for task in zip(*scores.values(), strict=True)]
    return {
        method: [
            ((np.array(own) - every.min()) / (np.ptp(every) or 1)).tolist()
            for own, every in zip(tasks, by_task, strict=True)
        ]
        for method, tasks in scores.items()
    }
