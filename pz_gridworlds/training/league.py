"""Each learner's latest policy, its pool of past ones, and their ratings."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..evaluation.ratings import AVERAGE_RATING, expected_outcome
from ..foundation import checks
from ..policies.policy import Actor

_RATING_STEP = 4.0  # small, since hundreds of worlds report at once


@dataclass(eq=False)
class Player:
    act: Actor
    rating: float = AVERAGE_RATING


class League:
    """`latest` gives each learner's name a function from observations to actions, or a
    policy with memory.

    An opponent is the latest policy with probability `latest_share`, and otherwise one
    of that learner's last `window` snapshots.
    """

    def __init__(
        self, latest: Mapping[str, Actor], window: int = 10, latest_share: float = 0.5
    ) -> None:
        window = checks.whole_number("window", window, 1, np.inf)
        self.latest_share = checks.real_number("latest_share", latest_share, 0, 1)
        self.latest = {name: Player(act) for name, act in latest.items()}
        self.pools: dict[str, deque[Player]] = {name: deque(maxlen=window) for name in latest}

    def add_snapshot(self, name: str, frozen: Actor) -> Player:
        """Add a `frozen` policy to the pool of the learner of this `name`.

        Returns:
            Its player, which keeps the learner's present rating for good, and so anchors later
            ones.
        """
        self.pools[name].append(Player(frozen, self.latest[name].rating))
        return self.pools[name][-1]

    def draw(self, name: str, rng: np.random.Generator) -> Player:
        """Returns the latest policy of this `name` or one of its snapshots, drawn from `rng`."""
        pool = self.pools[name]
        if not pool or rng.random() < self.latest_share:
            return self.latest[name]
        return pool[rng.integers(len(pool))]

    def record(self, name: str, outcome: float, opponents: list[Player]) -> None:
        """Rate the learner of this `name` by an `outcome` against `opponents`.

        It is 1, a half or 0. Games against nothing but the latest policies do not count.
        """
        if any(opponent not in self.latest.values() for opponent in opponents):
            player, rating = self.latest[name], np.mean([other.rating for other in opponents])
            player.rating += _RATING_STEP * float(outcome - expected_outcome(player.rating, rating))
