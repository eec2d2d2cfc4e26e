"""What has happened to each policy, in each seat, since the log's last rows.

An update's figures stay on the device until its end, and are then read together.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .rollout import Averages, Rollout, maybe_flagged

# The log's first columns, and those that its figure shows first.
LABELS = ("steps", "policy", "seconds", "episodes")
CURVES = ("mean_reward", "return_against_bot", "elo")


class _Heading(NamedTuple):
    """Of some figures, shaped (names, members)."""

    names: Sequence[str]
    first_member: int
    is_vital: bool  # whether they must be finite, as the terms of a loss must


class Report(NamedTuple):
    """An update's figures, still on the device."""

    numbers: Tensor
    sizes: list[int]  # of their parts: the steps, the rewards, the episodes' sums, and `figures`
    figures: list[_Heading]


class Metrics:
    """Episodes that a head start has shortened are left out of the sums over episodes."""

    def __init__(
        self, members: Sequence[str], agents: Sequence[str], infos: Sequence[str], is_short: Tensor
    ) -> None:
        self.members, self._agents, self._infos = list(members), agents, infos
        self.measures = ["mean_return", "unshaped_return", *infos]
        self._is_whole = ~is_short
        self._running = torch.zeros(
            (len(self.measures), len(is_short), len(agents)), device=is_short.device
        )
        self._tally: list[Tensor] = []
        self._unread: list[tuple[_Heading, Tensor]] = []
        self._clear()

    def add_rollout(self, rollout: Rollout) -> None:
        """Before the algorithm has it."""
        flags = (part.axes[0].flags_to_members(part.active) for part in rollout.parts)
        counts = torch.cat([each.sum(dim=1) for each in flags])
        self._tally = [
            counts,
            Averages(rollout, [rollout.rewards]).means(),
            self._episode_sums(rollout),
        ]

    def add_figures(self, names: Sequence[str], values: Tensor, first: int, is_vital: bool) -> None:
        """`values` is (names, members), for the members from number `first` on."""
        self._unread.append((_Heading(names, first, is_vital), values.detach()))

    def report(self) -> Report:
        unread, self._unread = self._unread, []
        tensors = [*self._tally, *(values for _, values in unread)]
        numbers = torch.cat([tensor.flatten().float() for tensor in tensors])
        return Report(numbers, [t.numel() for t in tensors], [heading for heading, _ in unread])

    def read(self, report: Report) -> tuple[int, str | None]:
        """Gives the rollout's agent steps, and the first vital figure that is not finite."""
        numbers = report.numbers.cpu().numpy().astype(float)
        steps, means, sums, *figures = np.split(numbers, np.cumsum(report.sizes)[:-1])
        self._steps += steps
        self._rewards += means * steps
        self._sums += sums.reshape(len(self._sums), -1, len(self._agents))[:, :-1]
        not_finite = None
        for (names, first, is_vital), values in zip(report.figures, figures, strict=True):
            for name, row in zip(names, values.reshape(len(names), -1).tolist(), strict=True):
                for member, value in enumerate(row, first):
                    if not math.isfinite(value):
                        not_finite = not_finite or (name if is_vital else None)
                    elif steps[member]:
                        self._figures[member][name].append(value)
        return int(steps.sum()), not_finite

    def rows(self) -> list[dict[str, Any]]:
        """One for each member, without the figures that nothing has yet been seen of."""
        rows = []
        for member, name in enumerate(self.members):
            episodes, sums = self._sums[0, member], self._sums[1:, member]
            row: dict[str, Any] = {"policy": name, "episodes": int(episodes.sum())}
            row |= {key: float(np.mean(values)) for key, values in self._figures[member].items()}
            if self._steps[member]:
                row["mean_reward"] = float(self._rewards[member] / self._steps[member])
            if episodes.any():
                row |= zip(self.measures, (sums.sum(axis=1) / episodes.sum()).tolist(), strict=True)
            for seat in np.flatnonzero(episodes).tolist():
                keys = (f"{key}/{self._agents[seat]}" for key in self.measures)
                row |= zip(keys, (sums[:, seat] / episodes[seat]).tolist(), strict=True)
            rows.append(row)
        self._clear()
        return rows

    def state_dict(self) -> dict[str, Tensor]:
        sums = {"rewards": self._rewards, "steps": self._steps, "sums": self._sums}
        running = {"is_whole": self._is_whole, "running": self._running}
        return running | {name: torch.from_numpy(array) for name, array in sums.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])

    def _episode_sums(self, rollout: Rollout) -> Tensor:
        """The count of ended episodes, and then each measure's sum, by member and agent."""
        infos = (rollout.infos[name] for name in self._infos)
        values = torch.stack(
            [rollout.rewards, rollout.unshaped_rewards, *(each.float() for each in infos)], dim=1
        )
        has_ended, agents = rollout.terminated | rollout.truncated, len(self._agents)
        sums = values.new_zeros((1 + len(self.measures), (len(self.members) + 1) * agents))
        steps = maybe_flagged(has_ended | rollout.world_done[..., None])
        returns, counts, places, first = [], [], [], 0
        for step in steps:
            is_done, since = rollout.world_done[step], values[first : step + 1]
            returns.append(self._running + (values[step] if step == first else since.sum(dim=0)))
            counts.append(has_ended[step] & self._is_whole[:, None])
            places.append(rollout.members[step])
            self._running.copy_(returns[-1]).masked_fill_(is_done[:, None], 0)
            self._is_whole |= is_done
            first = step + 1
        self._running += values[first:].sum(dim=0)
        if not steps:
            return sums
        flags = torch.stack(counts)[None]
        ended = torch.cat([flags, torch.stack(returns, dim=1) * flags]).flatten(1)
        columns = torch.stack(places) * agents + torch.arange(agents, device=sums.device)
        return sums.index_add_(1, columns.flatten(), ended)

    def _clear(self) -> None:
        members = len(self.members)
        self._rewards, self._steps = np.zeros(members), np.zeros(members)
        self._sums = np.zeros((1 + len(self.measures), members, len(self._agents)))
        self._figures: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
