"""The loop that fills a rollout. On a GPU, nothing in it waits for the device."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ..policies.networks.network import Forward, Inputs
from .algorithms.base import Algorithm
from .assignment import Assignment, chosen_first, is_surely_empty, rows_of
from .group_rollout import GroupRollout
from .guard import Guard
from .outputs import Outputs
from .policy_group import PolicyGroup
from .rollout import Rollout
from .worlds import Worlds

_ESTIMATES = ("values", "next_values", "log_probs")


@torch.no_grad()
def play(
    worlds: Worlds, groups: Sequence[PolicyGroup], algorithm: Algorithm, guard: Guard
) -> list[Player]:
    worlds.begin()
    players = [
        Player(worlds, group, number, algorithm, guard) for number, group in enumerate(groups)
    ]
    moving = [each for group in groups for each in group.assignments if each.moves]
    for step in range(worlds.steps):
        worlds.step(step, [player.act(step) for player in players])
        for assignment in moving:
            assignment.reseat(worlds.starts(step + 1))
    return players


@torch.no_grad()
def rollout_of(worlds: Worlds, players: Sequence[Player]) -> Rollout:
    rollout = Rollout(worlds)
    size = rollout.active.numel() + 1  # the last entry takes the padding
    tensors = {name: torch.zeros(size, device=worlds.device) for name in _ESTIMATES}
    for player in players:
        rollout.groups.append(played := player.finish(rollout))
        for name, values in player.estimates(played).items():
            played.write_cells(values, tensors[name])
    for name, flat in tensors.items():
        setattr(rollout, name, flat[:-1].view_as(rollout.active))
    return rollout


def inputs_at(worlds: Worlds, number: int, assignment: Assignment, step: int) -> Inputs:
    """One step of the policy group with this number, for its network."""
    obs = {name: assignment.of_slots(each.now[step]) for name, each in worlds.obs[number].items()}
    starts = None
    if assignment.network.memory_size:
        starts = assignment.of_worlds(worlds.starts(step))[:, None]
    inputs = Inputs(obs, assignment.memory, starts)
    if worlds.state is None or assignment.network.critic is None:
        return inputs
    seats = rows_of(worlds.seats, worlds.column_tensors[number]).expand(worlds.shape[0], -1)
    return inputs._replace(
        state=assignment.of_worlds(worlds.state.now[step]), seats=assignment.of_slots(seats)
    )


class Player:
    """One group of policies, through one rollout."""

    def __init__(
        self, worlds: Worlds, group: PolicyGroup, number: int, algorithm: Algorithm, guard: Guard
    ) -> None:
        self._worlds, self._group, self._number = worlds, group, number
        self._algorithm, self._guard = algorithm, guard
        spec, self._shape = group.network.spec, (worlds.shape[0], len(worlds.columns[number]))
        slots, numbers = self._shape[0] * self._shape[1] + 1, [spec.outputs] * bool(spec.ranges)
        dtype = torch.float32 if spec.ranges else torch.int64
        self._actions = torch.zeros(
            (worlds.steps, slots, *numbers), dtype=dtype, device=worlds.device
        )
        self._memories = [group.learners.memory]
        self._slots: list[Tensor] = []
        self._logits: list[Tensor] = []
        self._values: list[Tensor] = []

    def act(self, step: int) -> Tensor:
        """The actions for the game, shaped (worlds, this group's agents)."""
        learners, snapshots = self._group.learners, self._group.snapshots
        outputs = self._play(learners, step)
        self._slots.append(learners.slots)
        self._logits.append(outputs.logits)
        self._values.append(self._algorithm.value_of(outputs))
        self._memories.append(learners.memory)
        if snapshots:
            self._play(snapshots, step)
        actions = torch.unflatten(self._actions[step, :-1], 0, self._shape)
        if (scale := self._group.action_scale) is None:
            return actions
        # One that is not finite stops the run when the update's figures are read.
        return torch.addcmul(scale[0], actions.nan_to_num(0, 0, 0), scale[1])

    def finish(self, rollout: Rollout) -> GroupRollout:
        actions = torch.unflatten(self._actions[:, :-1], 1, self._shape).contiguous()
        slots = torch.stack(self._slots, dim=1)
        group = GroupRollout(rollout, self._group, self._number, slots, self._memories[0], actions)
        if self._group.snapshots:
            is_learner = group.layout.from_members(group.is_real)
            is_active = rollout.active.index_select(2, group.agents) & is_learner
            rollout.active.index_copy_(2, group.agents, is_active)
        return group

    def estimates(self, group: GroupRollout) -> dict[str, Tensor]:
        """Each is (members, steps × sequences)."""
        learners, logits = self._group.learners, torch.cat(self._logits, dim=1)
        group.logits = group.layout.from_members(logits)
        actions = rows_of(group.actions.flatten(0, 2), group.rows)
        last = self._value(inputs_at(self._worlds, self._number, learners, self._worlds.steps))
        values = torch.cat([*self._values, last], dim=1)
        terminated = group.by_member(group.rollout.terminated) & group.is_real
        truncated = group.by_member(group.rollout.truncated) & group.is_real
        next_values = values[:, last.shape[1] :].masked_fill(terminated, 0)
        if not is_surely_empty(truncated):
            next_values = self._bootstrapped(group, next_values, truncated)
        log_probs, _ = learners.network.evaluate_actions(logits, actions)
        return {
            "values": values[:, : -last.shape[1]],
            "next_values": next_values,
            "log_probs": log_probs,
        }

    def _bootstrapped(self, group: GroupRollout, next_values: Tensor, truncated: Tensor) -> Tensor:
        """An episode that a time limit has cut short is worth what its last observation is."""
        places, is_truncated = chosen_first(truncated, shuffled=False)
        memories = torch.cat(self._memories[1:], dim=1)
        memory = memories.gather(1, places[..., None].expand(-1, -1, memories.shape[2]))
        values = self._value(group.inputs(group.rows.gather(1, places), memory, after=True))
        spare = next_values.shape[1]  # a place for the padding
        padded = torch.nn.functional.pad(next_values, (0, 1))
        return padded.scatter_(1, places.masked_fill(~is_truncated, spare), values)[:, :-1]

    def _play(self, assignment: Assignment, step: int) -> Outputs:
        network = assignment.network
        forward: Forward = network(inputs_at(self._worlds, self._number, assignment, step))
        outputs, assignment.memory = Outputs(network, forward), forward.memory
        shape = (*assignment.slots.shape, *self._actions.shape[2:])
        actions = self._guard.checked("act", self._algorithm.act(outputs), shape)
        assignment.write(actions.to(self._actions.dtype), self._actions[step])
        return outputs

    def _value(self, inputs: Inputs) -> Tensor:
        network = self._group.network
        return self._algorithm.value_of(Outputs(network, network(inputs)))
