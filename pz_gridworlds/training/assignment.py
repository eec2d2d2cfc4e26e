"""Which member of a network plays which agent in which world.

A slot is one agent of one world. Each member has equally many sequences, so that all members run
in one call. A sequence is a line of experience with its own memory, and sits in one slot at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..policies.networks.network import Network


class Assignment:
    """`policies` lists the slots of each policy, whose members lie side by side in the network.

    `slots` and `is_real` are shaped (members, sequences). A sequence that is not real is padding.
    """

    def __init__(
        self,
        network: Network,
        policies: Sequence[NDArray[np.intp]],
        phases: NDArray[np.int64],
        agents: int,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        """Worlds of one phase restart together, so every member gets its share of each phase."""
        self.network, self._agents, self._count = network, agents, len(phases) * agents
        self._policies, members = len(policies), network.members // len(policies)
        shares = []
        for slots in policies:
            if members > 1:
                slots = slots[np.lexsort((rng.random(len(slots)), phases[slots // agents]))]
            shares += [slots[member::members] for member in range(members)]
        sizes = np.array([len(share) for share in shares])
        is_real = np.arange(sizes.max()) < sizes[:, None]
        table = np.full(is_real.shape, np.concatenate(shares)[0])
        table[is_real] = np.concatenate(shares)
        self.moves = members > 1
        self.is_plain = len(table) == 1 and table.size == self._count  # one has all, in order
        self.is_real = torch.from_numpy(is_real).to(device)
        self.memory = torch.zeros((*table.shape, network.memory_size), device=device)
        self._place(torch.from_numpy(table).to(device))
        self._table, self._is_real, self._in_worlds = table, is_real, dict[Any, Any]()

    def of_slots(self, tensor: Tensor) -> Tensor:
        """From (worlds, agents, ...) to (members, sequences, ...)."""
        flat = tensor.flatten(0, 1)
        return flat[None] if self.is_plain else rows_of(flat, self.slots)

    def of_worlds(self, tensor: Tensor) -> Tensor:
        return rows_of(tensor, self._worlds)

    def write(self, values: Tensor, by_slot: Tensor) -> None:
        """The other way round, into a flat tensor with a last row more, for the padding."""
        if self.is_plain:
            by_slot[:-1] = values[0]
        else:
            by_slot.index_copy_(0, self._targets, values.flatten(0, 1))

    def in_worlds(self, first: int, stride: int) -> tuple[Tensor, Tensor, Tensor]:
        """Of every `stride`th world, if nobody moves: each member's sequences there, their slots
        among those worlds' own, and which are no padding."""
        if (first, stride) not in self._in_worlds:
            worlds, agents = np.divmod(self._table, self._agents)
            is_there = self._is_real & (worlds % stride == first)
            count = max(is_there.sum(axis=1).max(), 1)
            sequences = np.argsort(~is_there, axis=1, kind="stable")[:, :count]
            slots = (worlds // stride * self._agents + agents) * is_there
            found = sequences, *(np.take_along_axis(a, sequences, 1) for a in (slots, is_there))
            self._in_worlds[first, stride] = [torch.tensor(a).to(self.slots.device) for a in found]
        return tuple(self._in_worlds[first, stride])

    def reseat(self, restarted: Tensor) -> None:
        """In these worlds, the members of each policy exchange its slots at random."""
        if not self.moves or is_surely_empty(restarted):
            return
        is_moving = (self.of_worlds(restarted) & self.is_real).view(self._policies, -1)
        places = (~is_moving).to(torch.uint8).argsort(dim=1, stable=True)
        keys = torch.rand(is_moving.shape, device=is_moving.device).masked_fill_(~is_moving, 2)
        slots = self.slots.view_as(places)
        drawn = slots.gather(1, keys.argsort(dim=1, stable=True))
        self._place(slots.scatter(1, places, drawn).view_as(self.slots))

    def state_dict(self) -> dict[str, Tensor]:
        return {"slots": self.slots, "memory": self.memory}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.memory = state["memory"].to(self.memory.device)
        self._place(state["slots"].to(self.memory.device))

    def _place(self, slots: Tensor) -> None:
        self.slots, self._worlds = slots, slots // self._agents
        self._targets = slots.masked_fill(~self.is_real, self._count).flatten()


def rows_of(flat: Tensor, rows: Tensor) -> Tensor:
    """`flat[rows]`, several times as fast."""
    return flat.index_select(0, rows.flatten()).view(*rows.shape, *flat.shape[1:])


def is_surely_empty(flags: Tensor) -> bool:
    """On a GPU, asking would mean waiting for it, and the work is done in any case."""
    return flags.device.type == "cpu" and not flags.any()


def chosen_first(is_chosen: Tensor, shuffled: bool) -> tuple[Tensor, Tensor]:
    """For each member, the places of the chosen ones and then of the rest, and which are chosen.

    On the CPU, the places that no member has chosen are left out.
    """
    if is_chosen.device.type != "cpu":
        keys = torch.rand(is_chosen.shape, device=is_chosen.device) * shuffled - 2.0 * is_chosen
        places = keys.argsort(dim=1, stable=True)
        return places, is_chosen.gather(1, places)
    rows = [row.nonzero()[:, 0] for row in is_chosen]
    rows = [row[torch.randperm(len(row))] for row in rows] if shuffled else rows
    places = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    return places, torch.arange(places.shape[1]) < is_chosen.sum(dim=1, keepdim=True)
