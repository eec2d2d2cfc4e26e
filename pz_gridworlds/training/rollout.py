"""What an algorithm learns from, as plain data, and how its axes map to those of the networks.

A rollout's axes are (steps, worlds, agents). A network's are (members, steps × sequences), where a
sequence is a line of experience with its own memory. Members with fewer sequences are padded.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..engine.definition.observations import each
from ..policies.networks.compiled.moves import take_rows, takes_rows

T = TypeVar("T")
B = TypeVar("B", bound="Batch")
Select = Callable[[Tensor], Tensor]

BY_ROLE = ("obs", "next_obs", "actions", "logits", "memory")  # where roles differ in their spaces
BY_WORLD = ("starts", "world_done", "state", "next_state")  # without an axis of agents
_SOURCE = "_source"


@dataclass(frozen=True, eq=False)
class GroupIndex:
    """Which of a rollout's agents and members belong to one group of policies."""

    number: int
    agents: Tensor  # its places among all agents
    roles: dict[str, Tensor]  # each role's places among its own agents
    first_member: int
    members: int
    team_size: int  # the neighbouring agents that its network takes together
    most_agents: int  # of one world, that one member may play
    is_plain: bool  # its only member plays all its agents in every world


@dataclass(frozen=True, eq=False)
class Axes:
    """Between the leading axes of one group's steps, `shape`, and those of its network."""

    group: GroupIndex
    shape: tuple[int, ...]  # (steps, worlds, agents), or in a minibatch the network's own
    members: int
    sequences: int
    # On the network's axes: each entry's place among the steps, once flat, and whether it is no
    # padding. Without them, the steps are in the network's order already.
    places: Tensor | None = None
    is_real: Tensor | None = None

    @classmethod
    def of(cls, group: GroupIndex, members: Tensor) -> Axes:
        """From the member that has played each step. Each gets a sequence for each of its seats."""
        steps, worlds, agents = shape = tuple(members.shape)
        if group.is_plain:
            return cls(group, shape, 1, worlds * agents)
        numbers = torch.arange(group.members, device=members.device) + group.first_member
        plays = members.flatten(1) == numbers[:, None, None]
        size = group.team_size
        teams, is_chosen = chosen_first(plays.any(dim=1)[:, ::size])
        most = worlds * group.most_agents // size
        seats, is_chosen = whole_teams(teams[:, :most], is_chosen[:, :most], size)
        places = at_every_step(seats, steps, worlds * agents)
        is_real = plays.flatten(1).gather(1, places) & is_chosen.repeat(1, steps)
        return cls(group, shape, group.members, seats.shape[1], places, is_real)

    def for_one_member(self) -> Axes:
        """Those with which a single member takes all the steps."""
        if len(self.shape) == 3:
            return Axes(self.group, self.shape, 1, self.shape[1] * self.shape[2])
        places = torch.arange(math.prod(self.shape), device=self.group.agents.device)
        places = places.view(self.members, -1, self.sequences).transpose(0, 1).reshape(1, -1)
        return Axes(self.group, self.shape, 1, self.members * self.sequences, places)

    def to_members(self, tensor: Tensor) -> Tensor:
        if self.places is not None:
            return rows_of(tensor, self.places, len(self.shape))
        return tensor if len(self.shape) == 2 else tensor.flatten(0, 2)[None]

    def from_members(self, tensor: Tensor) -> Tensor:
        """Steps that no member has played hold zeros."""
        size, rest = math.prod(self.shape), tensor.shape[2:]
        if self.places is None:
            return tensor if len(self.shape) == 2 else tensor.reshape(*self.shape, *rest)
        places = self.places
        if self.is_real is not None:
            places = places.masked_fill(~self.is_real, size)  # a last row takes the padding
        padded = tensor.new_zeros(size + 1, *rest)
        padded.index_copy_(0, places.flatten(), tensor.flatten(0, 1))
        return padded[:-1].view(*self.shape, *rest)

    def worlds_to_members(self, tensor: Tensor) -> Tensor:
        """For a tensor that has one entry for all the agents of a world."""
        if len(self.shape) == 2:
            return self.to_members(tensor)
        if self.places is None:
            return self.to_members(tensor[:, :, None].expand(*self.shape, *tensor.shape[2:]))
        return rows_of(tensor, self.places // self.shape[2], 2)

    def memory_to_members(self, memory: Tensor) -> Tensor:
        if self.places is None or len(self.shape) == 2:
            return memory.reshape(self.members, self.sequences, memory.shape[2])
        return rows_of(memory, self.places[:, : self.sequences], 2)

    def flags_to_members(self, flags: Tensor) -> Tensor:
        """No padding is flagged."""
        flags = self.to_members(flags)
        return flags if self.is_real is None else flags & self.is_real


class _Source(NamedTuple):
    """What a batch is a part of. Its fields are copied when first read, as most never are."""

    whole: Batch  # as it was when the part was chosen
    of_agents: Select
    of_worlds: Select | None


class _Field(Generic[T]):
    """A field of a batch. It is asked only for one that the batch does not hold yet."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, batch: Batch | None, owner: type) -> T:
        if batch is None:
            raise AttributeError(self._name)  # which tells a dataclass that it has no default
        if self._name not in (own := vars(batch)):
            whole, of_agents, of_worlds = own[_SOURCE]
            value, select = (
                getattr(whole, self._name),
                of_worlds if self._name in BY_WORLD else of_agents,
            )
            own[self._name] = each(select, value) if select and value is not None else value
        return own[self._name]  # type: ignore[no-any-return]

    if TYPE_CHECKING:

        def __set__(self, batch: Batch, value: T) -> None: ...


class _Members(_Field[Tensor]):
    """A batch's `axes` follow from them, so new ones would be ignored."""

    def __set__(self, batch: Batch, value: Tensor) -> None:
        if vars(batch).keys() & {self._name, _SOURCE}:
            raise AttributeError("members cannot be set. Use evaluate(steps, member=NAME)")
        vars(batch)[self._name] = value


@dataclass(eq=False, repr=False, kw_only=True)
class Batch:
    """Some steps, for one call of the networks. It is data: keep it, copy it, or set its tensors.

    Its tensors share their leading axes with `active`. In a minibatch these are (policies, steps),
    and what is not active is padding.

    Attributes:
        obs: What each agent observed before a step: a tensor, or a dict by sensor.
        next_obs: What it observed after the step, before any restart.
        actions: What it did. Continuous actions are on a scale from -1 to 1.
        logits: Its network's outputs when it acted, which are the means of continuous actions.
        memory: Its network's, before the first step and before `starts` clears it. It has no
            axis of steps.
        log_probs: Those of its actions.
        values: Its value before the step.
        next_values: Its value after the step, which is 0 if it has terminated.
        rewards: The game's.
        unshaped_rewards: The game's, before any shaping.
        learnt_rewards: What `Algorithm.rewards` has made of them, times `reward_scale`.
        terminated: Whether its episode has ended in this step, by the rules.
        truncated: Whether its time has run out in this step.
        active: Whether a learner has played this step. Finished agents and snapshots are not.
        members: Who has played it, as a place in `policies.names`. Others have one past the last.
        seats: The agent's place among all of the game's, bots included.
        infos: The game's, by name.
        starts: Whether a world's episode starts with this step. Outside a minibatch, this and the
            next three are led by (steps, worlds).
        world_done: Whether it has ended in this step.
        state: The global state before the step, if the algorithm needs it, and otherwise None.
        next_state: The state after the step, before any restart.
        axes: The trainer's map from these axes to those of the networks.
    """

    obs: _Field[Any] = _Field()
    next_obs: _Field[Any] = _Field()
    actions: _Field[Any] = _Field()
    logits: _Field[Any] = _Field()
    memory: _Field[Any] = _Field()
    log_probs: _Field[Tensor] = _Field()
    values: _Field[Tensor] = _Field()
    next_values: _Field[Tensor] = _Field()
    rewards: _Field[Tensor] = _Field()
    unshaped_rewards: _Field[Tensor] = _Field()
    learnt_rewards: _Field[Tensor] = _Field()
    terminated: _Field[Tensor] = _Field()
    truncated: _Field[Tensor] = _Field()
    active: _Field[Tensor] = _Field()
    members: _Members = _Members()
    seats: _Field[Tensor] = _Field()
    infos: _Field[dict[str, Tensor]] = _Field()
    starts: _Field[Tensor] = _Field()
    world_done: _Field[Tensor] = _Field()
    state: _Field[Tensor | None] = _Field()
    next_state: _Field[Tensor | None] = _Field()
    axes: tuple[Axes, ...]  # for each group of policies

    if TYPE_CHECKING:  # what the built-in algorithms add
        advantages: Tensor = field(init=False)
        returns: Tensor = field(init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in attribute_names(self)}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} led by {tuple(self.active.shape)}>"

    def _selection(
        self, kind: type[B], of_agents: Select, of_worlds: Select | None, **given: Any
    ) -> B:
        """With the selected part of each tensor, apart from those that are `given`."""
        batch, whole, lead = object.__new__(kind), object.__new__(type(self)), self.active.shape
        vars(whole).update(vars(self))
        vars(batch).update(given, _source=_Source(whole, of_agents, of_worlds))
        for name, value in added_attributes(self).items():
            if is_led_by(value, lead):
                setattr(batch, name, each(of_agents, value))
            elif is_led_by(value, lead[:2]):
                setattr(batch, name, each(of_worlds, value) if of_worlds else value)
        return batch


