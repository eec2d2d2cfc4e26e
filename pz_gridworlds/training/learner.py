"""What the trainer does for an algorithm: running its policies' networks, learning and logging."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..engine.definition.game import Game
from ..environments.batch import BatchEnv
from .batches import Batch, WorldBatch
from .guard import AlgorithmError, Guard
from .metrics import CURVES, LABELS, VITAL, Metrics
from .outputs import Outputs
from .recipes import CommonRecipe
from .rollout import Rollout

Figures = Mapping[str, Any]
# The trainer's own columns of the log.
_TAKEN = {*LABELS, *CURVES, "entropy"}
_NAME = re.compile(r"\w[\w ./-]*")  # which a spreadsheet takes for no formula


class Learner:
    def __init__(
        self,
        game: Game,
        batch: BatchEnv,
        recipe: CommonRecipe,
        teams: Tensor,
        metrics: Metrics,
        guard: Guard,
    ) -> None:
        self.game, self.batch, self.agents = game, batch, batch.possible_agents
        self.recipe, self.teams, self.device, self.steps = recipe, teams, teams.device, 0
        self.total_steps = math.inf  # until the first update
        self._metrics, self._guard = metrics, guard
        self._rate: Tensor | None = None

    def keep_rate_on_device(self) -> None:
        """A CUDA graph would freeze a learning rate that is a Python number."""
        self._rate = torch.full((), self.recipe.learning_rate, device=self.device)

    def follow(self, recipe: CommonRecipe, total_steps: int) -> None:
        """Before an update."""
        self.recipe, self.total_steps = recipe, total_steps
        if self._rate is not None:
            self._rate.fill_(recipe.learning_rate)

    def evaluate(self, batch: Batch | WorldBatch | Rollout) -> Outputs:
        if not isinstance(batch, Batch):
            if len(parts := batch.parts) > 1:
                raise ValueError(
                    "The roles differ in their spaces, so evaluate each of rollout.parts"
                )
            (batch,) = parts
        network = batch._group.policies.network
        return Outputs(network, network(batch._inputs), batch._by_member, batch._from_members)

    def optimise(self, batch: Batch | WorldBatch, terms: Figures, weights: Figures) -> None:
        if not isinstance(terms, Mapping) or not terms:
            raise AlgorithmError(
                f"The loss of the algorithm {self._guard.name} must be a dict of terms"
            )
        means = self._means(batch, terms)
        self._record(batch, [VITAL + name for name in terms], means)
        factors = torch.ones_like(means)
        for row, name in enumerate(terms):
            if name in weights:
                factors[row] = weights[name]
        means.backward(factors)  # type: ignore[no-untyped-call]
        rate = self.recipe.learning_rate if self._rate is None else self._rate
        for part in _parts(batch):
            part._group.policies.optimiser.step(rate, self.recipe.max_gradient_norm)

    @torch.no_grad()
    def log(self, steps: Batch | WorldBatch | Rollout, figures: Figures, prefix: str = "") -> None:
        names = [prefix + name for name in figures]
        if not isinstance(steps, Rollout):
            self._record(steps, names, self._means(steps, figures))
            return
        for name, figure in zip(names, figures.values(), strict=True):
            values = self._for_each_step(name.removeprefix(VITAL), figure, steps.active)
            means = torch.cat([group.member_means(values) for group in steps.groups])
            self._metrics.add_figures([name], means[None])

    @torch.no_grad()
    def normalise_values(self, rollout: Rollout, returns: Tensor) -> None:
        for group in rollout.groups:
            if scale := group.policies.network.value_scale:
                scale.follow(group.by_member(returns), group.is_active.float())

    def _means(self, batch: Batch | WorldBatch, figures: Figures) -> Tensor:
        """(figures, members)."""
        parts, means = _parts(batch), []
        numbers = parts[0]._group.actions.shape[3:]
        rows = [self._for_each_step(*figure, batch.active, numbers) for figure in figures.items()]
        for part in parts:
            own = rows if len(parts) == 1 else [r.index_select(2, part._group.agents) for r in rows]
            means.append((torch.stack([*map(part._by_member, own)]) * part._weights).sum(dim=2))
        return means[0] if len(parts) == 1 else torch.cat(means, dim=1)

    def _for_each_step(
        self, name: str, figure: Any, active: Tensor, numbers: Sequence[int] = ()
    ) -> Tensor:
        """A continuous action has several `numbers`, over which a term may be averaged."""
        is_taken = name in _TAKEN or name in self._metrics.measures
        if is_taken or not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise AlgorithmError(
                f"The algorithm {self._guard.name} cannot log a figure as {name!r}. Rename it"
            )
        if isinstance(figure, int | float):
            return torch.full(active.shape, float(figure), device=self.device)
        shapes = active.shape, (*active.shape, *numbers), ()
        values = self._guard.checked(repr(name), figure, *shapes).float()
        return values.mean(dim=-1) if values.ndim > active.ndim else values.expand(active.shape)

    def _record(self, batch: Batch | WorldBatch, names: Sequence[str], means: Tensor) -> None:
        first = self._metrics.members.index(next(iter(_parts(batch)[0]._group.policies.members)))
        self._metrics.add_figures(names, means, first)


def _parts(batch: Batch | WorldBatch) -> list[Batch]:
    return [batch] if isinstance(batch, Batch) else batch.parts
