"""Episodes cut short by a time limit. Each is worth what the critic expects of the rest."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..policies.networks.network import Inputs
from .lanes import Lanes
from .worlds import Arrays, Step, Worlds


class Cuts:
    """Keeps their last observations through a rollout, to value them all in one call."""

    def __init__(self, lanes: Lanes, worlds: Worlds) -> None:
        self._lanes, self._worlds = lanes, worlds
        self._places: list[Any] = []  # each cut's member, step and slot
        self._seen: list[Arrays] = []
        self._memories: list[torch.Tensor] = []
        self._states: list[NDArray[Any]] = []

    def add(self, time: int, step: Step) -> None:
        lanes, worlds = self._lanes, self._worlds
        cut = step.truncated.take(lanes.slots) & lanes.is_real
        members = np.nonzero(cut)[0]
        self._places.append((members, np.full(len(members), time), lanes.slots[cut]))
        self._seen.append(lanes.last_seen(step.last_seen, cut))
        self._memories.append(lanes.memory[lanes.tensor(cut)])
        if worlds.state is not None:
            states = worlds.state.copy()
            states[worlds.starting] = step.infos["final_state"]
            self._states.append(states[lanes.worlds[cut]])

    def write_values(self, values: NDArray[np.float32]) -> None:
        """Into an array shaped (steps, worlds, agents)."""
        if not any(len(members) for members, _, _ in self._places):
            return
        lanes = self._lanes
        members, times, slots = map(np.concatenate, zip(*self._places, strict=True))
        counts = np.bincount(members, minlength=lanes.network.members)
        is_cut = np.arange(counts.max()) < counts[:, None]
        picks = np.zeros(is_cut.shape, np.intp)
        picks[is_cut] = np.argsort(members, kind="stable")

        def by_member(arrays: list[NDArray[Any]]) -> torch.Tensor:
            return lanes.tensor(np.concatenate(arrays)[picks])

        inputs = Inputs(
            {name: by_member([each[name] for each in self._seen]) for name in self._seen[0]},
            torch.cat(self._memories)[lanes.tensor(picks)],
            lanes.tensor(np.zeros_like(is_cut)[:, None]),
        )
        if self._states:
            seats = self._worlds.seats[slots % self._worlds.shape[1]]
            inputs = inputs._replace(state=by_member(self._states), seats=by_member([seats]))
        found = lanes.network(inputs)[1].cpu().numpy()
        values.reshape(len(values), -1)[times[picks[is_cut]], slots[picks[is_cut]]] = found[is_cut]
