"""The loop that fills a rollout. On a GPU, nothing in it waits for the device."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any

import torch
from torch import Tensor

from ..environments.worlds import Outcomes, Worlds
from ..policies.networks.acting import CompiledPlayer, Table, draw_noise, plays_compiled
from ..policies.networks.checkpoints import prefixed
from ..policies.networks.compiled import moves
from ..policies.networks.compiled.chains import Chain, Pace
from ..policies.networks.compiled.scripts import Script
from ..policies.networks.network import Inputs, Network, Tensors
from ..policies.specs import as_given
from .algorithms.base import Algorithm, acts_as_ours, acts_by_sampling, checked
from .assignment import Assignment, GroupSeats
from .policies import Outputs, PolicyGroup, inputs_for
from .rollout import (
    BY_ROLE,
    Axes,
    GroupIndex,
    Rollout,
    agents_at,
    chosen_first,
    each_tensor,
    is_surely_empty,
    joined,
    of_each_member,
    whole_teams,
)


@dataclass
class _Trace:
    """One network's play, step by step, on its own axes."""

    axes: list[Axes]  # these two have an entry more, from after the last step
    memories: list[Tensor]
    logits: list[Tensor] = field(default_factory=list)
    values: list[Tensor] = field(default_factory=list)
    log_probs: Tensor | None = None  # of all steps, if sampling has given them


