"""Self-play: a pool of each policy's past snapshots, and the seats of snapshots and bots."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..engine.definition.game import Game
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


class Slots(NamedTuple):
    """Who plays each agent of each world. All are shaped (worlds, agents)."""

    is_learning: NDArray[np.bool_]
    is_snapshot: NDArray[np.bool_]
    bots: NDArray[np.int64]  # the number of any bot, and otherwise 0


def slots_for(game: Game, teams: NDArray[np.int64], recipe: CommonRecipe) -> Slots:
    """Some worlds have one team of learners, each team in turn, beside snapshots or a bot."""
    shares, sides = recipe.bot_shares or {}, np.unique(teams)
    if (recipe.self_play or shares) and len(sides) < 2:
        what = "Self-play" if recipe.self_play else "bot_shares"
        raise ValueError(f"{what} needs two or more teams that bots do not fill")
    ends = np.rint(np.cumsum([0, *shares.values()]) * recipe.worlds).astype(int)
    bots = np.repeat([game.bot_number(name) for name in shares], np.diff(ends)).astype(int)
    if rare := [
        name
        for name, worlds in zip(shares, np.diff(ends), strict=True)
        if shares[name] and not worlds
    ]:
        raise ValueError(f"The share of {rare[0]!r} is less than one world. Raise it, or `worlds`")
    bots = np.pad(bots, (recipe.worlds - len(bots), 0))
    against_pool = round((1 - recipe.latest_share) * (bots == 0).sum()) * recipe.self_play
    has_snapshots = np.arange(recipe.worlds) < against_pool
    is_other = teams != np.resize(sides, recipe.worlds)[:, None]
    is_snapshot, seated = is_other & has_snapshots[:, None], is_other * bots[:, None]
    return Slots(~is_snapshot & (seated == 0), is_snapshot, seated)
