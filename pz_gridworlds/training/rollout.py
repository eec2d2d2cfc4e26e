"""What an algorithm learns from: some steps of all worlds."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from .assignment import rows_of
from .batches import Batch, WorldBatch, of_worlds, shuffled
from .group_rollout import GroupRollout, after_step
from .worlds import Worlds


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
        self.worlds, self.groups = worlds, list[GroupRollout]()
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
        return [of_worlds(group) for group in self.groups]

    def minibatches(self, size: int) -> Iterator[Batch]:
        """Returns one pass over all active steps, with about `size` of each policy in a minibatch.

        A network with memory gets whole sequences, and any other single steps.
        """
        for group in self.groups:
            yield from shuffled(group, size)

    def world_batches(self, size: int) -> Iterator[WorldBatch]:
        """Returns one pass in which each minibatch holds whole worlds, as mixing values needs.

        A minibatch has about `size` steps of each policy, inactive ones included.
        """
        if any(group.policies.learners.moves for group in self.groups):
            raise ValueError("A population changes its seats, so its batches cannot hold worlds")
        most = max(group.rows.shape[1] for group in self.groups)
        count = min(max(most // size, 1), self.active.shape[1])
        for first in range(count):
            yield WorldBatch(self.groups, first, count)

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