class Collector:
    """`play` fills fixed buffers, so that a GPU can replay it. `rollout` makes data of them."""

    def __init__(
        self,
        worlds: Worlds,
        groups: Sequence[PolicyGroup],
        seats: Sequence[GroupSeats],
        algorithm: Algorithm,
    ) -> None:
        self._worlds, self._algorithm = worlds, algorithm
        self._count = sum(len(group.members) for group in groups)
        self._learners: list[_Player] = []
        self._snapshots: dict[int, _Player] = {}  # by their group's number
        self._actions = [
            _Actions(worlds, g.network, s.group) for g, s in zip(groups, seats, strict=True)
        ]
        # Inference mode is quicker, but a user's code may keep tensors to learn from.
        is_ours = all(g.network.spec.encoder == "built_in" for g in groups) and acts_as_ours(
            algorithm
        )
        self._acting = (
            torch.inference_mode if is_ours and worlds.device.type == "cpu" else nullcontext
        )
        for group, (index, learners, snapshots) in zip(groups, seats, strict=True):
            self._learners.append(_Player(worlds, group.network, index, learners))
            if snapshots and group.pool is not None:
                self._snapshots[index.number] = _Player(
                    worlds, group.pool.network, index, snapshots
                )
        everyone = (*self._learners, *self._snapshots.values())
        self._players = sorted(everyone, key=lambda player: player.group.number)

    @torch.no_grad()
    def play(self) -> None:
        self._worlds.begin()
        for player in self._players:
            player.begin()
        if acts_by_sampling(self._algorithm) and all(p.compiles() for p in self._players):
            self._play_compiled()
        else:
            self._play_in_torch()
        for player in self._players:
            player.finish()

    @torch.no_grad()
    def rollout(self) -> Rollout:
        outcomes = self._worlds.outcomes()
        parts = [self._estimates(player, outcomes) for player in self._learners]
        own: dict[str, Any] = {"axes": tuple(part.pop("axes") for part in parts)}
        groups = [player.group for player in self._learners]
        for name in parts[0]:
            tensors = [part[name] for part in parts]
            if name in BY_ROLE and len(parts) > 1:
                own[name] = _by_role(tensors, groups, dim=1 if name == "memory" else 2)
            else:
                own[name] = joined(tensors, [group.agents for group in groups])
        return Rollout(
            **own,
            rewards=outcomes.rewards,
            unshaped_rewards=outcomes.unshaped_rewards,
            learnt_rewards=outcomes.rewards,
            terminated=outcomes.terminated,
            truncated=outcomes.truncated,
            active=outcomes.playing & (own["members"] < self._count),
            seats=self._worlds.seats.repeat(*outcomes.starts.shape, 1),
            infos=outcomes.infos,
            starts=outcomes.starts,
            world_done=outcomes.world_done,
            state=outcomes.state,
            next_state=outcomes.next_state,
        )

    @torch.no_grad()
    def calibrate(self) -> None:
        """Start the running statistics from the first observations."""
        playing = self._worlds.playing(slice(-1, None))
        for player in self._learners:
            player.begin()
            mask = player.trace.axes[0].flags_to_members(agents_at(playing, player.group.agents))
            player.network.update_statistics(player.inputs(self._worlds.steps), mask.float())

    def state_dict(self) -> Tensors:
        """The seats and memories, between two rollouts."""
        state: Tensors = {}
        for number, player in enumerate(self._players):
            state |= prefixed(str(number), {"slots": player.slots, "memory": player.memory})
        return state

    def load_state_dict(self, state: Tensors) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])

    def _play_in_torch(self) -> None:
        for step in range(self._worlds.steps):
            with self._acting():
                actions = [self._act(learners, step) for learners in self._learners]
            self._worlds.step(step, actions)
            for player in self._players:
                player.reseat(step + 1)

    def _play_compiled(self) -> None:
        """The same in one call, or in one for each step if Python has work between them."""
        worlds, script = self._worlds, Script(self._worlds.steps)
        players = [p.compiled(self._actions[p.group.number]) for p in self._players]
        for player in players:
            player.add_to(script)
        has_worlds = worlds.add_to(script, [actions.add_to(script) for actions in self._actions])
        stretch = worlds.steps if has_worlds and not any(p.moves for p in self._players) else 1
        for first in range(0, worlds.steps, stretch):
            steps = range(first, first + stretch)
            draw_noise(players, steps)
            script.run(steps)
            if not has_worlds:
                worlds.step(first, [actions.for_the_game(first) for actions in self._actions])
            for step, own in product(steps, self._players):
                own.reseat(step + 1)
        for own, player in zip(self._players, players, strict=True):
            own.take_trace(player)

    def _act(self, learners: _Player, step: int) -> Tensor:
        """The actions for the game, shaped (worlds, this group's agents)."""
        outputs = self._choose(learners, step)
        learners.trace.logits.append(outputs.logits)
        learners.trace.values.append(self._algorithm.value_of(outputs))
        if snapshots := self._snapshots.get(learners.group.number):
            self._choose(snapshots, step)
        return self._actions[learners.group.number].for_the_game(step)

    def _choose(self, player: _Player, step: int) -> Outputs:
        outputs, actions = player.outputs(step), self._actions[player.group.number]
        shape = (*player.slots.shape, *actions.numbers)
        chosen = checked(self._algorithm, "act", self._algorithm.act(outputs), shape)
        actions.write(step, chosen, player.targets)
        return outputs

    def _estimates(self, player: _Player, outcomes: Outcomes) -> dict[str, Any]:
        """One group's part of a rollout, for its own agents."""
        group, network, trace = player.group, player.network, player.trace
        axes = _in_a_row(trace.axes[:-1])
        obs, next_obs = outcomes.obs[group.number], outcomes.next_obs[group.number]
        terminated, truncated = (
            axes.flags_to_members(agents_at(flags, group.agents))
            for flags in (outcomes.terminated, outcomes.truncated)
        )
        last = self._value(network, player.inputs(self._worlds.steps))
        values = torch.cat([*trace.values, last], dim=1)
        next_values = values[:, axes.sequences :].masked_fill(terminated, 0)
        if not is_surely_empty(truncated):  # such an episode is worth what its last observation is
            final = self._final_values(player, axes, truncated, outcomes)
            next_values = torch.where(truncated, final, next_values)
        actions, logits = self._actions[group.number].all_steps(), torch.cat(trace.logits, dim=1)
        if (log_probs := trace.log_probs) is None:
            log_probs, _ = network.evaluate_actions(logits, axes.to_members(actions))
        # Counted back from the number of those who are no learners, who get the zeros.
        numbers = torch.arange(group.members, device=values.device) + group.first_member
        members = (numbers - self._count)[:, None].expand_as(log_probs)
        members = axes.from_members(members) + self._count
        if outcomes.are_partners is not None:  # what the learners chose there was never played
            are_partners = agents_at(outcomes.are_partners, group.agents)
            members = members.masked_fill(are_partners, self._count)
            taken = self._actions[group.number].from_the_game(outcomes.actions_taken[group.number])
            actions[are_partners] = taken[are_partners]
        return {
            "axes": axes,
            "obs": as_given(obs),
            "next_obs": as_given(next_obs),
            "actions": actions,
            "logits": axes.from_members(logits),
            "memory": trace.axes[0].from_members(trace.memories[0])[0].clone(),
            "log_probs": axes.from_members(log_probs),
            "values": axes.from_members(values[:, : -axes.sequences]),
            "next_values": axes.from_members(next_values),
            "members": members,
        }

    def _final_values(
        self, player: _Player, axes: Axes, truncated: Tensor, outcomes: Outcomes
    ) -> Tensor:
        """Shaped like `truncated`, and valid where that is true."""
        group, size = player.group, player.group.team_size
        teams = chosen_first(truncated.view(axes.members, -1, size).any(dim=2))
        own, is_chosen = whole_teams(*teams, size)
        places = own if axes.places is None else axes.places.gather(1, own)
        inputs = inputs_for(
            player.network,
            Axes(group, axes.shape, axes.members, own.shape[1], places),
            outcomes.next_obs[group.number],
            of_each_member(torch.cat(player.trace.memories[1:], dim=1), own),
            torch.zeros_like(outcomes.starts),
            outcomes.next_state,
            player.seats.expand(axes.shape),
        )
        spare = truncated.shape[1]  # a place for the padding
        values = self._value(player.network, inputs)
        padded = values.new_zeros(axes.members, spare + 1)
        return padded.scatter_(1, own.masked_fill(~is_chosen, spare), values)[:, :-1]

    def _value(self, network: Network, inputs: Inputs) -> Tensor:
        return self._algorithm.value_of(Outputs(network, network(inputs)))


