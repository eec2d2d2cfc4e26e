"""Proximal policy optimisation (Schulman et al. 2017), for each policy apart.

With `sharing="none"` this is IPPO, and with `critic="central"` MAPPO. The numbers of the
equations are those of the paper.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ...engine import Options
from ...environments.any_game import AnyGame
from ...foundation.layers import over
from .. import recipes
from ..policies import Outputs
from ..rollout import Batch, Rollout
from .base import Algorithm, Figures


class PPO(Algorithm):
    """The default algorithm. Extend `rewards` or `loss` for a method of your own."""

    Recipe = recipes.PPORecipe
    capturable = True

    def update(self, rollout: Rollout) -> Figures | None:
        """Learn from a `rollout`, in some epochs of minibatches. Returns figures for the log."""
        recipe = self.recipe
        advantages = self.advantages(rollout)
        rollout.returns = returns = advantages + rollout.values
        centred = advantages - rollout.policy_mean(advantages)
        variance = rollout.policy_mean(centred.square())
        rollout.advantages = centred / (variance.sqrt() + recipe.advantage_floor + 1e-8)
        self.normalise_values(rollout, returns)

        for _ in range(recipe.epochs):
            for batch in rollout.minibatches(recipe.minibatch_size):
                outputs = self.evaluate(batch)
                self.optimise(batch, self.loss(batch, outputs), self.loss_weights(outputs))

        spread = rollout.policy_mean((returns - rollout.policy_mean(returns)).square())
        return {"explained_variance": (1 - variance / spread).masked_fill(~rollout.active, 0)}

    def advantages(self, rollout: Rollout) -> Tensor:
        """Returns the generalised advantage estimates of a `rollout` (equations 11 and 12).

        δ(t) = r(t) + γ V(t + 1) - V(t), and A(t) = δ(t) + γ λ A(t + 1) within an episode.
        """
        gamma, gae_lambda = self.recipe.gamma, self.recipe.gae_lambda
        values, next_values = rollout.values, rollout.next_values
        if self.recipe.critic == "team":
            values = self.team_mean(values, rollout.active)
            next_values = self.team_mean(next_values, rollout.active & ~rollout.terminated)
            next_values = next_values.masked_fill(rollout.terminated, 0)
        advantages: Tensor = rollout.learnt_rewards + gamma * next_values - values
        decays = gamma * gae_lambda * ~(rollout.terminated | rollout.truncated)
        for step in reversed(range(len(advantages) - 1)):
            advantages[step].addcmul_(decays[step], advantages[step + 1])
        return advantages

    def loss(self, batch: Batch, outputs: Outputs) -> dict[str, Tensor]:
        """Returns the terms of the loss for a `batch`, from the networks' `outputs` (equation 9).

        The policy's is -min(ratio × A, clip(ratio, 1 - ε, 1 + ε) × A), where the ratio is an
        action's probability now over its probability when it was played (equation 7).
        """
        epsilon = self.recipe.clip_range
        log_probs, entropy = outputs.evaluate_actions(batch.actions)
        log_ratio = (log_probs - batch.log_probs) * batch.active
        ratio = log_ratio.exp()
        with torch.no_grad():  # where clipping lowers the gain, it leaves no gradient
            clipped = ratio.clamp(1 - epsilon, 1 + epsilon)
            self.log(batch, approx_kl=ratio - 1 - log_ratio, clip_fraction=ratio != clipped)
        gain, clipped_gain = ratio * batch.advantages, clipped * batch.advantages
        return {
            "policy_loss": -torch.where(clipped_gain < gain, clipped_gain, gain),
            "value_loss": (outputs.values - batch.returns).square(),
            "entropy_loss": -entropy,
        }

    def loss_weights(self, outputs: Outputs) -> dict[str, Tensor | float]:
        """Returns the factors of those terms. The critic's error counts in the `outputs`' scale."""
        value_weight = self.recipe.value_weight / outputs.value_variance
        return {"value_loss": value_weight, "entropy_loss": self.recipe.entropy}

    def team_mean(self, values: Tensor, counts: Tensor) -> Tensor:
        """Returns each agent's team's mean of the `values`, over the agents that `counts` marks."""
        are_mates, weights = (self.teams == self.teams[:, None]).float(), counts.float()
        return (values * weights) @ are_mates / (weights @ are_mates).clamp(min=1)

    @classmethod
    def needs_state(cls, recipe: Any) -> bool:
        """Returns whether the `recipe` has a central critic."""
        return bool(recipe.critic == "central")

    @classmethod
    def usual_recipe(
        cls, game: AnyGame, options: Options, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Returns the `game`'s recipe, as far as it suits the `options` and `given` settings."""
        usual = over(cls.Recipe.as_fields(game.recipe), super().usual_recipe(game, options, given))
        wanted = cls.Recipe(**over(usual, given))
        shares_nothing = wanted.sharing == "none" or wanted.population > 1
        if usual.get("critic") == "team" and (shares_nothing or not options.collective_reward):
            usual["critic"] = "own"
        if shares_nothing and "minibatch_size" in usual:  # each still takes two steps of learning
            ours = cls.Recipe(**usual)
            half = max(ours.worlds * ours.rollout_steps // 2, 2)
            usual["minibatch_size"] = min(ours.minibatch_size, half)
        wants_snapshots = given.get("self_play") or given.keys() & {"window", "snapshot_every"}
        if usual.get("latest_share") == 1 and wants_snapshots:  # none would ever be met
            del usual["latest_share"]
        return usual