_FIELDS = dict.fromkeys(each_field.name for each_field in fields(Batch))


@dataclass(eq=False, repr=False, kw_only=True)
class WorldBatch(Batch):
    """All steps and agents of some worlds, as tensors led by (steps, worlds, agents).

    Where roles differ in their spaces, `obs`, `next_obs`, `actions`, `logits` and `memory` are
    dicts by role.
    """

    @property
    def parts(self) -> list[Batch]:
        """A batch for each set of roles with the same spaces, with only those roles' agents."""
        if len(self.axes) == 1:
            return [self]
        parts = []
        for axes in self.axes:
            own = {name: _of_group(self, name, axes.group) for name in BY_ROLE}
            select = partial(torch.index_select, dim=2, index=axes.group.agents)
            parts.append(self._selection(Batch, select, None, axes=(axes,), **own))
        return parts

    def join(self, tensors: Sequence[Tensor]) -> Tensor:
        """Returns one tensor for all agents, from `tensors` that has one for each of `parts`."""
        return joined(tensors, [axes.group.agents for axes in self.axes])


@dataclass(eq=False, repr=False, kw_only=True)
class Rollout(WorldBatch):
    """Some steps of every world. It owns its tensors, so it stays as it is if you keep it.

    Any tensor with its leading axes that you set as an attribute is in its batches too.
    """

    def minibatches(self, size: int) -> Iterator[Batch]:
        """Returns one pass over all active steps, with about `size` of each policy in a minibatch.

        A network with memory gets whole sequences, and a joint one whole teams.
        """
        for part in self.parts:
            yield from _shuffled(part, size)

    def world_batches(self, size: int) -> Iterator[WorldBatch]:
        """Returns one pass in which each minibatch holds whole worlds, as mixing values needs.

        A minibatch has about `size` steps of each policy, inactive ones included.
        """
        steps, worlds, _ = self.active.shape
        count = min(max(steps * max(axes.sequences for axes in self.axes) // size, 1), worlds)
        for first in range(count):
            yield self._of_worlds(slice(first, None, count))

    def policy_mean(self, values: Tensor) -> Tensor:
        """Returns, in place of each of the `values`, their mean over its policy's active steps."""
        (means,) = Averages(self, [values]).means()
        return rows_of(torch.constant_pad_nd(means, (0, 1)), self.members)

    def _of_worlds(self, worlds: slice) -> WorldBatch:
        def select(tensor: Tensor) -> Tensor:
            return tensor[:, worlds].clone()

        axes = axes_for([axes.group for axes in self.axes], select(self.members))
        memory = each_tensor(lambda tensor: tensor[worlds].clone(), self.memory)
        select = partial(each_tensor, select)
        return self._selection(WorldBatch, select, select, axes=axes, memory=memory)


def _shuffled(part: Batch, size: int) -> Iterator[Batch]:
    """A minibatch is made of units: one team's agents, in one step or with memory in all."""
    (axes,) = part.axes
    is_active, team_size = axes.flags_to_members(part.active), axes.group.team_size
    memory = axes.memory_to_members(part.memory) if part.memory.shape[2] else None
    steps = 1 if memory is None else axes.shape[0]
    units = is_active
    if steps * team_size > 1:
        units = is_active.view(axes.members, steps, -1, team_size).any(dim=(1, 3))
    if is_surely_empty(units):
        return
    chosen, is_chosen = chosen_first(units, shuffled=True)
    most = is_active.sum(dim=1).max() if units.device.type == "cpu" else is_active.shape[1]
    count = min(max(int(most) // size, 1), chosen.shape[1])
    for first in range(count):
        own, active = (each[:, first::count].contiguous() for each in (chosen, is_chosen))
        own, active = whole_teams(own, active, team_size)
        sequences = own.shape[1]
        if memory is None:
            own_memory = part.memory.new_empty((*own.shape, 0))
        else:
            own_memory = of_each_member(memory, own)
            own, active = at_every_step(own, steps, axes.sequences), active.repeat(1, steps)
        if units is not is_active:
            active = active & is_active.gather(1, own)
        places = own if axes.places is None else axes.places.gather(1, own)
        among_all = Axes(axes.group, axes.shape, axes.members, sequences, places)
        yield part._selection(
            Batch,
            among_all.to_members,
            among_all.worlds_to_members,
            axes=(Axes(axes.group, tuple(own.shape), axes.members, sequences),),
            active=active,
            memory=own_memory,
        )


def _of_group(batch: Batch, name: str, group: GroupIndex) -> Any:
    """From a dict by role to the tensors of one group's agents."""
    dim, places = 1 if name == "memory" else 2, list(group.roles.values())
    by_role = (getattr(batch, name)[role] for role in group.roles)
    return each(lambda *tensors: joined(tensors, places, dim), *by_role)


def axes_for(groups: Sequence[GroupIndex], members: Tensor) -> tuple[Axes, ...]:
    """Those of whole worlds, whose steps these members have played."""
    return tuple(Axes.of(group, agents_at(members, group.agents)) for group in groups)


class Averages:
    """Each member's means of some figures over its active steps, and a loss made of them."""

    def __init__(self, batch: Batch, figures: Sequence[Tensor]) -> None:
        # For each group: its figures, 1 for each active step, and each member's count of these.
        self._groups: list[tuple[list[Tensor], Tensor, Tensor]] = []
        for axes in batch.axes:
            active, *own = tensors = [batch.active, *figures]
            if len(batch.axes) > 1:
                active, *own = (tensor.index_select(2, axes.group.agents) for tensor in tensors)
            flags = axes.flags_to_members(active).float()
            counts = flags.sum(dim=1).clamp_(min=1)
            self._groups.append(([*map(axes.to_members, own)], flags, counts))

    def means(self) -> Tensor:
        """Shaped (figures, members)."""
        means = [
            (torch.stack(own) * flags).sum(dim=2) / count for own, flags, count in self._groups
        ]
        return means[0] if len(means) == 1 else torch.cat(means, dim=1)

    def backward(self, factors: Sequence[Tensor | float]) -> None:
        """Of the sum of all means, each times its figure's factor, or its member's part of that.

        A mean's gradient is known, so autograd starts at the figures.
        """
        roots, slopes, first = [], [], 0
        everyone = sum(flags.shape[0] for _, flags, _ in self._groups)
        for figures, flags, counts in self._groups:
            members, shares = slice(first, first := first + flags.shape[0]), flags / counts[:, None]
            for figure, factor in zip(figures, factors, strict=True):
                if isinstance(factor, Tensor) and factor.numel() > 1:
                    if factor.numel() != everyone:
                        shape = tuple(factor.shape)
                        raise ValueError(
                            f"A weight is a number, or one for each policy, not {shape}"
                        )
                    factor = factor.reshape(everyone, 1)[members]
                if figure.requires_grad:
                    roots.append(figure)
                    slopes.append(shares * factor)
        if not roots:
            raise ValueError("No term of the loss depends on a weight that can learn")
        _WithSlopes.apply(slopes, *roots).backward()  # type: ignore[no-untyped-call]


class _WithSlopes(torch.autograd.Function):
    """A scalar with given gradients. To pass them to `backward`, torch would import SymPy."""

    @staticmethod
    def forward(context: Any, slopes: list[Tensor], *roots: Tensor) -> Tensor:
        context.slopes = slopes
        return slopes[0].new_zeros(())

    @staticmethod
    def backward(context: Any, *_: Tensor) -> Any:
        return None, *context.slopes


def attribute_names(batch: Batch) -> list[str]:
    return [*_FIELDS, *added_attributes(batch)]


def added_attributes(batch: Batch) -> dict[str, Any]:
    """Those that a method has set, beyond its fields."""
    return {
        name: value
        for name, value in vars(batch).items()
        if name not in _FIELDS and name != _SOURCE
    }


def is_led_by(value: Any, shape: Sequence[int]) -> bool:
    if isinstance(value, dict):
        return all(
            isinstance(entry, Tensor) and is_led_by(entry, shape) for entry in value.values()
        )
    return isinstance(value, Tensor) and value.shape[: len(shape)] == shape


def each_tensor(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """As `each`, through dicts at any depth."""
    if isinstance(first, dict):
        return each(partial(each_tensor, function), first, *others)
    return function(first, *others)


def agents_at(tensor: Tensor, places: Tensor) -> Tensor:
    """Those at these `places`, which are in order, along the third axis. It may be no copy."""
    return tensor if len(places) == tensor.shape[2] else tensor.index_select(2, places)


def joined(tensors: Sequence[Tensor], places: Sequence[Tensor], dim: int = 2) -> Tensor:
    """One tensor for some agents, from tensors for those at each of these `places`."""
    if len(tensors) == 1:
        return tensors[0]
    return torch.cat(list(tensors), dim).index_select(dim, torch.cat(list(places)).argsort())


def rows_of(tensor: Tensor, places: Tensor, axes: int = 1) -> Tensor:
    """`tensor.flatten(0, axes - 1)[places]`, several times as fast."""
    if takes_rows(tensor, places):
        return take_rows(tensor, axes, places)
    rows = tensor.flatten(0, axes - 1).index_select(0, places.flatten())
    return rows.view(*places.shape, *rows.shape[1:])


def of_each_member(memory: Tensor, places: Tensor) -> Tensor:
    return memory.gather(1, places[..., None].expand(-1, -1, memory.shape[2]))


def at_every_step(places: Tensor, steps: int, stride: int) -> Tensor:
    """From (members, sequences) within one step to (members, steps × sequences) within all."""
    firsts = torch.arange(0, steps * stride, stride, device=places.device)
    return (firsts[:, None] + places[:, None]).flatten(1)


def whole_teams(teams: Tensor, flags: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """From the places of teams, with a flag for each, to those of their agents."""
    if size == 1:
        return teams, flags
    agents = teams[..., None] * size + torch.arange(size, device=teams.device)
    return agents.flatten(1), flags[..., None].expand_as(agents).flatten(1)


def is_surely_empty(flags: Tensor) -> bool:
    """On a GPU, asking would mean waiting for it, and the work is done in any case."""
    return flags.is_cpu and not flags.numpy().any()


def maybe_flagged(flags: Tensor) -> list[int]:
    """The steps that are not surely empty."""
    if not flags.is_cpu:
        return [*range(len(flags))]
    return [*map(int, np.flatnonzero(flags.flatten(1).numpy().any(axis=1)))]


def chosen_first(is_chosen: Tensor, shuffled: bool = False) -> tuple[Tensor, Tensor]:
    """For each member, the places of the chosen ones and then of the rest, and which are chosen.

    On the CPU, the places that no member has chosen are left out, as long as one remains.
    """
    if is_chosen.device.type != "cpu":
        keys = -2.0 * is_chosen
        places = (keys + torch.rand_like(keys) if shuffled else keys).argsort(dim=1, stable=True)
        return places, is_chosen.gather(1, places)
    if shuffled and is_chosen.numpy().all():  # as is usual
        return torch.stack([torch.randperm(len(row)) for row in is_chosen]), is_chosen
    rows = [row.nonzero()[:, 0] for row in is_chosen]
    rows = [row[torch.randperm(len(row))] for row in rows] if shuffled else rows
    places = torch.nn.utils.rnn.pad_sequence([*rows, rows[0].new_zeros(1)], batch_first=True)[:-1]
    return places, torch.arange(places.shape[1]) < is_chosen.sum(dim=1, keepdim=True)
