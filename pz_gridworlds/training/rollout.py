"""What an algorithm learns from: a rollout of all worlds, and minibatches of it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..engine.definition.observations import each
from ..policies.networks.network import Inputs, Tensors
from ..policies.specs import ALONE
from .assignment import chosen_first, rows_of
from .policy_group import PolicyGroup
from .worlds import Readings, Worlds


class Rollout:
    """Some steps of every world, as tensors led by (steps, worlds, agents).

    Any such tensor that you set as an attribute is in its minibatches too, under that name.
    The observations are written over by the next rollout, so clone what you keep.

    Attributes:
        obs: What each agent observed before a step: a tensor, or a dict by sensor. Where roles
            differ in their spaces, it is a dict by role, as are the next three.
        next_obs: What it observed after the step, before any restart.
        actions: What it did. Continuous actions are on a scale from -1 to 1.
        logits: Its network's outputs when it acted, which are the means of continuous actions.
        log_probs: Those of its actions.
        values: Its value before the step.
        next_values: Its value after the step, which is 0 if it has terminated.
        rewards: The game's.
        learnt_rewards: What `Algorithm.rewards` has made of them, times `reward_scale`.
        terminated: Whether its episode has ended in this step, by the rules.
        truncated: Whether its time has run out in this step.
        active: Whether a learner has played this step. Finished agents and snapshots are not.
        infos: The game's, by name.
        world_done: Whether a world's episode has ended, led by (steps, worlds).
        state: With a central critic, the state before a step, led by (steps, worlds).
        next_state: The state after the step, before any restart.
    """

    log_probs: Tensor
    values: Tensor
    next_values: Tensor
    learnt_rewards: Tensor

    def __init__(self, worlds: Worlds) -> None:
        """The trainer makes it, from the `worlds` that have just played."""
        self.worlds, self.groups = worlds, list["GroupRollout"]()
        columns, self.world_done, self.active = worlds.results()
        self.rewards, self.terminated = columns["reward"], columns["terminated"]
        self.truncated, self.unshaped_rewards = columns["truncated"], columns["unshaped_reward"]
        self.infos = {name: columns[name] for name in worlds.info_names}

    if TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None: ...

    def __getattr__(self, name: str) -> Any:
        if name in ("obs", "next_obs", "actions", "logits"):
            if len(self.groups) == 1:
                return getattr(self.groups[0], name)
            return {role: own for group in self.groups for role, own in group.by_role(name).items()}
        if name in ("state", "next_state") and (state := self.worlds.state):
            return state.now[:-1] if name == "state" else after_step(state, self.world_done)
        raise AttributeError(f"A rollout has no {name!r}")

    @property
    def parts(self) -> list[Batch]:
        """All of it, as a batch for each set of roles with the same spaces.

        These are led by (steps, worlds, those roles' agents).
        """
        return [group.whole() for group in self.groups]

    def minibatches(self, size: int) -> Iterator[Batch]:
        """Returns one pass over all active steps, with about `size` of each policy in a minibatch.

        A network with memory gets whole sequences, and any other single steps.
        """
        for group in self.groups:
            yield from group.minibatches(size)

    def policy_mean(self, values: Tensor) -> Tensor:
        """Returns, in place of each of the `values`, their mean over its policy's active steps."""
        means = [group.member_means(values) for group in self.groups]
        return rows_of(torch.cat([*means, values.new_zeros(1)]), self.members)

    @cached_property
    def members(self) -> Tensor:
        """The number of the policy that has played each step. Snapshots have one past the last."""
        count, first = sum(len(group.policies.members) for group in self.groups), 0
        members = torch.full((self.active.numel() + 1,), count, device=self.active.device)
        for group in self.groups:
            numbers = first + torch.arange(len(group.cells), device=members.device)
            group.write_cells(numbers[:, None].expand_as(group.cells), members)
            first += len(numbers)
        return members[:-1].view_as(self.active)


class GroupRollout:
    """The part of a rollout that one group of policies has played.

    `rows` says where each member's steps lie among the group's tensors, once these are flat, and
    `cells` where they lie among those of all agents. Both are (members, steps × sequences).
    """

    def __init__(
        self,
        rollout: Rollout,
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
        return rows // agents * all_agents + rows_of(self.agents, rows % agents)

    def by_member(self, values: Tensor) -> Tensor:
        """From (steps, worlds, all agents) to (members, steps × sequences)."""
        return rows_of(values.flatten(), self.cells)

    def member_means(self, values: Tensor) -> Tensor:
        return (self.by_member(values) * self.weights).sum(dim=1)

    def write_cells(self, values: Tensor, flat: Tensor) -> None:
        """From (members, steps × sequences). `flat` has a last entry more, for the padding."""
        targets = self.cells.masked_fill(~self.is_real, len(flat) - 1)
        flat.index_copy_(0, targets.flatten(), values.flatten())

    def spread(self, values: Tensor) -> Tensor:
        """From (members, steps × sequences, ...) to (steps, worlds, agents, ...)."""
        size, rest = self.shape.numel(), values.shape[2:]
        if not self.policies.learners.is_plain:
            targets = self.rows.masked_fill(~self.is_real, size).flatten()
            padded = values.new_zeros(size + 1, *rest)
            values = padded.index_copy(0, targets, values.flatten(0, 1))[:-1]
        return values.reshape(*self.shape, *rest)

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

    def whole(self) -> Batch:
        rows = torch.arange(self.shape.numel(), device=self.rows.device).view(self.shape)
        mask = rows_of(self.rollout.active.flatten(), self.cells_of(rows))
        return Batch(self, rows, mask, self.memory, by_member=False)

    def minibatches(self, size: int) -> Iterator[Batch]:
        (members, sequences, memory_size), steps = self.memory.shape, self.shape[0]
        units = self.is_active
        if memory_size:
            units = units.view(members, steps, sequences).any(dim=1)
        places, is_chosen = chosen_first(units, shuffled=True)
        most = self.is_active.sum(dim=1).max() if units.device.type == "cpu" else steps * sequences
        count = min(max(int(most) // size, 1), places.shape[1])
        for part in range(count):
            own, mask, memory = places[:, part::count], is_chosen[:, part::count], self.memory
            if memory_size:
                memory = memory.gather(1, own[..., None].expand(-1, -1, memory_size))
                starts = sequences * torch.arange(steps, device=own.device)[:, None]
                own = (starts + own[:, None]).flatten(1)
                mask = mask.repeat(1, steps) & self.is_active.gather(1, own)
            yield Batch(self, self.rows.gather(1, own), mask, memory)

    @cached_property
    def _starts(self) -> Tensor:
        """For each step of each world, flat."""
        return torch.cat([self.rollout.worlds.starts(0), self.rollout.world_done[:-1].flatten()])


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
        by_member: bool = True,
    ) -> None:
        """The trainer makes it from some `rows` of a `group`, of which some are `active`.

        `memory` is from before their first step. `by_member` says that policies lead their axes.
        """
        self.group, self.active, self._rows = group, active, rows
        self._memory, self._is_by_member = memory, by_member

    def __getattr__(self, name: str) -> Any:
        group, rollout = self.group, self.group.rollout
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
    def inputs(self) -> Inputs:
        """For the network."""
        rows = self._rows if self._is_by_member else self.group.rows
        return self.group.inputs(rows, self._memory)

    @cached_property
    def weights(self) -> Tensor:
        """(members, steps), for a mean over each member's active steps."""
        if not self._is_by_member:
            return self.group.weights
        return self.active / self.active.sum(dim=1, keepdim=True).clamp(min=1)

    def by_member(self, tensor: Tensor) -> Tensor:
        """Returns a `tensor` with the network's leading axes in place of this batch's."""
        return tensor if self._is_by_member else rows_of(tensor.flatten(0, 2), self.group.rows)

    def from_members(self, tensor: Tensor) -> Tensor:
        """Returns a `tensor` with this batch's leading axes in place of the network's."""
        return tensor if self._is_by_member else self.group.spread(tensor)

    @cached_property
    def _cells(self) -> Tensor:
        return self.group.cells_of(self._rows)


def after_step(readings: Readings, world_done: Tensor) -> Tensor:
    return _where(world_done, readings.final, readings.now[1:])


def _where(flags: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    return torch.where(flags.view(*flags.shape, *[1] * (chosen.ndim - flags.ndim)), chosen, other)


def _as_given(obs: Tensors) -> Any:
    return obs.get(ALONE, obs)
