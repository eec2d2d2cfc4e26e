"""Cross-play in a study: among the seeds of a condition, and between conditions."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..engine.definition.task import Task
from ..evaluation.cross_play import returns_of_sides
from ..evaluation.evaluate import Evaluation
from ..foundation.serialise import digest_of
from ..policies import load_policy
from .conditions import Condition
from .jobs import Figures, Job, Run
from .packing import Packed


class Outcome(NamedTuple):
    """Of one seating: the return of an agent on each side, and that of all agents together."""

    first: float
    second: float
    joint: float


@dataclass(frozen=True)
class Meeting(Job):
    """Two runs in both seatings, or one run with itself."""

    one: Run
    other: Run

    def __str__(self) -> str:
        return f"{self.one} with {self.other}"

    @property
    def _runs(self) -> list[Run]:
        return [self.one] if self.one is self.other else [self.one, self.other]

    @property
    def _name(self) -> str:
        return f"pair.{digest_of([run.folder.name for run in self._runs])[:16]}"

    def _work(self) -> Figures:
        condition = self.one.condition
        with condition.importing():
            policies = [
                load_policy(r.checkpoint, algorithm=r.condition.algorithm) for r in self._runs
            ]
            trial = _evaluation(condition).trial_for(condition.engine_game, policies)
            seatings = [policies, policies[::-1]][: len(policies)]
            return {"seatings": [returns_of_sides(trial, own[0], own[-1]) for own in seatings]}


class Pairing(NamedTuple):
    """A run and its partner from another seed, with the outcomes when each is seated first."""

    run: Run
    partner: Run
    as_first: Outcome
    as_second: Outcome


class Tournament:
    """All seeds of a condition meet. Conditions meet if they are tested on the same task.

    There, each seed meets the next seed of the other condition, or of its own. So partners never
    began from the same weights, and no run counts twice on one side.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        by_condition: dict[str, list[Run]] = defaultdict(list)
        for run in (run for run in runs if run.condition.cross_play):
            by_condition[run.condition.label].append(run)
        self._groups = [own for own in by_condition.values() if len(own) > 1]
        by_task = defaultdict(list)
        for own in self._groups:
            by_task[_task_of(own[0].condition)].append(own)
        self._neighbours = [
            pair
            for rivals in by_task.values()
            if len(rivals) > 1
            for first, second in itertools.combinations_with_replacement(rivals, 2)
            for pair in zip(first, [*second[1:], second[0]], strict=False)
        ]
        among = (itertools.combinations_with_replacement(own, 2) for own in self._groups)
        pairs = {frozenset(run.folder for run in pair): pair for pair in self._neighbours}
        pairs |= {frozenset(run.folder for run in pair): pair for pair in itertools.chain(*among)}
        self.meetings = [Meeting(one.out, one, other) for one, other in pairs.values()]

    def results(self) -> tuple[dict[str, dict[int, dict[str, float]]], list[Pairing]]:
        """Each run's columns, by its label and its seed, and the pairings between conditions."""
        played: dict[tuple[Path, Path], Outcome] = {}
        for meeting in self.meetings:
            seatings = (meeting.figures or {}).get("seatings", ())
            folders = meeting.one.folder, meeting.other.folder
            played |= zip([folders, folders[::-1]], (Outcome(*s) for s in seatings), strict=False)
        columns = {}
        for own in self._groups:
            cells = [(first.folder, second.folder) for first in own for second in own]
            if all(cell in played for cell in cells):
                table = np.reshape([played[cell].joint for cell in cells], (len(own), -1))
                columns[own[0].condition.label] = _columns(own, table)
        return columns, [
            Pairing(one, other, played[one.folder, other.folder], played[other.folder, one.folder])
            for one, other in self._neighbours
            if (one.folder, other.folder) in played
        ]


def _columns(runs: Sequence[Run], table: np.ndarray) -> dict[int, dict[str, float]]:
    """The joint return among a run's own policies, and with the other seeds'."""
    own = table.diagonal()
    strangers = (table.sum(axis=0) + table.sum(axis=1) - 2 * own) / (2 * len(own) - 2)
    columns = {"with_own": own, "with_strangers": strangers}
    if own.mean():  # all seeds share the divisor, so their mean is the table's share
        columns["share_lost"] = (own - strangers) / abs(own.mean())
    return {
        run.seed: {name: float(values[k]) for name, values in columns.items()}
        for k, run in enumerate(runs)
    }


def _evaluation(condition: Condition) -> Evaluation:
    first = next(iter(condition.evaluations.values()))
    options = [layer.without("bots") for layer in first.options]
    return Evaluation(
        episodes=first.episodes, seed=first.seed, options=options, training=first.training
    )


def _task_of(condition: Condition) -> tuple[Packed, Task]:
    """Each policy brings its own sensors, and shaping changes no unshaped return."""
    options = condition.options_in(_evaluation(condition))[None]
    return condition.packed_game, Task.of(condition.engine_game, options)
