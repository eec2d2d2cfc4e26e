"""A study's methods set against each other over all of its tasks."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ..engine.definition.measures import Competition, CrossPlay, Navigation
from ..environments.foreign.game import ForeignGame
from ..evaluation import aggregates
from ..evaluation.aggregates import Estimate
from ..evaluation.foreign import has_sides
from ..foundation import checks
from ..foundation.serialise import digest_of
from ..policies import Bot
from .columns import AGAINST, OVER_OPPONENTS, columns_of, is_cost
from .conditions import Condition
from .design import Design
from .results import Results

_MOST_METHODS = 12  # for which every pair is compared. With more, each meets only the first
Scale = Literal["none", "runs", "bots"]  # what scores 0 and 1 on each task
Scores = dict[str, list[list[float]]]  # by method, task and seed


class IncomparableError(ValueError):
    """Says why a study's methods cannot be compared."""


class Entry(NamedTuple):
    """A method on a task. Its `anchors` are the values of its `measure` that score 0 and 1."""

    condition: Condition
    measure: str
    anchors: tuple[float, float] = (0, 1)


class Plan(NamedTuple):
    """All of a comparison that is known before anything trains."""

    entries: dict[str, list[Entry]]  # by method and task
    scale: Scale
    lower_is_better: bool
    left_out: list[str]  # the methods that some task lacks


class Comparison(NamedTuple):
    measure: str
    scale: Scale
    lower_is_better: bool  # of the `scores`
    scores: Scores
    means: dict[str, Estimate]  # the interquartile ones
    improvements: dict[tuple[str, str], Estimate]  # that the first beats the second
    left_out: list[str]

    @property
    def fewest_seeds(self) -> int:
        return min(len(task) for tasks in self.scores.values() for task in tasks)


def planned(design: Design) -> Plan:
    """For the methods that run on every task. Anchors wait for opponents that are yet to train."""
    tasks, compare = design.by_task(design.conditions), design.compare
    every = dict.fromkeys(method for own in tasks.values() for method in own)
    methods = [method for method in every if all(method in own for own in tasks.values())]
    if not methods:
        listed = "; ".join(
            f"{task or 'the default'}: {' and '.join(map(repr, own))}"
            for task, own in tasks.items()
        )
        raise IncomparableError(
            f"no method is tested on every task ({listed}). Sweep the tasks, or set the options "
            "that differ in evaluate"
        )
    if len(methods) * len(tasks) < 2 and not compare:
        raise IncomparableError("there is one method, on one task")
    entries = {m: [_entry(design, own[m]) for own in tasks.values()] for m in methods}
    for task, *rivals in zip(tasks, *entries.values(), strict=True):
        if len({_question(design, entry) for entry in rivals}) > 1:
            raise IncomparableError(
                f"the methods on {task or 'the task'} are evaluated beside different opponents"
            )

    first = next(iter(entries.values()))
    costs = (is_cost(_column(design, entry), entry.condition.game) for entry in first)
    is_lower = compare.get("lower_is_better", any(costs))
    has_games = len({entry.condition.packed_game for entry in first}) > 1
    scales: dict[Any, Scale] = {True: "runs", False: "none", None: "bots" if has_games else "none"}
    if (scale := scales[compare.get("normalise")]) == "bots":
        entries = _with_anchors(design, entries, is_lower, staged=False)
    return Plan(entries, scale, is_lower, [method for method in every if method not in methods])


def compared(plan: Plan, results: Results) -> Comparison:
    """Of the methods that have their measure on every task."""
    found = {
        method: [results.values(entry.condition, entry.measure) for entry in own]
        for method, own in plan.entries.items()
    }
    measure = " or ".join(dict.fromkeys(e.measure for own in plan.entries.values() for e in own))
    if "measure" in results.design.compare and measure not in results.measures:
        raise IncomparableError(checks.unknown("measure", measure, results.measures).rstrip("."))
    if not (raw := {method: own for method, own in found.items() if all(own)}):
        raise IncomparableError(f"no method has {measure} on every task")

    entries = {method: plan.entries[method] for method in raw}
    if plan.scale == "bots":
        entries = _with_anchors(results.design, entries, plan.lower_is_better, staged=True)
    scores = _spanning(raw) if plan.scale == "runs" else _between_anchors(raw, entries)
    sign = -1 if plan.lower_is_better else 1
    merits = {method: [np.multiply(sign, task).tolist() for task in raw[method]] for method in raw}
    improvements = {
        (method, other): aggregates.probability_of_improvement(merits[method], merits[other])
        for place, method in enumerate(scores)
        for other in list(scores)[: place if len(scores) <= _MOST_METHODS else min(place, 1)]
    }
    for (method, other), (value, low, high) in list(improvements.items()):
        improvements[other, method] = Estimate(1 - value, 1 - high, 1 - low)
    return Comparison(
        measure,
        plan.scale,
        plan.lower_is_better and plan.scale != "bots",
        scores,
        {method: aggregates.interquartile_mean(own) for method, own in scores.items()},
        improvements,
        plan.left_out + [method for method in found if method not in raw],
    )


