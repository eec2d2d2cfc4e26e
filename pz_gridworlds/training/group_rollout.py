"""The part of a rollout that one group of policies has played, as its network takes it."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..engine.definition.observations import each
from ..policies.networks.network import Inputs, Tensors
from ..policies.specs import ALONE
from .assignment import rows_of
from .policy_group import PolicyGroup
from .worlds import Readings


class Layout(NamedTuple):
    """Between the axes (steps, worlds, agents) and the network's, (members, steps × sequences)."""

    shape: torch.Size
    places: Tensor  # on the network's axes: where each entry lies on the others, once flat
    is_real: Tensor  # the rest is padding
    is_plain: bool  # one member has all, in order

    def by_member(self, tensor: Tensor) -> Tensor:
        flat = tensor.flatten(0, 2)
        return flat[None] if self.is_plain else rows_of(flat, self.places)

    def from_members(self, tensor: Tensor) -> Tensor:
        size, rest = self.shape.numel(), tensor.shape[2:]
        if not self.is_plain:
            targets = self.places.masked_fill(~self.is_real, size).flatten()
            padded = tensor.new_zeros(size + 1, *rest)
            tensor = padded.index_copy(0, targets, tensor.flatten(0, 1))[:-1]
        return tensor.reshape(*self.shape, *rest)


class GroupRollout:
    """The part of a rollout that one group of policies has played.

    `rows` says where each member's steps lie among the group's tensors, once these are flat, and
    `cells` where they lie among those of all agents. Both are (members, steps × sequences).
    """

    def __init__(
        self,
        rollout: Any,
        policies: PolicyGroup,
        number: int,
        slots: Tensor,
        memory: Tensor,
        actions: Tensor,
    ) -> None:
        """`slots` is (members, steps, sequences), and `memory` is from before the first step."""
        worlds = rollout.worlds
        self.rollout, self.policies, self.memory, self.actions = rollout, policies, memory, actions
        self.readings, self._columns = worlds.obs[number], worlds.columns[number]
        self.shape = steps, count, agents = actions.shape[:3]
        first_rows = count * agents * torch.arange(steps, device=slots.device)
        self.rows = (first_rows[:, None] + slots).flatten(1)
        self.is_real = policies.learners.is_real.repeat(1, steps)
        self.agents = worlds.column_tensors[number]
        self.cells = self.cells_of(self.rows)
        self.logits: Tensor

    @cached_property
    def is_active(self) -> Tensor:
        return self.by_member(self.rollout.active) & self.is_real

    @cached_property
    def weights(self) -> Tensor:
        """For a mean over each member's active steps."""
        return self.is_active / self.is_active.sum(dim=1, keepdim=True).clamp(min=1)

    @property
    def obs(self) -> Any:
        return _as_given({name: each.now[:-1] for name, each in self.readings.items()})

    @cached_property
    def next_obs(self) -> Any:
        done = self.rollout.world_done
        return _as_given({name: after_step(each, done) for name, each in self.readings.items()})

    def by_role(self, name: str) -> dict[str, Any]:
        roles, worlds = self.policies.plan.roles, self.rollout.worlds
        if len(roles) == 1:
            return {roles[0].name: getattr(self, name)}
        return {
            role.name: each(
                lambda t, at=worlds.places[role.name]: t.index_select(2, at), getattr(self, name)
            )
            for role in roles
        }

    def cells_of(self, rows: Tensor) -> Tensor:
        agents, all_agents = self.shape[2], self.rollout.active.shape[2]
        if agents == all_agents:
            return rows
        cells: Tensor = rows // agents * all_agents + rows_of(self.agents, rows % agents)
        return cells

    def by_member(self, values: Tensor) -> Tensor:
        """From (steps, worlds, all agents) to (members, steps × sequences)."""
        return rows_of(values.flatten(), self.cells)

    def member_means(self, values: Tensor) -> Tensor:
        return (self.by_member(values) * self.weights).sum(dim=1)

    def write_cells(self, values: Tensor, flat: Tensor) -> None:
        """From (members, steps × sequences). `flat` has a last entry more, for the padding."""
        targets = self.cells.masked_fill(~self.is_real, len(flat) - 1)
        flat.index_copy_(0, targets.flatten(), values.flatten())

    @property
    def layout(self) -> Layout:
        is_plain = self.policies.learners.is_plain
        return Layout(self.shape, self.rows, self.is_real, is_plain)

    def inputs(self, rows: Tensor, memory: Tensor, after: bool = False) -> Inputs:
        """For the network, at these rows. With `after`, as they were after their steps."""
        worlds, moments = self.rollout.worlds, rows // self.shape[2]
        is_done = rows_of(self.rollout.world_done.flatten(), moments) if after else None

        def read(readings: Readings, places: Tensor, axes: int) -> Tensor:
            now = rows_of(readings.now[int(after) :].flatten(0, axes), places)
            if is_done is None:
                return now
            return _where(is_done, rows_of(readings.final.flatten(0, axes), places), now)

        starts = None
        if memory.shape[2]:
            starts = rows_of(self._starts, moments) & (not after)
            starts = starts.view(len(rows), -1, memory.shape[1])
        obs = {name: read(each, rows, 2) for name, each in self.readings.items()}
        inputs = Inputs(obs, memory, starts)
        if worlds.state is None or self.policies.network.critic is None:
            return inputs
        seats = rows_of(worlds.seats, rows_of(self.agents, rows % self.shape[2]))
        return inputs._replace(state=read(worlds.state, moments, 1), seats=seats)

    @cached_property
    def _starts(self) -> Tensor:
        """For each step of each world, flat."""
        return torch.cat([self.rollout.worlds.starts(0), self.rollout.world_done[:-1].flatten()])


def after_step(readings: Readings, world_done: Tensor) -> Tensor:
    return _where(world_done, readings.final, readings.now[1:])


def _where(flags: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    return torch.where(flags.view(*flags.shape, *[1] * (chosen.ndim - flags.ndim)), chosen, other)


def _as_given(obs: Tensors) -> Any:
    return obs.get(ALONE, obs)
