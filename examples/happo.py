"""HAPPO (Kuba et al. 2022): the agents improve one at a time, in a random order.

Each one's advantages are weighted by how far those before it have already moved.

    python examples/happo.py
"""

import torch
from torch import Tensor

from pz_gridworlds.training import PPO, Rollout, train


class HAPPO(PPO):
    @classmethod
    def usual_recipe(cls, game, options, given) -> dict:
        own = {"sharing": "none", "critic": "central", "self_play": False}
        return super().usual_recipe(game, options, given) | own

    def update(self, rollout: Rollout) -> None:
        advantages = self.advantages(rollout)
        rollout.returns = advantages + rollout.values
        self.normalise_values(rollout, rollout.returns)
        centred = advantages - rollout.policy_mean(advantages)
        spread = rollout.policy_mean(centred.square()).sqrt() + self.recipe.advantage_floor
        rollout.advantages = centred / (spread + 1e-8)

        for member in torch.randperm(len(self.policies.names)).tolist():
            self.take_turn(rollout, self.policies.names[member])
            rollout.advantages = rollout.advantages * self.ratios(rollout, member)

    def take_turn(self, rollout: Rollout, name: str) -> None:
        """PPO's epochs, in which no other policy moves."""
        for _ in range(self.recipe.epochs):
            for batch in rollout.minibatches(self.recipe.minibatch_size):
                outputs = self.evaluate(batch)
                terms, weights = self.loss(batch, outputs), self.loss_weights(outputs)
                self.optimise(batch, terms, weights, only=[name])

    @torch.no_grad()
    def ratios(self, rollout: Rollout, member: int) -> Tensor:
        """In each world and step: how much likelier this member's actions have become."""
        parts = rollout.parts
        now = rollout.join([self.evaluate(p).evaluate_actions(p.actions)[0] for p in parts])
        is_own = rollout.active & (rollout.members == member)
        return ((now - rollout.log_probs) * is_own).sum(dim=-1, keepdim=True).exp()


if __name__ == "__main__":
    torch.set_num_threads(1)
    train("foraging", 3_000_000, "runs/happo", algorithm=HAPPO)
