"""What a network's lanes saw and did in one rollout, and minibatches of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..policies.networks.network import Inputs
from .lanes import Indexes, Lanes


class Samples(NamedTuple):
    """Each is led by (members, count)."""

    inputs: Inputs
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    mask: Tensor  # 1 where the agent was playing, and 0 for padding


class Experience:
    """Its arrays and tensors are led by (members, steps, lanes)."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes, self.first_memory = lanes, lanes.memory
        self._steps: list[tuple[Any, ...]] = []

    def add(self, inputs: Inputs, logits: Tensor, actions: NDArray[Any], playing: Any) -> None:
        lanes = self.lanes
        playing = playing.take(lanes.slots) & lanes.is_real
        self._steps.append((inputs, logits, actions, lanes.slots.copy(), playing))

    def finish(self) -> None:
        steps, logits, actions, slots, playing = zip(*self._steps, strict=True)
        self._steps = []
        self.inputs = _joined(steps, self.first_memory)
        self.slots, self.playing = np.stack(slots, axis=1), np.stack(playing, axis=1)
        chosen = np.concatenate(actions, axis=1)
        self.actions = self.lanes.tensor(chosen.astype(np.float32) if chosen.ndim == 3 else chosen)
        self.log_probs, _ = self.lanes.network.evaluate_actions(
            torch.cat(logits, dim=1), self.actions
        )

    def of_lanes(self, by_slot: NDArray[Any]) -> NDArray[Any]:
        """From (steps, worlds, agents)."""
        steps = np.arange(len(by_slot))[:, None]
        return np.asarray(by_slot.take(steps * by_slot[0].size + self.slots))

    def samples(self, advantages: NDArray[Any], returns: NDArray[Any]) -> Samples:
        """All of them, in order."""
        arrays = (
            a.reshape(len(a), -1).astype(np.float32) for a in (advantages, returns, self.playing)
        )
        return Samples(self.inputs, self.actions, self.log_probs, *map(self.lanes.tensor, arrays))

    def minibatches(
        self, samples: Samples, size: int, rng: np.random.Generator
    ) -> Iterator[Samples]:
        """Of about `size` played steps for each member.

        A network with memory gets whole lanes. One without gets single steps, and no padding.
        """
        _, steps, lanes = self.playing.shape
        has_memory = self.lanes.network.memory_size > 0
        played: Any = (
            self.playing.any(axis=1) if has_memory else self.playing.reshape(-1, steps * lanes)
        )
        picks, is_pick = _shuffled(played, rng)
        count = min(max(self.playing.sum(axis=(1, 2)).max() // size, 1), picks.shape[1])
        for part in range(count):
            chosen, mask = picks[:, part::count], self.lanes.tensor(is_pick[:, part::count])
            if has_memory:
                rows = (lanes * np.arange(steps)[:, None] + chosen[:, None]).reshape(
                    len(chosen), -1
                )
                memory, mask = self._take(self.first_memory, chosen), mask.repeat(1, steps)
            else:
                rows, memory = chosen, self.first_memory
            yield self._subset(samples, rows, memory, mask, steps if has_memory else 1)

    def _subset(
        self, samples: Samples, rows: Indexes, memory: Tensor, mask: Tensor, steps: int
    ) -> Samples:
        (obs, _, starts, *central), *others = samples
        index = self._flat(rows, samples.mask.shape[1])

        def take(tensor: Any) -> Any:
            return tensor if tensor is None else _rows(tensor, index, rows.shape)

        starts = take(starts.flatten(1)).view(len(rows), steps, -1)
        inputs = Inputs(
            {name: take(each) for name, each in obs.items()}, memory, starts, *map(take, central)
        )
        *others, was_playing = map(take, others)
        return Samples(inputs, *others, was_playing * mask)  # type: ignore[call-arg]

    def _take(self, tensor: Tensor, rows: Indexes) -> Tensor:
        return _rows(tensor, self._flat(rows, tensor.shape[1]), rows.shape)

    def _flat(self, rows: Indexes, each: int) -> Tensor:
        return self.lanes.tensor((rows + each * np.arange(len(rows))[:, None]).ravel())


def _rows(tensor: Tensor, index: Tensor, shape: tuple[int, ...]) -> Tensor:
    return tensor.flatten(0, 1).index_select(0, index).view(*shape, *tensor.shape[2:])


def _joined(steps: tuple[Inputs, ...], memory: Tensor) -> Inputs:
    obs, _, *others = zip(*steps, strict=True)
    joined: Any = (None if parts[0] is None else torch.cat(parts, dim=1) for parts in others)
    return Inputs(
        {name: torch.cat([s[name] for s in obs], dim=1) for name in obs[0]}, memory, *joined
    )


def _shuffled(
    wanted: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[Indexes, NDArray[np.bool_]]:
    """Each member's wanted places in a random order, padded to one length; and which are real."""
    counts = wanted.sum(axis=1)
    is_pick = np.arange(counts.max()) < counts[:, None]
    picks = np.zeros(is_pick.shape, np.intp)
    picks[is_pick] = np.concatenate([rng.permutation(np.flatnonzero(row)) for row in wanted])
    return picks, is_pick