class _Actions:
    """Those of one group's agents in each step, whichever of its players have chosen them."""

    def __init__(self, worlds: Worlds, network: Network, group: GroupIndex) -> None:
        spec, shape = network.spec, (worlds.count, len(group.agents))
        self.numbers = (spec.outputs,) if spec.ranges else ()
        dtype = torch.float32 if spec.ranges else torch.int64
        size = (worlds.steps, shape[0] * shape[1] + 1, *self.numbers)  # a last row for any padding
        self.padded = padded = torch.zeros(size, dtype=dtype, device=worlds.device)
        self._all = torch.unflatten(padded[:, :-1], 1, shape)
        self._padded, self._steps = padded.unbind(), self._all.unbind()
        self._scale = (
            [worlds.tensor(t).float() for t in network.action_scale] if spec.ranges else []
        )

    def write(self, step: int, actions: Tensor, targets: Tensor | None) -> None:
        if targets is None:
            self._steps[step].copy_(actions.reshape_as(self._steps[step]))
        else:
            self._padded[step].index_copy_(0, targets, actions.flatten(0, 1).to(self._all.dtype))

    def for_the_game(self, step: int) -> Tensor:
        if not self._scale:
            return self._steps[step]
        # One that is not finite stops the run when the update's figures are read.
        middle, reach = self._scale
        return torch.addcmul(middle, self._steps[step].nan_to_num(0, 0, 0), reach)

    def add_to(self, script: Script) -> Tensor:
        """Gives a tensor in which the script leaves each step's `for_the_game`."""
        if not self._scale:
            return self.padded[:, :-1]
        chain, scaled = self._scaling
        script.add_chain(
            chain, {}, {"chosen": self.padded[:, :-1], "scaled": scaled}, rows=scaled.shape[1]
        )
        return scaled

    @cached_property
    def _scaling(self) -> tuple[Chain, Tensor]:
        chain, scaled = Chain(), torch.empty(self.padded[:, :-1].shape, dtype=torch.float64)
        out = chain.tensor("scaled", Pace.ROW, self.numbers, scaled.dtype)
        chosen = chain.tensor("chosen", Pace.ROW, self.numbers)
        moves.rescale(chain, out, chosen, *map(chain.constant, self._scale))
        return chain, scaled

    def from_the_game(self, actions: Tensor) -> Tensor:
        if not self._scale:
            return actions
        middle, reach = self._scale
        return ((actions.float() - middle) / reach).nan_to_num(0)

    def all_steps(self) -> Tensor:
        return self._all.clone(memory_format=torch.contiguous_format)


