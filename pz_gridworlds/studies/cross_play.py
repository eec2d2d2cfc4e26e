"""Cross-play in a study: among the seeds of a condition, and between conditions."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.definition.measures import CrossPlay
from ..engine.definition.task import Task
from ..evaluation.evaluate import Evaluation
from ..evaluation.statistics import Report
from ..foundation.serialise import digest_of
from ..policies import load_policy
from .conditions import Condition
from .jobs import Figures, Job, Run
from .packing import Packed


@dataclass(frozen=True)
class AmongSeeds(Job):
    """By seed: the joint return among a run's own policies, and with the other seeds'."""

    runs: list[Run]

    def __str__(self) -> str:
        return f"{self.runs[0].condition.label}, cross-play"

    @property
    def _runs(self) -> list[Run]:
        return self.runs

    @property
    def _name(self) -> str:
        return f"{self.runs[0].condition.stem}.all"

    def _work(self) -> Figures:
        table = np.array(_played(self.runs)["joint_returns"])
        own = table.diagonal()
        strangers = (table.sum(axis=0) + table.sum(axis=1) - 2 * own) / (2 * len(own) - 2)
        columns = {"with_own": own, "with_strangers": strangers}
        if own.mean():  # all seeds share the divisor, so their mean is the table's share
            columns["share_lost"] = (own - strangers) / abs(own.mean())
        return {
            str(run.seed): {name: float(values[k]) for name, values in columns.items()}
            for k, run in enumerate(self.runs)
        }


@dataclass(frozen=True)
class BetweenConditions(Job):
    """Each seed of one condition meets the next seed of another, or of itself, in both seatings.

    So partners never began from the same weights, and no run counts twice on one side.
    """

    first: list[Run]
    second: list[Run]

    def __str__(self) -> str:
        return f"{self.first[0].condition.label} with {self.second[0].condition.label}"

    @property
    def _runs(self) -> list[Run]:
        return [*self.first, *self.second]

    @property
    def _name(self) -> str:
        return (
            f"pair.{digest_of([runs[0].condition.stem for runs in (self.first, self.second)])[:16]}"
        )

    def _work(self) -> Figures:
        pairs = []
        for one, other in zip(self.first, [*self.second[1:], self.second[0]], strict=False):
            report = _played([one, other])
            earned, joint = report["cross_play"], report["joint_returns"]
            pairs.append(
                {
                    "seeds": [one.seed, other.seed],
                    "returns": [earned[0][1], earned[1][0]],
                    "joint_return": (joint[0][1] + joint[1][0]) / 2,
                }
            )
        return {"pairs": pairs}


def meetings(runs: Sequence[Run]) -> tuple[list[AmongSeeds], list[BetweenConditions]]:
    """For these finished runs. Conditions meet if they are tested on the same task."""
    by_condition: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_condition[run.condition.label] += [run] * run.condition.cross_play
    groups = [own for own in by_condition.values() if len(own) > 1]
    by_task = defaultdict(list)
    for own in groups:
        by_task[_task_of(own[0].condition)].append(own)
    pairs = [
        BetweenConditions(first[0].out, first, second)
        for rivals in by_task.values()
        if len(rivals) > 1
        for first, second in itertools.combinations_with_replacement(rivals, 2)
    ]
    return [AmongSeeds(own[0].out, own) for own in groups], pairs


def _evaluation(condition: Condition) -> Evaluation:
    first = next(iter(condition.evaluations.values()))
    options = [layer.without("bots") for layer in first.options]
    return Evaluation(
        episodes=first.episodes, seed=first.seed, options=options, training=first.training
    )


def _task_of(condition: Condition) -> tuple[Packed, Task]:
    """Each policy brings its own sensors, and shaping changes no unshaped return."""
    options = condition.options_in(_evaluation(condition))[None]
    return condition.packed_game, Task.of(condition.game, options)


def _played(runs: Sequence[Run]) -> Report:
    game = runs[0].condition.game
    measures = CrossPlay(episodes=game.measures.episodes, training_only=game.measures.training_only)
    policies: list[Any] = [load_policy(r.checkpoint, algorithm=r.condition.algorithm) for r in runs]
    return _evaluation(runs[0].condition).of(dataclasses.replace(game, measures=measures), policies)
