"""A run's policies, their copies and snapshots, and the one way to run them on any steps."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from ..foundation import checks
from ..policies.networks.building import OwnCode, build, usual_settings
from ..policies.networks.checkpoints import prefixed, under
from ..policies.networks.copies import Copies, own_copy
from ..policies.networks.network import IS_SHOWN, MASKED, Forward, Inputs, Network, Tensors
from ..policies.networks.own import refuse_changing_layers, refuse_unsaved_draws
from ..policies.specs import Input, NetworkSpec, by_name
from .assignment import GroupPlan
from .optimisers import Optimiser
from .recipes import CommonRecipe
from .rollout import Axes, Batch, each_tensor

HeadFactory = Callable[[NetworkSpec], Mapping[str, nn.Module]]


class Outputs:
    """What the networks give for a batch, in that batch's own shape.

    Attributes:
        logits: Those of discrete actions, along the last axis, or the means of continuous ones.
        values: The critic's, in the units of the returns.
        features: What the heads of the network have read.
    """

    def __init__(self, network: Network, forward: Forward, axes: Axes | None = None) -> None:
        """The trainer makes it from a `network`'s `forward` pass, and the batch's `axes`."""
        self._network, self._forward = network, forward
        self._to_members = axes.to_members if axes else _unchanged
        self._from_members = axes.from_members if axes else _unchanged

    @cached_property
    def logits(self) -> Tensor:
        return self._from_members(self._forward.logits)

    @cached_property
    def values(self) -> Tensor:
        return self._from_members(self._forward.values)

    @cached_property
    def features(self) -> Tensor:
        if node := self._forward.features.grad_fn:
            node.metadata[IS_SHOWN] = True  # type: ignore[index]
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
        logits = self._to_members(self.logits)
        if self._network.spec.ranges:
            noise = self._network.log_std.exp()[:, None] * torch.randn(
                logits.shape, device=logits.device
            )
            return self._from_members(logits + noise)
        # The first action whose cumulative probability exceeds a uniform number.
        sums = logits.mT.softmax(dim=1).cumsum(dim=1)
        drawn = torch.rand_like(sums[:, -1:]).mul_(sums[:, -1:])
        return self._from_members((sums[:, :-1] <= drawn).sum(dim=1))

    def evaluate_actions(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the log-probabilities of these `actions`, and the policies' entropies."""
        log_probs, entropies = self._network.evaluate_actions(
            self._to_members(self.logits), self._to_members(actions)
        )
        return self._from_members(log_probs), self._from_members(entropies)

    def head(self, name: str, *inputs: Tensor) -> Any:
        """Returns what the head of this `name` gives for the features and any further `inputs`.

        The inputs have the batch's leading axes. The head gets them with one in their place.
        """
        heads = self._network.heads
        head = heads[checks.one_of("head", name, heads)]
        return each_tensor(
            self._from_members, head(*map(self._to_members, (self.features, *inputs)))
        )


def _unchanged(tensor: Tensor) -> Tensor:
    return tensor