def _entry(design: Design, condition: Condition) -> Entry:
    """Unless the file names a measure: the one that answers its evaluation's question."""
    if "measure" in design.compare:
        return Entry(condition, design.compare["measure"])
    prefix, measures = design.prefix_of(condition), condition.game.measures
    test = condition.tests[prefix]
    if test.schelling:
        raise IncomparableError("a Schelling diagram has no one figure. Name compare.measure")
    name = "success_percent" if isinstance(measures, Navigation) else "mean_return"
    if test.scenario:
        name = "score"
    elif _has_roles_as_sides(condition, prefix):
        name = AGAINST
    elif isinstance(measures, CrossPlay):
        options = condition.tested_options[prefix][None]
        sides = {seat.team % 2 for seat in options.all_seats if seat.name not in options.bot_names}
        is_contest = isinstance(measures, Competition) and test.opponents is None
        name = AGAINST if len(sides) > 1 and (test.opponents or is_contest) else name
    return Entry(condition, prefix + name)


def _has_roles_as_sides(condition: Condition, prefix: str) -> bool:
    """Whether an evaluation in another library's environment gives cross-play's tables."""
    test = condition.tests.get(prefix)
    is_met = isinstance(condition.game, ForeignGame) and bool(test and test.opponents)
    return is_met and has_sides(condition.tested_options[prefix][None])


def _column(design: Design, entry: Entry) -> str:
    return entry.measure.removeprefix(design.prefix_of(entry.condition))


def _question(design: Design, entry: Entry) -> str:
    """Alike for two methods whose figures answer the same one."""
    test = entry.condition.tests.get(design.prefix_of(entry.condition))
    is_of_one = "/" in _column(design, entry) or not test  # it names its opponent itself
    has_tables = isinstance(entry.condition.game.measures, CrossPlay)
    has_tables |= _has_roles_as_sides(entry.condition, design.prefix_of(entry.condition))
    is_apart = has_tables and _column(design, entry) not in OVER_OPPONENTS.values()
    opponents = [] if is_of_one or is_apart or not test else test.opponents or []
    return digest_of([entry.measure, _identities(entry.condition, opponents)])


def _identities(condition: Condition, opponents: Sequence[Any]) -> list[str]:
    """Under a sweep, one `condition:NAME` may stand for other runs in each row."""
    names = list(map(str, opponents))
    runs = [source.path for name in names for source in condition.sources.get(name, ())]
    return sorted([*names, *runs])


def _with_anchors(
    design: Design, entries: dict[str, list[Entry]], is_lower: bool, staged: bool
) -> dict[str, list[Entry]]:
    """For those entries whose opponents are the study's own runs, or else for the others."""
    known: dict[str, tuple[float, float]] = {}
    return {
        method: [
            _anchored(design, e, is_lower, known) if bool(e.condition.opponents) == staged else e
            for e in own
        ]
        for method, own in entries.items()
    }


def _anchored(
    design: Design, entry: Entry, is_lower: bool, known: dict[str, tuple[float, float]]
) -> Entry:
    """With the figures of `random`, and of the first of the game's bots that beats it."""
    condition, column = entry.condition, _column(design, entry)
    game, prefix = condition.game, design.prefix_of(condition)
    if not (test := condition.evaluations_with().get(prefix)) or not test.training:
        raise IncomparableError(f"no bot has a figure for {column}. Set compare.normalise")
    test = dataclasses.replace(test, training=test.training.without("bots"))
    bots = [each.bot_names for each in condition.tested_options[prefix].values()]
    opponents = condition.tests[prefix].opponents
    met = opponents, _identities(condition, opponents or ())
    key = digest_of([design.task_of(condition), bots, met, test.episodes, test.seed])

    def figure_of(bot: str) -> float:
        with condition.importing():
            report = test.of(game, Bot(bot), condition.algorithm)
        return columns_of(report, game, test).get(column, np.nan)

    if key not in known:
        zero, sign = figure_of("random"), -1 if is_lower else 1
        better = (each for each in map(figure_of, game.bots) if sign * (each - zero) > 0)
        if (one := next(better, None)) is None:
            raise IncomparableError(
                f"no bot beats random by {column} on {design.task_of(condition)}, so scores have "
                "no scale. Set compare.normalise to true or false"
            )
        known[key] = zero, one
    return entry._replace(anchors=known[key])


def _between_anchors(raw: Scores, entries: Mapping[str, Sequence[Entry]]) -> Scores:
    return {
        method: [
            _scaled(task, *entry.anchors) for task, entry in zip(own, entries[method], strict=True)
        ]
        for method, own in raw.items()
    }


def _spanning(raw: Scores) -> Scores:
    """On each task, the lowest run gets 0 and the highest 1."""
    by_task = [np.concatenate(task) for task in zip(*raw.values(), strict=True)]
    return {
        method: [
            _scaled(task, every.min(), every.max())
            for task, every in zip(own, by_task, strict=True)
        ]
        for method, own in raw.items()
    }


def _scaled(values: Sequence[float], zero: float, one: float) -> list[float]:
    return [(value - zero) / (one - zero or 1) for value in values]
