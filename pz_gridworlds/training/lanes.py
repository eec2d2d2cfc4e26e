"""Which member of a network plays which agent in which world.

Each member has the same number of lanes, so that all of them run in one call. A lane
is one sequence of experience, and sits in one slot at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..policies.networks.network import Inputs, Network
from .worlds import Arrays, Worlds

Indexes = NDArray[np.intp]


class Lanes:
    """`policies` lists the slots of each policy. It has equally many members, one after another."""

    def __init__(
        self,
        network: Network,
        worlds: Worlds,
        roles: Sequence[str],
        policies: Sequence[Indexes],
        rng: np.random.Generator,
    ) -> None:
        self.network, self.roles, self._worlds, self._rng = network, roles, worlds, rng
        self._members_each = network.members // len(policies)
        shares = [
            share
            for slots in policies
            for share in np.array_split(rng.permutation(slots), self._members_each)
        ]
        sizes = np.array([len(share) for share in shares])
        self.is_real = np.arange(sizes.max()) < sizes[:, None]  # the rest is padding
        self.slots = np.full(self.is_real.shape, np.concatenate(shares)[0])
        self.slots[self.is_real] = np.concatenate(shares)
        self.device = next(network.parameters()).device
        self.memory = torch.zeros((*self.slots.shape, network.memory_size), device=self.device)

        # For each slot, its row among the observations of these roles, joined.
        self._columns = np.concatenate([worlds.columns[role] for role in roles])
        self._row_of = np.zeros(worlds.shape, np.intp)
        self._row_of[:, self._columns] = np.arange(worlds.shape[0] * len(self._columns)).reshape(
            worlds.shape[0], -1
        )
        self._locate()

    def gather(self, obs: dict[str, Arrays], rows: Indexes) -> Arrays:
        """By sensor, these rows of the roles' observations."""
        gathered = {}
        for name, first in obs[self.roles[0]].items():
            others = [obs[role][name] for role in self.roles[1:]]
            joined = np.concatenate([first, *others], axis=1) if others else first
            gathered[name] = joined.reshape(-1, *joined.shape[2:]).take(rows, axis=0)
        return gathered

    def last_seen(self, last: dict[str, Arrays], lanes: NDArray[np.bool_]) -> Arrays:
        """What these lanes saw after the last step, before any restart."""
        obs, done = self.gather(self._worlds.obs, self.rows[lanes]), self._worlds.starting
        worlds, places = np.divmod(self.rows[lanes], len(self._columns))
        if (ended := done[worlds]).any():
            rows = (done.cumsum() - 1)[worlds[ended]] * len(self._columns) + places[ended]
            for name, array in self.gather(last, rows).items():
                obs[name][ended] = array
        return obs

    def look(self) -> Inputs:
        """One step, for the network."""
        worlds = self._worlds
        obs = {name: self.tensor(a) for name, a in self.gather(worlds.obs, self.rows).items()}
        inputs = Inputs(obs, self.memory, self.tensor(worlds.starting[self.worlds][:, None]))
        if worlds.state is None:
            return inputs
        seats = worlds.seats[self.slots % worlds.shape[1]]
        return inputs._replace(
            state=self.tensor(worlds.state[self.worlds]), seats=self.tensor(seats)
        )

    def act(self, inputs: Inputs, actions: Arrays) -> tuple[Tensor, Tensor, NDArray[Any]]:
        """Write into `actions`, by role. Gives the logits, the values and what was chosen."""
        logits, values, self.memory = self.network(inputs)
        chosen = self.network.choose(logits, self._rng)
        if self.network.spec.ranges and not np.isfinite(chosen).all():
            raise FloatingPointError("its actions are not finite")
        flat = self.network.for_game(chosen).reshape(-1, *chosen.shape[2:])
        for role, (lanes, places) in self._places.items():
            actions[role].reshape(-1, *flat.shape[1:])[places] = flat[lanes]
        return logits, values, chosen

    def reseat(self) -> None:
        """In the worlds that have restarted, each policy's members take its slots at random."""
        if self._members_each == 1 or not self._worlds.starting.any():
            return
        moving = self._worlds.starting[self.worlds] & self.is_real
        policies = np.nonzero(moving)[0] // self._members_each
        self.slots[moving] = self.slots[moving][
            np.lexsort((self._rng.random(len(policies)), policies))
        ]
        self._locate()

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _locate(self) -> None:
        self.worlds, columns = np.divmod(self.slots, self._worlds.shape[1])
        self.rows = self._row_of.take(self.slots)
        self._places = {}  # by role: its lanes, and their places in its array of actions
        for role in self.roles:
            own = self._worlds.columns[role]
            lanes = np.flatnonzero(np.isin(columns, own) & self.is_real)
            places = self.worlds.take(lanes) * len(own) + np.searchsorted(own, columns.take(lanes))
            self._places[role] = lanes, places
