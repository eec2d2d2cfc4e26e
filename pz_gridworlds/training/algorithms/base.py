"""`Algorithm`: what a method of learning must do, and what the trainer does for it."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from inspect import getattr_static
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ...engine.definition.options import Options
from ...environments.any_game import AnyGame
from ...environments.foreign.game import ForeignError
from ...environments.worlds import Worlds
from ...foundation import checks
from ...foundation.layers import over
from ...policies.networks.network import Tensors
from ...policies.specs import NetworkSpec
from ..metrics import CURVES, LABELS, Metrics
from ..policies import Outputs, Policies, PolicyGroup
from ..recipes import CommonRecipe
from ..rollout import Averages, Batch, Rollout
from .attributes import Attributes

Figures = Mapping[str, Tensor | float]

_TAKEN = {*LABELS, *CURVES, "entropy"}  # the trainer's own columns of the log
_NAME = re.compile(r"\w[\w ./-]*")  # which a spreadsheet takes for no formula


class Algorithm:
    """A method of learning. Each run makes one, from the state of that `run`.

    The trainer plays with `act`, asks for the `rewards` to learn from, and then calls `update`.
    Whoever shares a policy, and whether it has memory, the code is the same.

    Attributes:
        Recipe: The frozen dataclass of its settings. Extend it to add your own.
        capturable: Whether a GPU may replay its updates from a CUDA graph, without its Python.
            A subclass does not inherit this.
        recipe: The run's settings, as any schedule has moved them.
        game: The game.
        options: The game's present options. Another library's environment has its `keywords` there.
        agents: The learning agents' names, in the order of a rollout's third axis.
        teams: Each one's team, as a tensor. Where agents neither form teams nor compete, all are 0.
        device: Where its tensors are.
        policies: The members that it trains. It has their `names`, and makes copies of them.
        steps: The agent steps that the run has learnt from.
        progress: Their share of all that it will.
    """

    Recipe: ClassVar[type[CommonRecipe]] = CommonRecipe
    capturable: ClassVar[bool] = False

    def __init__(self, run: RunState) -> None:
        self._run = run
        self.game, self.agents, self.device = run.game, run.worlds.agents, run.teams.device

    @cached_property
    def policies(self) -> Policies:
        """The members that it trains."""
        return self._run.policies

    @property
    def recipe(self) -> Any:
        """The run's settings, as any schedule has moved them."""
        return self._run.recipe

    @property
    def options(self) -> Any:
        """The game's present options."""
        return self._run.worlds.options

    @property
    def teams(self) -> Tensor:
        """Each agent's team."""
        return self._run.teams

    @property
    def steps(self) -> int:
        """The agent steps that the run has learnt from."""
        return self._run.steps

    @property
    def progress(self) -> float:
        """The share of its steps that the run has learnt from."""
        return self._run.steps / self._run.total_steps

    # What an algorithm may replace.

    @classmethod
    def usual_recipe(
        cls, game: AnyGame, options: Options, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Returns the settings that suit a `game` with its `options`, beneath the `given` ones."""
        has_opponents = not (options.bots or options.num_agents == 1 or options.num_teams == 1)
        usual = {"self_play": has_opponents and game.recipe.get("self_play", False)}
        by_class = (game.recipes.get(base.__name__.lower(), {}) for base in reversed(cls.__mro__))
        return over(usual, *map(cls.Recipe.as_fields, by_class))

    @classmethod
    def needs_state(cls, recipe: Any) -> bool:
        """Returns whether rollouts with this `recipe` must hold the global state."""
        return False

    @classmethod
    def network(cls, spec: NetworkSpec, recipe: Any) -> nn.Module:
        """Replace this to have a whole network of your own, for this `spec` and `recipe`.

        Returns:
            A module for one policy, from a batch of observations to a dict of `logits`, `values`
            and any `features`. If it has a `memory_size`, it takes its memory as well, and gives
            the next one as `memory`. With `joint = True` it is one policy for a whole team, and
            all these are led by (worlds, agents).
        """
        raise NotImplementedError

    def check(self, spec: NetworkSpec) -> None:
        """Raise a ValueError if it cannot train a policy of this `spec`."""

    def heads(self, spec: NetworkSpec) -> dict[str, nn.Module]:
        """Returns further modules for one policy of this `spec`, which `outputs.head` calls."""
        return {}

    def setup(self) -> None:
        """Make whatever else it needs. Checkpoints save its attributes."""

    def act(self, outputs: Outputs) -> Tensor:
        """Returns the actions to play, from the networks' `outputs` for one step."""
        return outputs.sample()

    def value_of(self, outputs: Outputs) -> Tensor:
        """Returns what `rollout.values` holds, from the networks' `outputs`."""
        return outputs.values

    def rewards(self, rollout: Rollout) -> Tensor:
        """Returns the rewards to learn from in a `rollout`, shaped (steps, worlds, agents)."""
        return rollout.rewards

    def update(self, rollout: Rollout) -> Figures | None:
        """Learn from a `rollout`. Returns any figures for the log, as `log` takes them."""
        raise NotImplementedError

    def state_dict(self) -> Tensors:
        """Returns what a checkpoint keeps for it, besides the policies and their optimisers."""
        return self._run.attributes.saved(refuses=not replaces(type(self), "state_dict"))

    def load_state_dict(self, state: Tensors) -> None:
        """Go on from a `state` that `state_dict` gave."""
        self._run.attributes.restore(state)

    # What the trainer does for it.

    def evaluate(
        self,
        batch: Batch,
        *,
        policies: Policies | None = None,
        member: str | None = None,
        after: bool = False,
    ) -> Outputs:
        """Run the networks on a `batch`, or on a whole rollout.

        Args:
            batch: The steps. Memory is replayed from the batch's own `memory`.
            policies: A copy of the policies, to run in place of the present ones.
            member: The name of one member that takes every step. Otherwise each step goes to the
                member that has played it.
            after: Whether to read `next_obs` and `next_state`, with the memory after each step.

        Returns:
            The outputs, with the batch's leading axes.
        """
        outputs: Outputs = (policies or self._run.policies)(batch, member, after)
        return outputs

    def optimise(
        self,
        batch: Batch,
        terms: Figures,
        weights: Figures | None = None,
        *,
        only: Collection[str] | None = None,
    ) -> None:
        """Take one step down the gradient of a loss, for each policy apart.

        Args:
            batch: The minibatch.
            terms: The loss's terms by name, each shaped like `batch.actions`, or a scalar. Each
                is averaged over a policy's active steps, and logged.
            weights: The factors of some of the terms in the loss, each a number or one for each
                policy. The log has the terms unweighted.
            only: The names of the members that take the step. The others do not move at all.
        """
        run, name = self._run, type(self).__name__
        if not isinstance(terms, Mapping) or not terms:
            raise AlgorithmError(f"The loss of the algorithm {name} must be a dict of terms")
        if only is not None:
            chosen = [only] if isinstance(only, str) else only
            only = [checks.one_of("member", each, run.policies.names) for each in chosen]
        averages = run.record(self, batch, terms, is_vital=True)
        averages.backward([(weights or {}).get(term, 1.0) for term in terms])
        for axes in batch.axes:
            group = run.groups[axes.group.number]
            moving = {
                k: each for k, each in enumerate(group.members) if only is None or each in only
            }
            group.optimiser.step(run.learning_rate, run.recipe.max_gradient_norm, moving)
            run.moved.update(moving.values())

    def log(self, steps: Batch, **figures: Tensor | float) -> None:
        """Add `figures` to progress.csv: scalars, or tensors with a number for all `steps`."""
        self._run.log(self, steps, figures)

    def normalise_values(self, rollout: Rollout, returns: Tensor) -> None:
        """With that setting, let each critic's scale follow the `returns` of a `rollout`."""
        for part in rollout.parts:
            group = part.axes[0].group
            own = returns if part is rollout else returns.index_select(2, group.agents)
            self._run.groups[group.number].follow_returns(part, own)


@dataclass
class RunState:
    """What the trainer shares with its algorithm."""

    game: AnyGame
    worlds: Worlds
    recipe: CommonRecipe
    teams: Tensor
    metrics: Metrics
    steps: int
    total_steps: float = math.inf  # until the first update
    moved: set[str] = field(default_factory=set)  # the members that this update has optimised
    groups: Sequence[PolicyGroup] = field(init=False)
    policies: Policies = field(init=False)
    attributes: Attributes = field(init=False)
    _rate: Tensor | None = None

    @property
    def learning_rate(self) -> Tensor | float:
        return self.recipe.learning_rate if self._rate is None else self._rate

    def keep_rate_on_device(self) -> None:
        """A CUDA graph would freeze a learning rate that is a Python number."""
        self._rate = torch.full((), self.recipe.learning_rate, device=self.teams.device)

    def follow(self, recipe: CommonRecipe, total_steps: int) -> None:
        """Before an update."""
        self.recipe, self.total_steps = recipe, total_steps
        if self._rate is not None:
            self._rate.fill_(recipe.learning_rate)

    def watch_attributes(self, algorithm: Algorithm) -> Attributes:
        """Once its `setup` has run."""
        given = {"_run": self, "policies": self.policies, "teams": self.teams}
        given |= {name: getattr(algorithm, name) for name in ("game", "agents", "device")}
        self.attributes = Attributes(algorithm, given, self.teams.device)
        return self.attributes

    def log(
        self, algorithm: Algorithm, batch: Batch, figures: Figures, is_vital: bool = False
    ) -> None:
        if figures:
            self.record(algorithm, batch, figures, is_vital)

    def record(
        self, algorithm: Algorithm, batch: Batch, figures: Figures, is_vital: bool
    ) -> Averages:
        """Log each member's means."""
        group = self.groups[batch.axes[0].group.number]
        # A continuous action has several numbers, over which a figure may be averaged.
        numbers = (group.plan.spec.outputs,) if group.plan.spec.ranges else ()
        shape, rows = batch.active.shape, []
        for name, figure in figures.items():
            is_taken = name in _TAKEN or name in self.metrics.measures
            if is_taken or not (isinstance(name, str) and _NAME.fullmatch(name)):
                raise AlgorithmError(
                    f"The algorithm {type(algorithm).__name__} cannot log a figure as {name!r}. "
                    "Rename it"
                )
            if isinstance(figure, int | float):
                figure = torch.full((), float(figure), device=self.teams.device)
            row = checked(algorithm, repr(name), figure, shape, (*shape, *numbers), ()).float()
            if row.ndim != len(shape):
                row = row.mean(dim=-1) if row.ndim else row.expand(shape)
            rows.append(row)
        averages = Averages(batch, rows)
        with torch.no_grad():
            means = averages.means()
        self.metrics.add_figures(list(figures), means, batch.axes[0].group.first_member, is_vital)
        return averages


class AlgorithmError(ValueError):
    """An algorithm has raised an error, or has given something that cannot be used."""


_BLAMELESS = (
    AlgorithmError, ForeignError, FloatingPointError, MemoryError, torch.OutOfMemoryError, Warning
)  # fmt: skip


def checked(algorithm: Algorithm, what: str, value: Any, *shapes: Sequence[int]) -> Tensor:
    """`value`, if it is a tensor of one of these shapes."""
    if isinstance(value, Tensor) and value.shape in shapes:
        return value
    found = tuple(value.shape) if isinstance(value, Tensor) else f"a {type(value).__name__}"
    wanted = " or ".join(str(tuple(shape)) for shape in dict.fromkeys(shapes))
    raise AlgorithmError(
        f"In the algorithm {type(algorithm).__name__}, {what} gave {found}, not a tensor shaped "
        f"{wanted}"
    )


@contextmanager
def blaming(algorithm: type[Algorithm]) -> Iterator[None]:
    """Around an algorithm's code. An error in a user's names it."""
    try:
        yield
    except _BLAMELESS:
        raise
    except Exception as error:
        if _is_ours(algorithm):
            raise
        raise AlgorithmError(f"The algorithm {algorithm.__name__} failed: {error!r}") from error


def replaces(algorithm: type[Algorithm], name: str) -> bool:
    """Whether it has a method of its own by this name."""
    return getattr_static(algorithm, name) is not getattr_static(Algorithm, name)


def acts_as_ours(algorithm: Algorithm) -> bool:
    """Whether no code of a user's helps to choose its actions."""
    names = ("act", "value_of", "q_values")
    return all(_is_ours(getattr(algorithm, name)) for name in names if hasattr(algorithm, name))


def acts_by_sampling(algorithm: Algorithm) -> bool:
    """Whether it has kept `act` and `value_of`, which compiled code can then stand in for."""
    names = ("act", "value_of")
    return not any(replaces(type(algorithm), name) or name in vars(algorithm) for name in names)


def _is_ours(code: Any) -> bool:
    return str(getattr(code, "__module__", "")).startswith(f"{__package__}.")
