"""A replay buffer, which keeps whole worlds and their sequences."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..environments.worlds import as_signed
from ..foundation import checks
from ..policies.networks.checkpoints import MAX_BYTES
from .rollout import (
    GroupIndex,
    Rollout,
    WorldBatch,
    added_attributes,
    attribute_names,
    axes_for,
    each_tensor,
    is_led_by,
)

_MOST_BYTES = 0.9 * MAX_BYTES  # every checkpoint holds it


class ReplayBuffer:
    """The newest `capacity` agent steps of the rollouts that are added. Checkpoints save it.

    It keeps runs: all the steps that one rollout has of one world, with the memory at their start.
    A run's agent steps are counted whether or not they are active.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = checks.whole_number("A replay buffer's capacity", capacity, 1, 2**53)
        self._tensors: dict[str, Any] = {}  # each led by (steps, runs)
        self._groups: list[GroupIndex] = []
        self._added = 0  # runs

    def __len__(self) -> int:
        """The agent steps that it holds."""
        if not self._added:
            return 0
        steps, room, agents = self._tensors["active"].shape
        return int(steps * min(self._added, room) * agents)

    @torch.no_grad()
    def add(self, rollout: WorldBatch) -> None:
        """Copy a `rollout`, with any tensors that you have set on it, over the oldest runs."""
        tensors = _tensors_of(rollout)
        if not self._added:
            self._allocate(tensors)
            self._groups = [axes.group for axes in rollout.axes]
        was, now = (each_tensor(_form, own) for own in (self._tensors, tensors))
        if changed := [name for name in {**was, **now} if was.get(name) != now.get(name)]:
            name = changed[0]
            raise ValueError(
                f"The replay buffer's first rollout had {was.get(name, 'nothing')} as {name}, and "
                f"this one has {now.get(name, 'nothing')}. Give them all the same tensors"
            )
        active = tensors["active"]
        worlds, room = active.shape[1], self._tensors["active"].shape[1]
        count = min(worlds, room)
        runs = torch.arange(self._added, self._added + count, device=active.device) % room
        each_tensor(
            lambda old, new: as_signed(old).index_copy_(1, runs, as_signed(new)[:, -count:]),
            self._tensors,
            tensors,
        )
        self._added += count

    def sample(self, size: int) -> Rollout:
        """Returns random runs with about `size` agent steps in all, as the worlds of a rollout."""
        if not self._added:
            raise ValueError("The replay buffer is empty. Add a rollout before you sample")
        checks.whole_number("The size of a sample", size, 1, 2**53)
        active = self._tensors["active"]
        steps, room, agents = active.shape
        count = max(round(size / (steps * agents)), 1)
        _check_size(f"A sample of {size:,} agent steps", self._tensors, count)
        runs = torch.randint(min(self._added, room), (count,), device=active.device)
        tensors = each_tensor(lambda tensor: tensor.index_select(1, runs), self._tensors)
        tensors["memory"] = each_tensor(lambda tensor: tensor[0], tensors["memory"])
        tensors["axes"] = axes_for(self._groups, tensors["members"])
        sample = Rollout(**{name: tensors.pop(name, None) for name in Rollout.__dataclass_fields__})
        vars(sample).update(tensors)
        return sample

    def _allocate(self, tensors: dict[str, Any]) -> None:
        steps, _, agents = tensors["active"].shape
        if not (room := self.capacity // (steps * agents)):
            raise ValueError(
                f"A replay buffer of {self.capacity:,} agent steps cannot hold one world of a "
                f"rollout, which has {steps * agents:,}. Raise it, or lower rollout_steps"
            )
        _check_size(f"A replay buffer of {self.capacity:,} agent steps", tensors, room)
        self._tensors = each_tensor(lambda t: t.new_zeros((len(t), room, *t.shape[2:])), tensors)


def _tensors_of(rollout: WorldBatch) -> dict[str, Any]:
    """All led by (steps, worlds), the memory with one step."""
    if not isinstance(rollout, WorldBatch):
        kind = type(rollout).__name__
        raise TypeError(f"A replay buffer takes a rollout or a batch of whole worlds, not a {kind}")
    added, shape = added_attributes(rollout), rollout.starts.shape
    names = (
        n
        for n in attribute_names(rollout)
        if n != "axes" and (n not in added or is_led_by(added[n], shape))
    )
    tensors = {name: value for name in names if (value := getattr(rollout, name)) is not None}
    return tensors | {"memory": each_tensor(lambda tensor: tensor[None], rollout.memory)}


def _form(tensor: Tensor) -> str:
    return f"{tensor.dtype} shaped {(len(tensor), *tensor.shape[2:])}"


def _check_size(what: str, tensors: dict[str, Any], runs: int) -> None:
    sizes: list[int] = []
    each_tensor(lambda t: sizes.append(t.numel() * t.element_size() // t.shape[1]), tensors)
    if (size := runs * sum(sizes)) > _MOST_BYTES:
        raise ValueError(
            f"{what} would take {size / 2**30:,.1f} GiB of memory, and the limit is "
            f"{_MOST_BYTES / 2**30:.2g} GiB. Make it smaller, or use smaller views"
        )