class Policies(nn.Module):
    """All the members of a run, as an algorithm's `policies`, or a copy of them.

    Attributes:
        names: The members' names, as `load_policy` takes them.
    """

    def __init__(self, networks: Sequence[Network], names: Sequence[str]) -> None:
        """The trainer makes it from the `networks` of its groups, and their members' `names`."""
        super().__init__()
        self.networks, self.names = nn.ModuleList(networks), list(names)

    def frozen_copy(self) -> Policies:
        """Returns a copy that no loss moves, for `evaluate(steps, policies=...)`."""
        return own_copy(self).requires_grad_(False).eval()

    @torch.no_grad()
    def follow(self, leader: Policies, rate: float) -> None:
        """Move this share of the way, the `rate`, to the weights of `leader`. 1 copies them.

        The running statistics that scale its inputs and values move likewise.
        """
        checks.real_number("The rate of follow", rate, 0, 1)
        ours, theirs = ([*each.parameters(), *each.buffers()] for each in (self, leader))
        for own, other in zip(ours, theirs, strict=True):
            if rate < 1 and own.is_floating_point():
                own.lerp_(other, rate)
            else:
                own.copy_(other)

    def forward(self, steps: Batch, member: str | None = None, after: bool = False) -> Outputs:
        """Returns what `Algorithm.evaluate` does for these `steps`, `member` and `after`."""
        if len(steps.axes) > 1:
            raise ValueError("The roles differ in their spaces, so evaluate each of rollout.parts")
        (axes,) = steps.axes
        network: Any = self.networks[axes.group.number]
        if member is not None:
            place = self.names.index(checks.one_of("member", member, self.names))
            if not 0 <= (place := place - axes.group.first_member) < network.members:
                raise ValueError(
                    f"{member!r} cannot take the steps of {', '.join(axes.group.roles)}, since "
                    "their networks differ"
                )
            network, axes = network.only(place), axes.for_one_member()
        inputs = _inputs_of(steps, network, axes, after)
        if after and network.memory_size:  # each step is then a sequence of its own
            memory = _memories(network, _inputs_of(steps, network, axes))
            starts = inputs.starts.new_zeros((axes.members, 1, memory.shape[1]))
            inputs = inputs._replace(memory=memory, starts=starts)
        return Outputs(network, network(inputs), axes)


def inputs_for(
    network: Network,
    axes: Axes,
    obs: Tensors,
    memory: Tensor,
    starts: Tensor | None,
    state: Tensor | None,
    seats: Tensor | None,
) -> Inputs:
    """On the network's axes, which `memory` has already. The others are as in a batch."""
    obs = {name: axes.to_members(each) for name, each in obs.items()}
    if network.memory_size and starts is not None:
        starts = axes.worlds_to_members(starts).reshape(axes.members, -1, axes.sequences)
    if network.critic and state is not None and seats is not None:
        return Inputs(obs, memory, starts, axes.worlds_to_members(state), axes.to_members(seats))
    return Inputs(obs, memory, starts)


def _inputs_of(steps: Batch, network: Network, axes: Axes, after: bool = False) -> Inputs:
    """A method may have set any of the tensors, and compiled layers trust their shapes."""
    spec, worlds = network.spec, axes.shape[:2]
    name, obs = ("next_obs", by_name(steps.next_obs)) if after else ("obs", by_name(steps.obs))
    if obs.keys() != spec.inputs.keys():
        raise ValueError(f"{name} must have the sensors {list(spec.inputs)}, not {list(obs)}")
    is_ours = spec.encoder == "built_in"
    for sensor, given in spec.inputs.items():
        obs[sensor] = _checked(name, obs[sensor], axes.shape, given if is_ours else None)
    memory, starts, state, seats = axes.memory_to_members(steps.memory), None, None, None
    if network.memory_size:
        memory = _checked("memory", memory, (*memory.shape[:2], network.memory_size))
        starts = _checked("starts", steps.starts, worlds).bool()
    if network.critic and (state := steps.next_state if after else steps.state) is not None:
        state, seats = _checked("state", state, worlds, spec.state), steps.seats
    return inputs_for(network, axes, obs, memory, starts, state, seats)


def _checked(name: str, tensor: Any, lead: Sequence[int], given: Input | None = None) -> Tensor:
    wanted = (*lead, *given.shape) if given else tuple(lead)
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a tensor, not a {type(tensor).__name__}")
    if (tensor.shape if given else tensor.shape[: len(lead)]) != wanted:
        raise ValueError(f"{name} is shaped {tuple(tensor.shape)}, where {wanted} is needed")
    if given and given.form in ("kinds", "planes") and tensor.dtype != torch.uint8:
        if tensor.is_floating_point():
            raise TypeError(f"{name} holds kinds, which are whole numbers, not {tensor.dtype}")
        return tensor.to(torch.uint8)
    return tensor


