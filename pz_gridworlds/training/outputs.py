"""What the networks give for a batch, in that batch's own shape."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ..engine.definition.observations import each
from ..foundation import checks
from ..policies.networks.network import MASKED, Forward, Network

Reshape = Callable[[Tensor], Tensor]


def _unchanged(tensor: Tensor) -> Tensor:
    return tensor


class Outputs:
    """Each step has been through the network of the policy that played it.

    Attributes:
        logits: Those of discrete actions, along the last axis, or the means of continuous ones.
        values: The critic's, in the units of the returns.
        features: What the heads of the network have read.
    """

    def __init__(
        self,
        network: Network,
        forward: Forward,
        by_member: Reshape = _unchanged,
        from_members: Reshape = _unchanged,
    ) -> None:
        """The trainer makes it from a `network`'s `forward` pass.

        `by_member` and `from_members` lead from the batch's axes to the network's, and back.
        """
        self._network, self._forward = network, forward
        self._by_member, self._from_members = by_member, from_members

    @cached_property
    def logits(self) -> Tensor:
        return self._from_members(self._forward.logits)

    @cached_property
    def values(self) -> Tensor:
        return self._from_members(self._forward.values)

    @cached_property
    def features(self) -> Tensor:
        return self._from_members(self._forward.features)

    @property
    def allowed(self) -> Tensor:
        """Shaped like the logits: whether no action mask rules out that action."""
        return self.logits > MASKED

    @property
    def value_variance(self) -> Tensor | float:
        """With `normalise_values`, that of each policy's recent returns. Otherwise 1."""
        scale = self._network.value_scale
        return 1.0 if scale is None else scale.deviation[:, 0].square()

    def sample(self) -> Tensor:
        """Returns actions that are drawn from the policies."""
        logits = self._forward.logits
        if self._network.spec.ranges:
            return self._from_members(self._network.sample(logits, torch.randn_like(logits)))
        # The first action whose cumulative probability exceeds a uniform number.
        sums = logits.mT.softmax(dim=1).cumsum(dim=1)
        drawn = torch.rand_like(sums[:, -1:]).mul_(sums[:, -1:])
        return self._from_members((sums[:, :-1] <= drawn).sum(dim=1))

    def evaluate_actions(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the log-probabilities of these `actions`, and the policies' entropies."""
        log_probs, entropies = self._network.evaluate_actions(
            self._forward.logits, self._by_member(actions)
        )
        return self._from_members(log_probs), self._from_members(entropies)

    def head(self, name: str, *inputs: Tensor) -> Any:
        """Returns what the head of this `name` gives for the features and any further `inputs`.

        The inputs have the batch's leading axes. The head gets them with one in their place.
        """
        heads = self._network.heads
        head = heads[checks.one_of("head", name, heads)]
        return each(self._from_members, head(self._forward.features, *map(self._by_member, inputs)))
