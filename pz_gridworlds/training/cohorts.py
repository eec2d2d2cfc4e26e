"""Policies of one shape, which learn side by side in one network, and their pool of snapshots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.roster import Group
from ..policies.networks.building import build
from ..policies.networks.checkpoints import prefixed, under
from ..policies.networks.network import EncoderFactory, Tensors
from ..policies.networks.trained import policy_name
from ..policies.specs import NetworkSpec
from .lanes import Lanes
from .optimisers import Optimiser
from .recipes import Recipe
from .worlds import Worlds


@dataclass(frozen=True)
class Plan:
    """Who is in a cohort: one role, or with `sharing="all"` every role."""

    groups: Sequence[Group]
    facts: dict[str, Any]  # their `interface`
    spec: NetworkSpec


def members_of(groups: Sequence[Group], recipe: Recipe) -> dict[str, str]:
    """Each member's name, and its policy's."""
    agents = ((group.name, agent) for group in groups for agent in group.agents)
    policies = dict.fromkeys(policy_name(recipe.sharing, *each) for each in agents)
    if recipe.population == 1:
        return {name: name for name in policies}
    return {f"{name}.{k}": name for name in policies for k in range(recipe.population)}


class Cohort:
    """`is_learning` is (worlds, agents). Snapshots play the other slots."""

    def __init__(
        self,
        plan: Plan,
        worlds: Worlds,
        is_learning: NDArray[np.bool_],
        recipe: Recipe,
        encoder: EncoderFactory | None,
        device: str,
        rng: np.random.Generator,
    ) -> None:
        self.plan, self.members = plan, members_of(plan.groups, recipe)
        self.snapshots, self._window = 0, recipe.window * recipe.self_play
        seed, count = int(rng.integers(2**63)), len(self.members)
        self.network = build(plan.spec, count, encoder, seed).to(device)
        self.optimiser = Optimiser(self.network, recipe.optimiser)
        self._pool = None
        if self._window:  # member k's snapshots are its members from k * window on
            self._pool = build(plan.spec, count * self._window, encoder).to(device).eval()

        roles = [group.name for group in plan.groups]
        policy_of = {
            a: policy_name(recipe.sharing, g.name, a) for g in plan.groups for a in g.agents
        }
        seats = [
            np.array([policy_of.get(agent) == name for agent in worlds.agents])
            for name in dict.fromkeys(self.members.values())
        ]
        own, others = (
            [np.flatnonzero(mask & s) for s in seats] for mask in (is_learning, ~is_learning)
        )
        if min(map(len, own)) < recipe.population:
            raise ValueError(f"{recipe.worlds} worlds leave some policy no seat. Raise `worlds`")
        self.learners = Lanes(self.network, worlds, roles, own, rng)
        self.opponents = (
            [Lanes(self._pool, worlds, roles, others, rng)]
            if self._pool and any(map(len, others))
            else []
        )

    def take_snapshot(self, weights: Sequence[Tensors] | None = None) -> None:
        """It replaces the oldest, and stands in for any that have yet to be taken."""
        assert self._pool
        first = self.snapshots % self._window
        for member in range(len(self.members)):
            own = weights[member] if weights else self.network.weights_of(member)
            for place in range(first, self._window if self.snapshots < self._window else first + 1):
                self._pool.set_weights(member * self._window + place, own)
        self.snapshots += 1

    @property
    def pool_size(self) -> int:
        return min(self.snapshots, self._window)

    def weights(self) -> Tensors:
        tensors: Tensors = {}
        for member, name in enumerate(self.members):
            tensors |= prefixed(f"policy/{name}", self.network.weights_of(member))
        return tensors

    def all_tensors(self) -> Tensors:
        """With the optimiser's state and the pool, oldest first."""
        tensors = self.weights()
        for member, name in enumerate(self.members):
            tensors |= prefixed(f"optimiser/{name}", self.optimiser.state_of(member))
            for age in range(self.pool_size):
                assert self._pool
                place = (
                    member * self._window + (self.snapshots - self.pool_size + age) % self._window
                )
                tensors |= prefixed(f"pool/{name}/{age}", self._pool.weights_of(place))
        return tensors

    def restore(self, tensors: Tensors, pools: Mapping[str, Sequence[Any]]) -> None:
        for member, name in enumerate(self.members):
            self.network.set_weights(member, under(f"policy/{name}", tensors))
        self.optimiser.restore([under(f"optimiser/{name}", tensors) for name in self.members])
        for age in range(min(len(pools[name]) for name in self.members)):
            self.take_snapshot([under(f"pool/{name}/{age}", tensors) for name in self.members])
