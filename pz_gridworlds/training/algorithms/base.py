"""`Algorithm`: what a method of learning must do, and what the trainer does for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from ...engine.definition.game import Game
from ...engine.definition.options import Options
from ...foundation.layers import over
from ...policies.networks.network import Tensors
from ...policies.specs import NetworkSpec
from ..batches import Batch, WorldBatch
from ..learner import Learner
from ..outputs import Outputs
from ..recipes import CommonRecipe
from ..rollout import Rollout
from ..saved_state import restore_attributes, saved_attributes

Figures = Mapping[str, Tensor | float]


class Algorithm:
    """A method of learning. Each run makes one, from a `learner` that holds its policies.

    The trainer plays with `act`, asks for the `rewards` to learn from, and then calls `update`.
    Whoever shares a policy, and whether it has memory, the code is the same.

    Attributes:
        Recipe: The frozen dataclass of its settings. Extend it to add your own.
        capturable: Whether a GPU may replay its updates from a CUDA graph, without its Python.
            A subclass does not inherit this.
        recipe: The run's settings, as any schedule has moved them.
        game: The game.
        options: The game's present options.
        agents: The learning agents' names, in the order of a rollout's third axis.
        teams: Each one's team, as a tensor. Where agents neither form teams nor compete, all are 0.
        device: Where its tensors are.
        steps: The agent steps that the run has learnt from.
        progress: Their share of all that it will.
    """

    Recipe: ClassVar[type[CommonRecipe]] = CommonRecipe
    capturable: ClassVar[bool] = False

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.game, self.agents, self.device = learner.game, learner.agents, learner.device

    @property
    def recipe(self) -> Any:
        """The run's settings, as any schedule has moved them."""
        return self._learner.recipe

    @property
    def options(self) -> Any:
        """The game's present options."""
        return self._learner.batch.options

    @property
    def teams(self) -> Tensor:
        """Each agent's team."""
        return self._learner.teams

    @property
    def steps(self) -> int:
        """The agent steps that the run has learnt from."""
        return self._learner.steps

    @property
    def progress(self) -> float:
        """The share of its steps that the run has learnt from."""
        return self._learner.steps / self._learner.total_steps

    # What an algorithm may replace.

    @classmethod
    def usual_recipe(cls, game: Game, options: Options, given: Mapping[str, Any]) -> dict[str, Any]:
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
            the next one as `memory`.
        """
        raise NotImplementedError

    def check(self, spec: NetworkSpec) -> None:
        """Raise a ValueError if it cannot train a policy of this `spec`."""

    def heads(self, spec: NetworkSpec) -> dict[str, nn.Module]:
        """Returns further modules for one policy of this `spec`, which `outputs.head` calls."""
        return {}

    def setup(self) -> None:
        """Make whatever else it needs. Its modules, optimisers, tensors and numbers are saved."""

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
        return saved_attributes(self)

    def load_state_dict(self, state: Tensors) -> None:
        """Go on from a `state` that `state_dict` gave."""
        restore_attributes(self, state)

    # What the trainer does for it.

    def evaluate(self, batch: Batch | WorldBatch | Rollout) -> Outputs:
        """Returns the networks' present outputs for a `batch`, or for a whole rollout."""
        return self._learner.evaluate(batch)

    def optimise(
        self, batch: Batch | WorldBatch, terms: Figures, weights: Figures | None = None
    ) -> None:
        """Take one step down the gradient of a loss, for each policy apart.

        Args:
            batch: The minibatch.
            terms: The loss's terms by name, each shaped like `batch.actions`, or a scalar. Each
                is averaged over a policy's active steps, and logged.
            weights: The factors of some of the terms in the loss. The log has them unweighted.
        """
        self._learner.optimise(batch, terms, weights or {})

    def log(self, steps: Batch | WorldBatch | Rollout, **figures: Tensor | float) -> None:
        """Add `figures` to progress.csv: scalars, or tensors with a number for all `steps`."""
        self._learner.log(steps, figures)

    def normalise_values(self, rollout: Rollout, returns: Tensor) -> None:
        """With that setting, let each critic's scale follow the `returns` of a `rollout`."""
        self._learner.normalise_values(rollout, returns)
