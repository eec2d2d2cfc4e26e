"""Self-play: a pool of each policy's past snapshots, and the seats that they take."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ..policies.networks.network import Network, Tensors
from .recipes import CommonRecipe


class Pool:
    """Learner `k`'s snapshots are the members of `network` from `k * window` on."""

    def __init__(self, network: Network, window: int) -> None:
        self.network, self._window, self._taken = network.eval(), window, 0

    def __len__(self) -> int:
        return min(self._taken, self._window)

    def add(self, weights: Sequence[Tensors]) -> None:
        """A snapshot of each learner replaces its oldest, and stands in for any yet to be taken."""
        first = self._taken % self._window
        places = range(first, self._window if self._taken < self._window else first + 1)
        for learner, own in enumerate(weights):
            for place in places:
                self.network.set_weights(learner * self._window + place, own)
        self._taken += 1

    def snapshots_of(self, learner: int) -> list[Tensors]:
        """The oldest comes first."""
        places = ((self._taken - len(self) + age) % self._window for age in range(len(self)))
        return [self.network.weights_of(learner * self._window + place) for place in places]

    def state_dict(self) -> Tensors:
        return {"taken": torch.tensor(self._taken)}

    def load_state_dict(self, state: Tensors) -> None:
        """Move the snapshots to the places that they had after so many were taken."""
        learners = range(self.network.members // self._window)
        by_age = copy.deepcopy(list(zip(*map(self.snapshots_of, learners), strict=True)))
        self._taken = int(state["taken"]) - len(by_age)
        for weights in by_age:
            self.add(weights)


def learning_slots(teams: NDArray[np.int64], recipe: CommonRecipe) -> NDArray[np.bool_]:
    """(worlds, agents). Some worlds have one team of learners, each team in turn, and snapshots."""
    is_learning = np.ones((recipe.worlds, len(teams)), bool)
    if recipe.self_play:
        if len(sides := np.unique(teams)) < 2:
            raise ValueError("Self-play needs two or more teams that bots do not fill")
        against_pool = round((1 - recipe.latest_share) * recipe.worlds)
        is_learning[:against_pool] = teams == np.resize(sides, against_pool)[:, None]
    return is_learning
