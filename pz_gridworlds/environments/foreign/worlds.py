"""Another library's environments as a trainer's worlds."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...engine.runtime.devices.memory import torch_type
from ...policies.specs import Input
from ..worlds import Outcomes, Readings, Worlds
from .game import ForeignGame, ForeignOptions
from .shares import RemoteShare, Share, Step


class ForeignWorlds(Worlds):
    """Each world has its own seeds, so results do not depend on the number of `processes`."""

    def __init__(
        self,
        game: ForeignGame,
        options: ForeignOptions,
        groups: Sequence[Sequence[int]],
        *,
        count: int,
        steps: int,
        with_state: bool,
        device: torch.device,
        processes: int,
    ) -> None:
        layout, self._game, self._options = options.layout, game, options
        self.count, self.steps, self.device = count, steps, device
        self.agents, self.teams = layout.agents, np.arange(len(layout.ids))
        self.seats = self.tensor(self.teams)

        def blank(given: Input, *lead: int) -> Readings:
            dtype = torch_type(np.dtype(given.dtype))
            return Readings.blank(steps, (count, *lead, *given.shape), dtype, device)

        self._keep(
            [
                {k: blank(i, len(own)) for k, i in layout.spaces[own[0]].inputs.items()}
                for own in groups
            ],
            blank(layout.state_input) if with_state else None,
            done=torch.zeros((steps + 1, count), dtype=torch.bool),
            ignored=torch.zeros((steps + 1, count, len(self.agents)), dtype=torch.bool),
        )
        self._results = np.zeros((steps, count, 3, len(self.agents)), np.float32)

        ends = np.linspace(0, count, min(processes, count) + 1).astype(int).tolist()
        self._shares: list[tuple[slice, Share | RemoteShare]] = []
        self._closing = weakref.finalize(self, _close, self._shares)
        for first, last in pairwise(ends):
            make = Share if processes == 1 else RemoteShare
            share = make(game, options, groups, last - first, with_state)
            self._shares.append((slice(first, last), share))

    @property
    def options(self) -> ForeignOptions:
        return self._options

    @property
    def batch(self) -> Any:
        raise self._game.lacking("trainer.batch")

    def reset(self, seed: int, head_starts: NDArray[np.int64]) -> None:
        seeds = np.random.default_rng(seed).integers(2**63, size=self.count).tolist()
        self._ask("reset", self.steps, lambda worlds: seeds[worlds])

    def step(self, step: int, actions: Sequence[Tensor]) -> None:
        arrays = [each.cpu().numpy() for each in actions]
        for worlds, answer in self._ask("step", step + 1, lambda own: [a[own] for a in arrays]):
            self._results[step, worlds] = answer.results
            if answer.finals:
                ended = self.tensor(np.flatnonzero(answer.done) + worlds.start)
                for readings, array in zip(self._readings, answer.finals, strict=True):
                    readings.final[step, ended] = self.tensor(array).to(readings.final.dtype)

    def outcomes(self) -> Outcomes:
        rewards, terminated, truncated = self.tensor(self._results).unbind(dim=2)
        return self._outcomes(
            rewards.clone(), rewards.clone(), terminated > 0, truncated > 0, infos={}
        )

    def close(self) -> None:
        self._closing()

    def _ask(self, method: str, row: int, part: Callable[[slice], Any]) -> list[tuple[slice, Step]]:
        """All shares work at once, each on its `part`. Where they end up is written in this row."""
        waiting = [(worlds, share.ask(method, part(worlds))) for worlds, share in self._shares]
        answers = [(worlds, wait()) for worlds, wait in waiting]
        for worlds, answer in answers:
            for readings, array in zip(self._readings, answer.readings, strict=True):
                readings.now[row, worlds] = torch.from_numpy(array)
            self._ignored.numpy()[row, worlds] = ~answer.playing
            self._done.numpy()[row, worlds] = answer.done
        return answers


def _close(shares: Sequence[tuple[slice, Share | RemoteShare]]) -> None:
    for _, share in shares:
        share.close()
