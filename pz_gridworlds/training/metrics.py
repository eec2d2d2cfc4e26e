"""What has happened to each member, in each seat, since the log's last rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.game import Game
from ..engine.runtime.simulation import UNSHAPED
from .cohorts import Cohort
from .worlds import Step, Worlds


class Tally:
    """Episodes that a head start has shortened are left out of the sums over episodes."""

    def __init__(
        self, game: Game, worlds: Worlds, cohorts: Sequence[Cohort], is_short: NDArray[np.bool_]
    ) -> None:
        self._worlds, self._cohorts, self._is_whole = worlds, cohorts, ~is_short
        self._infos = game.measures.infos
        self.measures = ["mean_return", "unshaped_return", *self._infos]
        self.members = [name for cohort in cohorts for name in cohort.members]
        self._running = np.zeros((len(self.measures), *worlds.shape))
        self._were_restarts = True
        self._clear()

    def add(self, step: Step, playing: NDArray[np.bool_]) -> None:
        """The lanes still sit where they did in this step."""
        infos, members = step.infos, len(self.members) + 1  # the last stands for all snapshots
        if self._were_restarts:
            self._seat_members()
        values = (step.rewards, infos.get(UNSHAPED, step.rewards), *(infos[n] for n in self._infos))
        for running, value in zip(self._running, values, strict=True):
            running += value
        self._rewards += np.bincount(
            self._member_of.ravel(), (step.rewards * playing).ravel(), members
        )
        if (ended := (step.terminated | step.truncated) & self._is_whole[:, None]).any():
            places = self._member_of[ended], np.nonzero(ended)[1]
            np.add.at(self._sums, places, self._running[:, ended].T)
            np.add.at(self._episodes, places, 1)
        if (done := infos["world_done"]).any():
            self._running[:, done], self._is_whole[done], self._were_restarts = 0, True, True

    def add_update(
        self, cohort: Cohort, figures: dict[str, NDArray[Any]], steps: NDArray[Any]
    ) -> None:
        for index, name in enumerate(cohort.members):
            self._steps[self.members.index(name)] += steps[index]
            for key, values in figures.items():
                if steps[index] and np.isfinite(values[index]):
                    self._figures[name][key].append(values[index])

    def rows(self) -> list[dict[str, Any]]:
        """One for each member, without the figures that nothing has yet been obs of."""
        rows = []
        for index, name in enumerate(self.members):
            episodes, sums = self._episodes[index], self._sums[index]
            row: dict[str, Any] = {"policy": name, "episodes": int(episodes.sum())}
            row |= {key: float(np.mean(values)) for key, values in self._figures[name].items()}
            if self._steps[index]:
                row["mean_reward"] = float(self._rewards[index] / self._steps[index])
            if episodes.any():
                row |= zip(self.measures, (sums.sum(axis=0) / episodes.sum()).tolist(), strict=True)
            for seat in np.flatnonzero(episodes):
                keys = (f"{key}/{self._worlds.agents[seat]}" for key in self.measures)
                row |= zip(keys, (sums[seat] / episodes[seat]).tolist(), strict=True)
            rows.append(row)
        self._clear()
        return rows

    def _seat_members(self) -> None:
        self._member_of, self._were_restarts = np.full(self._worlds.shape, len(self.members)), False
        for cohort in self._cohorts:
            lanes, first = cohort.learners, self.members.index(next(iter(cohort.members)))
            self._member_of.put(lanes.slots[lanes.is_real], first + np.nonzero(lanes.is_real)[0])

    def _clear(self) -> None:
        shape = len(self.members) + 1, self._worlds.shape[1]
        self._rewards, self._steps = np.zeros(shape[0]), np.zeros(shape[0])
        self._episodes, self._sums = np.zeros(shape), np.zeros((*shape, len(self.measures)))
        self._figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