def _memories(network: Network, inputs: Inputs) -> Tensor:
    """(members, steps × sequences, size): the memory after each step."""
    memory, memories = inputs.memory, []
    count = memory.shape[1]
    for step, starts in enumerate(inputs.starts.split(1, dim=1)):
        obs = {k: each[:, step * count : (step + 1) * count] for k, each in inputs.obs.items()}
        memories.append(memory := network(Inputs(obs, memory, starts)).memory)
    return torch.cat(memories, dim=1)


class PolicyGroup:
    """Policies of one shape, which learn side by side in one network, and their snapshots."""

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
        spec, count = plan.spec, len(self.members)
        self.network = build(spec, count, code, seed)
        refuse_changing_layers(self.network, has_ratios=hasattr(recipe, "clip_range"))
        refuse_unsaved_draws(self.network, lambda: build(spec, 1, code, seed ^ 1))
        with usual_settings():
            self.network.check_rows()
        made = [heads(spec) for _ in range(count)]
        for name in made[0]:
            self.network.heads[name] = Copies(count, iter(own[name] for own in made).__next__, spec)
        self.network.to(device)
        self.optimiser = Optimiser(self.network, recipe.optimiser)
        self.pool = None
        if recipe.self_play:
            self.pool = Pool(build(spec, count * recipe.window, code).to(device), recipe.window)
        self._earlier_scale: list[Tensor] = []

    @torch.no_grad()
    def follow_returns(self, part: Batch, returns: Tensor) -> None:
        if scale := self.network.value_scale:
            (axes,) = part.axes
            self._earlier_scale = self._earlier_scale or [each.clone() for each in scale.buffers()]
            scale.follow(axes.to_members(returns), axes.flags_to_members(part.active).float())

    @torch.no_grad()
    def finish_update(self, part: Batch, resting: Collection[str]) -> None:
        """The running statistics follow a rollout, but for those of the `resting` members."""
        network, (axes,) = self.network, part.axes
        places = [place for place, name in enumerate(self.members) if name in resting]
        if network.has_statistics:
            mask = axes.flags_to_members(part.active).float()
            for place in places:
                mask[place].zero_()
            network.update_statistics(_inputs_of(part, network, axes), mask)
        if network.value_scale and self._earlier_scale:
            for now, earlier in zip(
                network.value_scale.buffers(), self._earlier_scale, strict=True
            ):
                for place in places:
                    now[place] = earlier[place]
            self._earlier_scale = []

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


class Pool:
    """Self-play's snapshots. Learner `k`'s are the members of `network` from `k * window` on."""

    def __init__(self, network: Network, window: int) -> None:
        self.network, self._window, self._taken = network.eval(), window, 0

    def __len__(self) -> int:
        return min(self._taken, self._window)

    def add(self, weights: Sequence[Tensors]) -> None:
        """A snapshot of each learner replaces its oldest, and stands in for any yet to be taken."""
        first = self._taken % self._window
        places = range(first, self._window if self._taken < self._window else first + 1)
        for learner, own in enumerate(weights):
            for place in places:
                self.network.set_weights(learner * self._window + place, own)
        self._taken += 1

    def snapshots_of(self, learner: int) -> list[Tensors]:
        """The oldest comes first."""
        places = ((self._taken - len(self) + age) % self._window for age in range(len(self)))
        return [self.network.weights_of(learner * self._window + place) for place in places]

    def state_dict(self) -> Tensors:
        return {"taken": torch.tensor(self._taken)}

    def load_state_dict(self, state: Tensors) -> None:
        """Move the snapshots to the places that they had after so many were taken."""
        learners = range(self.network.members // self._window)
        by_age = copy.deepcopy(list(zip(*map(self.snapshots_of, learners), strict=True)))
        self._taken = int(state["taken"]) - len(by_age)
        for weights in by_age:
            self.add(weights)
