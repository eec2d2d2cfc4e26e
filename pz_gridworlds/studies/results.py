"""What a study has found, and which of its conditions are tasks and which are methods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .. import registry
from ..training import sweeps
from ..training.config import ONLY_CONDITION, label_of
from .conditions import Condition
from .cross_play import AmongSeeds, BetweenConditions
from .jobs import Run

Row = dict[str, Any]
_TASK_OPTIONS = ("preset", "scenario", "map")
_TASK_KEYS = ("game", *(f"options.{name}" for name in _TASK_OPTIONS))


class Results:
    """Of finished runs alone. A task is what is played, and a method is all that else differs."""

    def __init__(
        self, runs: Sequence[Run], among: Sequence[AmongSeeds], between: Sequence[BetweenConditions]
    ) -> None:
        self.runs, self.between = runs, [job for job in between if job.figures]
        self.conditions = list({run.condition.label: run.condition for run in runs}.values())
        self.swept_keys = list(dict.fromkeys(key for c in self.conditions for key in c.swept))
        self.compare = self.conditions[0].compare if runs else {}
        self._games = {c.game.name for c in self.conditions if registry.is_built_in(c.game)}
        met = {job.runs[0].condition.label: job.figures or {} for job in among}
        self.figures: dict[str, list[dict[str, float]]] = defaultdict(list)  # by label, then seed
        self.rows: list[Row] = []
        for run in runs:
            own = met.get(run.condition.label, {}).get(str(run.seed), {}) | (run.figures or {})
            self.figures[run.condition.label].append(own)
            self.rows.append(self.keys_of(run.condition) | {"seed": run.seed} | own)

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(k for seeds in self.figures.values() for f in seeds for k in f))

    def values(self, condition: Condition, measure: str) -> list[float]:
        """One for each seed that has this measure."""
        return [own[measure] for own in self.figures[condition.label] if measure in own]

    def keys_of(self, condition: Condition) -> Row:
        """The columns that tell a condition's rows from the others'."""
        own = {"game": condition.game_name} | condition.swept
        swept = {key: own.get(key, "") for key in self.swept_keys}
        nested = {k: sweeps.text_of(v) for k, v in swept.items() if isinstance(v, list | dict)}
        return {"condition": condition.name} | swept | nested

    def task_of(self, condition: Condition) -> str:
        """A game of the user's is set beside the built-in one of which it may be a variant."""
        swept = {k: v for k, v in condition.swept.items() if k in self._task_keys}
        names = []
        if "tasks" not in self.compare:
            if len(self._games) > 1 or swept.pop("game", None):
                names.append(condition.game_name)
            for name in _TASK_OPTIONS:
                if isinstance(value := condition.options.get(name), str):
                    swept.pop(f"options.{name}", None)
                    names.append(value)
        return ", ".join([*names, label_of(ONLY_CONDITION, swept)] if swept else names)

    def method_of(self, condition: Condition) -> str:
        swept = {k: v for k, v in condition.swept.items() if k not in self._task_keys}
        return label_of(condition.name, swept).replace("algorithm=", "")

    def by_task(self) -> dict[str, dict[str, Condition]]:
        """And then by method."""
        tasks: dict[str, dict[str, Condition]] = defaultdict(dict)
        for condition in self.conditions:
            tasks[self.task_of(condition)][self.method_of(condition)] = condition
        return tasks

    @property
    def _task_keys(self) -> Sequence[str]:
        return tuple(self.compare.get("tasks", _TASK_KEYS))
