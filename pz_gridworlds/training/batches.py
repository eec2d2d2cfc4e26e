"""Minibatches: the parts of a rollout that go through the networks in one call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ..engine.definition.observations import each
from ..policies.networks.network import Inputs
from .assignment import chosen_first, rows_of
from .group_rollout import GroupRollout, Layout


class Batch:
    """Some steps of a rollout, for one call of the networks, with the rollout's attributes.

    Its tensors share their leading axes with `active`. In a minibatch these are
    (policies, steps), and what is not active is padding.
    """

    def __init__(
        self,
        group: GroupRollout,
        rows: Tensor,
        active: Tensor,
        memory: Tensor,
        layout: Layout | None = None,
    ) -> None:
        """The trainer makes it from some `rows` of a `group`, of which some are `active`.

        `memory` is from before their first step. With a `layout`, their axes are a rollout's.
        """
        self._group, self.active, self._rows = group, active, rows
        self._memory, self._layout = memory, layout

    def __getattr__(self, name: str) -> Any:
        group, rollout = self._group, self._group.rollout
        if name in ("obs", "next_obs", "actions", "logits"):
            whole, rows, axes = getattr(group, name), self._rows, 3
        elif name in ("state", "next_state", "world_done"):
            whole, rows, axes = getattr(rollout, name), self._rows // group.shape[2], 2
        else:
            whole, rows, axes = getattr(rollout, name), self._cells, 3

        def take(tensor: Any) -> Tensor:
            leads = (group.shape[:axes], rollout.active.shape[:axes])
            if not isinstance(tensor, Tensor) or tensor.shape[:axes] not in leads:
                raise TypeError(f"rollout.{name} must be led by {tuple(leads[1])} to be in a batch")
            return rows_of(tensor.flatten(0, axes - 1), rows)

        value = vars(self)[name] = each(take, whole)
        return value

    @cached_property
    def _inputs(self) -> Inputs:
        return self._group.inputs(self._by_member(self._rows), self._memory)

    @cached_property
    def _weights(self) -> Tensor:
        """(members, steps), for a mean over each member's active steps."""
        active = self._by_member(self.active)
        active = active & self._layout.is_real if self._layout else active
        return active / active.sum(dim=1, keepdim=True).clamp(min=1)

    @cached_property
    def _cells(self) -> Tensor:
        return self._group.cells_of(self._rows)

    def _by_member(self, tensor: Tensor) -> Tensor:
        return self._layout.by_member(tensor) if self._layout else tensor

    def _from_members(self, tensor: Tensor) -> Tensor:
        return self._layout.from_members(tensor) if self._layout else tensor


class WorldBatch:
    """All steps and agents of some worlds, with a rollout's attributes and its axes.

    Attributes:
        parts: A batch for each set of roles with the same spaces, led by (steps, worlds, their
            agents).
    """

    def __init__(self, groups: Sequence[GroupRollout], first: int, stride: int) -> None:
        """The trainer makes it from a rollout's `groups`: the `first` world, and on by `stride`."""
        self._rollout, self._worlds = groups[0].rollout, slice(first, None, stride)
        self.parts = [of_worlds(group, first, stride) for group in groups]

    def __getattr__(self, name: str) -> Any:
        return self._own(getattr(self._rollout, name))

    def join(self, tensors: Sequence[Tensor]) -> Tensor:
        """Returns one tensor for all agents, from `tensors` that has one for each of `parts`."""
        if len(self.parts) == 1:
            return tensors[0]
        agents = torch.cat([part._group.agents for part in self.parts])
        return torch.cat(list(tensors), dim=2).index_select(2, agents.argsort())

    def _own(self, value: Any) -> Any:
        return each(self._own, value) if isinstance(value, dict) else value[:, self._worlds]


def of_worlds(group: GroupRollout, first: int = 0, stride: int = 1) -> Batch:
    """All steps of every `stride`th world."""
    rows = torch.arange(group.shape.numel(), device=group.rows.device).view(group.shape)
    rows, layout, memory = rows[:, first::stride], group.layout, group.memory
    if stride > 1:
        sequences, places, is_real = group.policies.learners.in_worlds(first, stride)
        memory = _of_sequences(memory, sequences)
        steps, slots = len(rows), rows[0].numel()
        first_places = slots * torch.arange(steps, device=rows.device)
        places = (first_places[:, None] + places[:, None]).flatten(1)
        layout = Layout(rows.shape, places, is_real.repeat(1, steps), layout.is_plain)
    active = rows_of(group.rollout.active.flatten(), group.cells_of(rows))
    return Batch(group, rows, active, memory, layout)


def shuffled(group: GroupRollout, size: int) -> Iterator[Batch]:
    """All active steps, with about `size` of each member in a batch."""
    (members, sequences, memory_size), steps = group.memory.shape, group.shape[0]
    units = group.is_active
    if memory_size:
        units = units.view(members, steps, sequences).any(dim=1)
    places, is_chosen = chosen_first(units, shuffled=True)
    most = group.is_active.sum(dim=1).max() if units.device.type == "cpu" else steps * sequences
    count = min(max(int(most) // size, 1), places.shape[1])
    for part in range(count):
        own, mask, memory = places[:, part::count], is_chosen[:, part::count], group.memory
        if memory_size:
            memory = _of_sequences(memory, own)
            starts = sequences * torch.arange(steps, device=own.device)[:, None]
            own = (starts + own[:, None]).flatten(1)
            mask = mask.repeat(1, steps) & group.is_active.gather(1, own)
        yield Batch(group, group.rows.gather(1, own), mask, memory)


def _of_sequences(memory: Tensor, sequences: Tensor) -> Tensor:
    return memory.gather(1, sequences[..., None].expand(-1, -1, memory.shape[2]))