class _Player:
    """The members of one network in their slots: a group's learners, or its snapshots."""

    def __init__(
        self, worlds: Worlds, network: Network, group: GroupIndex, assignment: Assignment
    ) -> None:
        self._worlds, self.network, self.group = worlds, network, group
        self._is_real, self._policies = assignment.is_real, assignment.policies
        # These two last from one rollout to the next, and change in place.
        self.slots = assignment.slots
        self.memory = torch.zeros((*self.slots.shape, network.memory_size), device=worlds.device)
        self.seats = worlds.seats.index_select(0, group.agents).expand(1, worlds.count, -1)
        self.targets: Tensor | None = None  # `slots` once flat, unless it has them all in order
        self.moves = len(self.slots) > self._policies
        self._compiled: CompiledPlayer | None = None

    def begin(self) -> None:
        self.trace = _Trace([self._sit(self.slots.clone())], [self.memory.clone()])

    def inputs(self, step: int) -> Inputs:
        """With the seats and the memory that the trace has reached."""
        obs, state = self._worlds.before(step, self.group.number)
        starts = self._worlds.starts(step) if self.network.memory_size else None
        memory, axes = self.trace.memories[-1], self.trace.axes[-1]
        return inputs_for(self.network, axes, obs, memory, starts, state, self.seats)

    def outputs(self, step: int) -> Outputs:
        forward = self.network(self.inputs(step))
        self.trace.memories.append(forward.memory)
        return Outputs(self.network, forward)

    def compiles(self) -> bool:
        obs, _ = self._worlds.before(0, self.group.number)
        by_slot = {name: each.flatten(1, 2) for name, each in obs.items()}
        return not self.network.critic and plays_compiled(self.network, by_slot)

    def compiled(self, actions: _Actions) -> CompiledPlayer:
        """Its compiled form, with the seats and the memory that it has begun with."""
        if self._compiled is None:
            table = Table(*self._worlds.all_steps(self.group.number), actions.padded)
            self._compiled = CompiledPlayer(self.network, table, self.slots, self.group.is_plain)
            self._sit(self.slots)
        self._compiled.memories[0] = self.memory
        return self._compiled

    def take_trace(self, played: CompiledPlayer) -> None:
        self.trace.memories += played.memories[1:].unbind()
        self.trace.logits.append(played.logits.transpose(0, 1).flatten(1, 2))
        self.trace.values.append(self.network.as_returns(played.values.transpose(0, 1).flatten(1)))
        if not played.is_continuous:
            self.trace.log_probs = played.log_probs.transpose(0, 1).flatten(1).clone()

    def reseat(self, step: int) -> None:
        """Where episodes start, the members of each policy exchange its teams at random."""
        axes = self.trace.axes[-1]
        if self.moves and axes.places is not None:
            starts = self._worlds.starts(step)
            if not is_surely_empty(starts):
                is_moving = axes.worlds_to_members(starts) & self._is_real
                axes = self._sit(self._exchanged(axes.places, is_moving))
        self.trace.axes.append(axes)

    def finish(self) -> None:
        self.memory.copy_(self.trace.memories[-1])
        if (slots := self.trace.axes[-1].places) is not None:
            self.slots.copy_(slots)

    def _exchanged(self, slots: Tensor, is_moving: Tensor) -> Tensor:
        size = self.group.team_size
        teams = slots.view(self._policies, -1, size)
        is_moving = is_moving.view_as(teams)[..., 0]
        places = (~is_moving).to(torch.uint8).argsort(dim=1, stable=True)
        keys = torch.rand(is_moving.shape, device=slots.device).masked_fill_(~is_moving, 2)
        drawn = of_each_member(teams, keys.argsort(dim=1, stable=True))
        return teams.scatter(1, places[..., None].expand_as(teams), drawn).view_as(slots)

    def _sit(self, slots: Tensor) -> Axes:
        """Move to these slots. Gives the axes of one step there."""
        if not self.group.is_plain:  # the padding goes one past the last slot
            self.targets = slots.masked_fill(~self._is_real, self.seats.numel()).flatten()
            if self._compiled:
                self._compiled.places.copy_(slots)
                self._compiled.targets.view(-1).copy_(self.targets)
        members, sequences = slots.shape
        axes = partial(Axes, self.group, tuple(self.seats.shape), members, sequences)
        return axes() if self.group.is_plain else axes(slots, self._is_real)


def _in_a_row(steps: Sequence[Axes]) -> Axes:
    """From the axes of each step to those of them all."""
    first = steps[0]
    _, worlds, agents = first.shape
    axes = partial(Axes, first.group, (len(steps), worlds, agents), first.members, first.sequences)
    if first.is_real is None:
        return axes()
    slots = torch.stack([each.places for each in steps if each.places is not None], dim=1)
    firsts = worlds * agents * torch.arange(len(steps), device=slots.device)
    return axes((firsts[:, None] + slots).flatten(1), first.is_real.repeat(1, len(steps)))


def _by_role(values: Sequence[Any], groups: Sequence[GroupIndex], dim: int) -> dict[str, Any]:
    """From a value for each group."""
    return {
        role: each_tensor(partial(torch.index_select, dim=dim, index=places), value)
        if len(group.roles) > 1
        else value
        for value, group in zip(values, groups, strict=True)
        for role, places in group.roles.items()
    }
