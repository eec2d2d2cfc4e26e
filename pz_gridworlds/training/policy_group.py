"""Policies of one shape, which learn side by side in one network, and their snapshots."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from ..engine.definition.roster import Group
from ..policies.networks.building import OwnCode, build
from ..policies.networks.checkpoints import prefixed, under
from ..policies.networks.copies import Copies
from ..policies.networks.network import Tensors
from ..policies.networks.trained import policy_name
from ..policies.specs import NetworkSpec
from .assignment import Assignment
from .optimisers import Optimiser
from .recipes import CommonRecipe
from .self_play import Pool

HeadFactory = Callable[[NetworkSpec], Mapping[str, nn.Module]]


@dataclass(frozen=True)
class GroupPlan:
    """The roles whose networks have one spec, and each role's `interface`."""

    roles: Sequence[Group]
    facts: Mapping[str, dict[str, Any]]
    spec: NetworkSpec

    def policies(self, recipe: CommonRecipe) -> dict[str, str]:
        """Each agent's policy, in the order of the seats."""
        seats = sorted(
            (s, g.name, a) for g in self.roles for s, a in zip(g.seats, g.agents, strict=True)
        )
        return {agent: policy_name(recipe.sharing, role, agent) for _, role, agent in seats}

    def members(self, recipe: CommonRecipe) -> dict[str, tuple[str, str]]:
        """Each member's name, with the names of its policy and of a role that it plays."""
        roles = {agent: role.name for role in self.roles for agent in role.agents}
        policies = {policy: roles[agent] for agent, policy in self.policies(recipe).items()}
        suffixes = [f".{k}" for k in range(recipe.population)] if recipe.population > 1 else [""]
        return {name + end: (name, role) for name, role in policies.items() for end in suffixes}


class PolicyGroup:
    def __init__(
        self,
        plan: GroupPlan,
        recipe: CommonRecipe,
        code: OwnCode,
        heads: HeadFactory,
        device: torch.device,
        seed: int,
    ) -> None:
        self.plan, self.members = plan, plan.members(recipe)
        self._recipe, self._device = recipe, device
        count = len(self.members)
        self.network = build(plan.spec, count, code, seed)
        _refuse_changing_layers(self.network, has_ratios=hasattr(recipe, "clip_range"))
        made = [heads(plan.spec) for _ in range(count)]
        for name in made[0]:
            self.network.heads[name] = Copies(count, iter(own[name] for own in made).__next__)
        self.network.to(device)
        self.optimiser = Optimiser(self.network, recipe.optimiser)
        scale = self.network.action_scale if plan.spec.ranges else None
        self.action_scale = scale and [
            torch.from_numpy(each).to(device, torch.float32) for each in scale
        ]
        self.pool = None
        if recipe.self_play:
            self.pool = Pool(
                build(plan.spec, count * recipe.window, code).to(device), recipe.window
            )

    def seat(
        self,
        is_learning: NDArray[np.bool_],
        is_snapshot: NDArray[np.bool_],
        phases: NDArray[np.int64],
        rng: np.random.Generator,
    ) -> None:
        """The first two are shaped (worlds, this group's agents)."""
        policies = np.array(list(self.plan.policies(self._recipe).values()))
        own, others = (
            [np.flatnonzero(slots & (policies == name)) for name in dict.fromkeys(policies)]
            for slots in (is_learning, is_snapshot)
        )
        if min(map(len, own)) < self._recipe.population:
            raise ValueError(f"{len(phases)} worlds leave some policy no seat. Raise `worlds`")
        rest = phases, len(policies), self._device, rng
        self.learners, self.snapshots = Assignment(self.network, own, *rest), None
        if self.pool is not None and any(map(len, others)):
            self.snapshots = Assignment(self.pool.network, others, *rest)

    @property
    def assignments(self) -> list[Assignment]:
        return [self.learners, self.snapshots] if self.snapshots else [self.learners]

    def take_snapshot(self) -> None:
        assert self.pool is not None
        self.pool.add([self.network.weights_of(member) for member in range(len(self.members))])

    def weights(self) -> Tensors:
        tensors: Tensors = {}
        for member, name in enumerate(self.members):
            tensors |= prefixed(f"policy/{name}", self.network.weights_of(member))
        return tensors

    def all_tensors(self) -> Tensors:
        """With the optimiser's state and the pool."""
        tensors = self.weights()
        for member, name in enumerate(self.members):
            tensors |= prefixed(f"optimiser/{name}", self.optimiser.state_of(member))
            for age, snapshot in enumerate(self.pool.snapshots_of(member) if self.pool else ()):
                tensors |= prefixed(f"pool/{name}/{age}", snapshot)
        return tensors

    def restore(self, tensors: Tensors, pools: Mapping[str, Sequence[Any]]) -> None:
        for member, name in enumerate(self.members):
            self.network.set_weights(member, under(f"policy/{name}", tensors))
        self.optimiser.restore([under(f"optimiser/{name}", tensors) for name in self.members])
        if self.pool is not None:
            for age in range(min(len(pools[name]) for name in self.members)):
                self.pool.add([under(f"pool/{name}/{age}", tensors) for name in self.members])


def _refuse_changing_layers(network: nn.Module, has_ratios: bool) -> None:
    """Those with which a policy would not learn as the policy that it has played."""
    for layer in network.modules():
        name = type(layer).__name__
        if isinstance(layer, _BatchNorm) and (layer.training or layer.running_mean is None):
            raise ValueError(
                f"The network's {name} does batch normalisation, so an agent's action would "
                "depend on other agents and worlds. Use LayerNorm or GroupNorm, or freeze its "
                "running statistics with .eval()."
            )
        if has_ratios and layer.training and _dropout_rate(layer):
            raise ValueError(
                f"The network's {name} has dropout, so PPO's ratios would measure that noise, "
                "and not how far the policy has moved. Set its rate to 0, or call .eval() on it."
            )


def _dropout_rate(layer: nn.Module) -> float:
    if isinstance(layer, nn.RNNBase | nn.MultiheadAttention):
        return layer.dropout
    return layer.p if isinstance(layer, _DropoutNd) else 0
