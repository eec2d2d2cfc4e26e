"""IQL, VDN (Sunehag et al. 2018) and QMIX (Rashid et al. 2018), which differ only in `mix`.

They learn as PQN does (Gallici et al. 2025): from each rollout as it comes, with λ-returns and
layer normalisation, and with neither replay nor a target network. The logits are the advantages.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ...engine import Options
from ...environments.any_game import AnyGame
from ...environments.world_specs import world_spec
from ...policies.networks.encoders import encoder_for
from ...policies.networks.layers import Linear
from ...policies.specs import NetworkSpec
from ..policies import Outputs
from ..recipes import QRecipe
from ..rollout import Batch, Rollout
from .base import Algorithm, Figures

_USUAL = {
    "worlds": 512,
    "rollout_steps": 8,
    "minibatch_size": 2048,
    "epochs": 1,
    "optimiser": "muon",
    "learning_rate": 0.004,
    "gamma": 0.95,
    "hidden": 64,
    "layers": 2,
    "layer_norm": True,
    "greedy": True,
}
# The share of a run after which ε is final. The rest unlearns the loops that chance had broken.
_SETTLED = 0.85


class IQL(Algorithm):
    """Independent Q-learning: each agent is a team of its own."""

    Recipe = QRecipe

    def setup(self) -> None:
        """Make `mates`, which is 1 for two agents whose values are mixed, and otherwise 0."""
        self.mates = torch.eye(len(self.agents), device=self.device)

    def mix(self, values: Tensor, states: Tensor | None) -> Tensor:
        """Returns each agent's team's value, from the agents' `values` and any global `states`."""
        return values

    def act(self, outputs: Outputs) -> Tensor:
        """Returns the best action in the `outputs`, or with probability ε any that is allowed."""
        best = outputs.logits.argmax(dim=-1)
        drawn = torch.rand_like(outputs.logits).masked_fill_(~outputs.allowed, -1).argmax(dim=-1)
        return torch.where(torch.rand(best.shape, device=self.device) < self.epsilon, drawn, best)

    def value_of(self, outputs: Outputs) -> Tensor:
        """Returns the greatest Q-value in the `outputs`."""
        return self.q_values(outputs).amax(dim=-1)

    def q_values(self, outputs: Outputs) -> Tensor:
        """Returns the Q-values in the `outputs`, from duelling heads (Wang et al. 2016)."""
        logits, allowed = outputs.logits, outputs.allowed
        mean = (logits * allowed).sum(dim=-1) / allowed.sum(dim=-1).clamp(min=1)
        return logits + (outputs.values - mean)[..., None]

    def update(self, rollout: Rollout) -> Figures | None:
        """Move the teams' values towards the returns of a `rollout`. Returns ε, for the log."""
        rollout.returns = self.returns(rollout)
        for _ in range(self.recipe.epochs):
            for batch in rollout.world_batches(self.recipe.minibatch_size):
                values = batch.join([self.taken_values(part) for part in batch.parts])
                mixed = self.mix(values * batch.active, batch.state)
                self.optimise(batch, {"td_loss": (mixed - batch.returns).square()})
        return {"epsilon": self.epsilon}

    @torch.no_grad()
    def returns(self, rollout: Rollout) -> Tensor:
        """Returns the λ-return of each agent's team, for each step of a `rollout`.

        G(t) = r(t) + γ ((1 - λ) V(t + 1) + λ G(t + 1)), where V mixes the greatest Q-values, and
        λ is 0 where an episode or the rollout ends. An episode lasts while any of a team plays.
        """
        gamma, survives = self.recipe.gamma, rollout.active & ~rollout.terminated
        next_values = self.mix(self.next_values(rollout) * survives, rollout.next_state)
        next_values = next_values * self.any_of_team(survives)
        lambdas = self.recipe.td_lambda * self.any_of_team(survives & ~rollout.truncated)
        returns: Tensor = rollout.learnt_rewards @ self.mates + gamma * next_values
        for step in reversed(range(len(returns) - 1)):
            returns[step] += gamma * lambdas[step] * (returns[step + 1] - next_values[step])
        return returns

    def next_values(self, rollout: Rollout) -> Tensor:
        """Returns each agent's greatest Q-value after each step of a `rollout`.

        No agent ever acts with the memory that it has after a time limit, so nothing trains the
        value there. Once few actions are random, its error feeds back into the targets, and grows
        until it drowns the advantages. From then on, the policy's mean value stands in for it.
        """
        if not any(part.memory.shape[2] for part in rollout.parts):
            return rollout.next_values
        if self.steps < self.recipe.exploration_steps:
            return rollout.next_values
        return torch.where(
            rollout.truncated, rollout.policy_mean(rollout.values), rollout.next_values
        )

    def taken_values(self, batch: Batch) -> Tensor:
        """Returns the present Q-values of the actions in a `batch`."""
        return self.q_values(self.evaluate(batch)).gather(-1, batch.actions[..., None]).squeeze(-1)

    def any_of_team(self, flags: Tensor) -> Tensor:
        """Returns, for each agent, whether any of its team's `flags` is set."""
        return flags.float() @ self.mates > 0

    @property
    def epsilon(self) -> float:
        """The present share of random actions."""
        recipe, settled = self.recipe, min(self.progress / _SETTLED, 1)
        later = (1 - settled) * recipe.exploration + settled * recipe.final_exploration
        left = max(1 - self.steps / recipe.exploration_steps, 0)
        return float(left + (1 - left) * later)

    def check(self, spec: NetworkSpec) -> None:
        """Refuse a `spec` with continuous actions, and a population."""
        if spec.ranges:
            has_mode = "action_mode" in self.game.options.names()
            raise ValueError(
                f"{type(self).__name__} needs discrete actions. Choose them among the game's "
                f"options, {'as with action_mode=discrete' if has_mode else 'if it has any'}, or "
                "use the algorithm ppo"
            )
        if self.recipe.population > 1:
            raise ValueError(f"{type(self).__name__} trains no population. The algorithm ppo does")

    @classmethod
    def usual_recipe(
        cls, game: AnyGame, options: Options, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Returns settings for a `game` with these `options`, beneath the `given` ones."""
        return _USUAL | super().usual_recipe(game, options, given)


class VDN(IQL):
    """Value decomposition: a team's value is the sum of its agents' values."""

    def setup(self) -> None:
        """Where the game sets no teams, all learners form one."""
        teams = self.teams * bool(self.options.num_teams)
        self.mates = (teams == teams[:, None]).float()

    def mix(self, values: Tensor, states: Tensor | None) -> Tensor:
        """Returns the sums of the `values` over each agent's team. It ignores the `states`."""
        return values @ self.mates

    @classmethod
    def usual_recipe(
        cls, game: AnyGame, options: Options, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Returns IQL's for this `game` and the `given`, but self-play needs teams in `options`."""
        usual = super().usual_recipe(game, options, given)
        return usual | {"self_play": usual["self_play"] and bool(options.num_teams)}


class StateEncoder(nn.Module):
    """From the states of a `game` with these `options` to `width` features, before any ReLU."""

    def __init__(self, game: AnyGame, options: Options, width: int) -> None:
        super().__init__()
        self._input = world_spec(game, options).state
        self.encoder = encoder_for(1, self._input, width)

    def forward(self, states: Tensor) -> Tensor:
        """Returns the features of `states`, which may have any leading axes."""
        shape = self._input.shape
        features: Tensor = self.encoder(states.reshape(1, -1, *shape))
        return features.view(*states.shape[: -len(shape)], -1)


class Mixer(nn.Module):
    """Two layers over a team's values, whose weights come from the state and are never negative."""

    def __init__(self, encoder: nn.Module, agents: int, width: int) -> None:
        super().__init__()
        self.sizes = [agents * width, width, width, 1]
        self.hypernetwork = nn.Sequential(encoder, nn.ReLU(), Linear(2 * width, sum(self.sizes)))

    def forward(self, values: Tensor, states: Tensor) -> Tensor:
        first, first_bias, second, second_bias = self.hypernetwork(states).split(self.sizes, -1)
        first = first.abs().unflatten(-1, (values.shape[-1], -1))
        hidden = nn.functional.elu((values[..., None] * first).sum(dim=-2) + first_bias)
        mixed: Tensor = (hidden * second.abs()).mean(dim=-1) + second_bias[..., 0]
        return mixed


class QMIX(VDN):
    """A team's value is a monotonic function of its agents' values, which depends on the state."""

    def setup(self) -> None:
        """Make a mixer for each team."""
        super().setup()
        self.rosters: Tensor = torch.unique(self.mates, dim=0)  # (teams, agents)
        width = self.recipe.mixer_hidden
        encoders = (StateEncoder(self.game, self.options, 2 * width) for _ in self.rosters)
        self.mixers = nn.ModuleList(Mixer(each, len(self.agents), width) for each in encoders)
        weights, is_cpu = self.mixers.to(self.device).parameters(), self.device.type == "cpu"
        self.adam = torch.optim.Adam(weights, foreach=not is_cpu, fused=is_cpu)

    def mix(self, values: Tensor, states: Tensor | None) -> Tensor:
        """Returns each agent's team's value, from the agents' `values` and the global `states`."""
        teams = zip(self.mixers, self.rosters, strict=True)
        mixed = [mixer(values * roster, states) for mixer, roster in teams]
        return torch.stack(mixed, dim=-1) @ self.rosters

    def optimise(
        self,
        batch: Batch,
        terms: Figures,
        weights: Figures | None = None,
        *,
        only: Collection[str] | None = None,
    ) -> None:
        """The mixers learn from a `batch`'s `terms` and `weights` too, whatever `only` names."""
        super().optimise(batch, terms, weights, only=only)
        for mixer in self.mixers:
            nn.utils.clip_grad_norm_(mixer.parameters(), self.recipe.max_gradient_norm)
        self.adam.param_groups[0]["lr"] = self.recipe.learning_rate
        self.adam.step()
        self.adam.zero_grad()

    @classmethod
    def needs_state(cls, recipe: Any) -> bool:
        """Returns True, whatever the `recipe`."""
        return True
