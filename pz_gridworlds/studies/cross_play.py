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
from ..evaluation.evaluate import Evaluation
from ..evaluation.statistics import Report
from ..foundation.serialise import digest_of, to_plain
from ..policies import load_policy
from .conditions import Condition
from .jobs import Figures, Job, Run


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
    """For these finished runs. Conditions meet if they are tested in the same game."""
    by_condition: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_condition[run.condition.label] += [run] * run.condition.cross_play
    groups = [own for own in by_condition.values() if len(own) > 1]
    by_game = defaultdict(list)
    for own in groups:
        by_game[_game_tested(own[0].condition)].append(own)
    pairs = [
        BetweenConditions(first[0].out, first, second)
        for rivals in by_game.values()
        if len(rivals) > 1
        for first, second in itertools.combinations_with_replacement(rivals, 2)
    ]
    return [AmongSeeds(own[0].out, own) for own in groups], pairs


def _evaluation(condition: Condition) -> Evaluation:
    first = next(iter(condition.evaluations.values()))
    options = {name: value for name, value in first.options.items() if name != "bots"}
    return Evaluation(episodes=first.episodes, seed=first.seed, options=options)


def _game_tested(condition: Condition) -> str:
    """Each policy brings its own sensors, and shaping changes no unshaped return."""
    game, options = condition.game, to_plain(condition.tested_options(_evaluation(condition)))
    ignored = {*game.sensor_options, *game.options.shaping_names(), "bots"}
    return digest_of([condition.game_name, {k: v for k, v in options.items() if k not in ignored}])


def _played(runs: Sequence[Run]) -> Report:
    game = runs[0].condition.game
    measures = CrossPlay(episodes=game.measures.episodes, training_only=game.measures.training_only)
    policies: list[Any] = [load_policy(r.checkpoint, algorithm=r.condition.algorithm) for r in runs]
    return _evaluation(runs[0].condition).of(dataclasses.replace(game, measures=measures), policies)
