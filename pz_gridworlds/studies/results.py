"""What a study's finished runs have found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from .conditions import Condition
from .cross_play import Tournament
from .design import Design, Row, tasks_played
from .jobs import Run


class Results:
    def __init__(self, design: Design, runs: Sequence[Run], tournament: Tournament) -> None:
        self.design, self.finished = design, runs
        self.runs = runs = [run for run in runs if run.condition.tests]  # those that are reported
        met, self.pairings = tournament.results()
        self.conditions = list({run.condition.label: run.condition for run in runs}.values())
        self.notes: list[str] = []  # on what the study could not do
        self.figures: dict[str, list[dict[str, float]]] = defaultdict(list)  # by label, then seed
        self.rows: list[Row] = []
        labels = {c.label: (design.keys_of(c), tasks_played(c)) for c in self.conditions}
        for run in runs:
            own = met.get(run.condition.label, {}).get(run.seed, {}) | (run.figures or {})
            self.figures[run.condition.label].append(own)
            keys, tasks = labels[run.condition.label]
            self.rows.append(keys | {"seed": run.seed} | own | tasks)

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(k for seeds in self.figures.values() for f in seeds for k in f))

    def values(self, condition: Condition, measure: str) -> list[float]:
        """One for each seed that has this measure."""
        return [own[measure] for own in self.figures.get(condition.label, ()) if measure in own]
