"""QMIX as its paper has it (Rashid et al. 2018): replay, a target network, and memory.

python examples/qmix.py
"""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pz_gridworlds.training import IQL, ReplayBuffer, Rollout, StateEncoder, setting, train


class Mixer(nn.Module):
    """Two layers over the agents' values. The state gives their weights, which are positive."""

    def __init__(self, encoder: nn.Module, agents: int, width: int) -> None:
        super().__init__()
        self.sizes = [agents * width, width, width, 1]
        self.hypernetwork = nn.Sequential(encoder, nn.ReLU(), nn.Linear(64, sum(self.sizes)))

    def forward(self, values: Tensor, states: Tensor) -> Tensor:
        first, first_bias, second, second_bias = self.hypernetwork(states).split(self.sizes, -1)
        first = first.abs().unflatten(-1, (values.shape[-1], -1))
        hidden = nn.functional.elu((values[..., None] * first).sum(dim=-2) + first_bias)
        return (hidden * second.abs()).sum(dim=-1, keepdim=True) + second_bias


class OriginalQMIX(IQL):  # for its ε-greedy actions. All agents are one team
    @dataclass(frozen=True, kw_only=True)
    class Recipe(IQL.Recipe):
        buffer_size: int = setting(250_000, "The agent steps that are kept for replay")
        target_every: int = setting(20, "The updates between two copies to the target network")

    @classmethod
    def usual_recipe(cls, game, options, given) -> dict:
        own = {"memory": "mingru", "worlds": 128, "rollout_steps": 8, "minibatch_size": 1024}
        own |= {"epochs": 2, "learning_rate": 0.002, "self_play": False}
        return super().usual_recipe(game, options, given) | own

    @classmethod
    def needs_state(cls, recipe) -> bool:
        return True

    def setup(self) -> None:
        encoder = StateEncoder(self.game, self.options, 64)
        self.mixer = Mixer(encoder, len(self.agents), self.recipe.mixer_hidden).to(self.device)
        self.adam = torch.optim.Adam(self.mixer.parameters(), lr=1e-3)
        self.target, self.target_mixer = self.policies.frozen_copy(), copy.deepcopy(self.mixer)
        self.buffer, self.updates = ReplayBuffer(self.recipe.buffer_size), 0

    def update(self, rollout: Rollout) -> dict:
        self.buffer.add(rollout)
        for _ in range(self.recipe.epochs):
            batch = self.buffer.sample(self.recipe.minibatch_size)
            taken = self.mixer(self.taken_values(batch) * batch.active, batch.state)
            error = (taken - self.targets(batch)).expand_as(batch.rewards)
            self.optimise(batch, {"td_loss": error.square()})
            self.adam.step()
            self.adam.zero_grad()
        self.updates += 1
        if self.updates % self.recipe.target_every == 0:
            self.target.follow(self.policies, 1)
            self.target_mixer.load_state_dict(self.mixer.state_dict())
        return {"epsilon": self.epsilon}

    @torch.no_grad()
    def targets(self, batch: Rollout) -> Tensor:
        """r + γ max Q(next), where the maximum of a monotonic mix is the mix of the maxima."""
        goes_on = batch.active & ~batch.terminated
        best = self.value_of(self.evaluate(batch, policies=self.target, after=True))
        later = self.target_mixer(best * goes_on, batch.next_state) * goes_on.any(-1, keepdim=True)
        return batch.learnt_rewards.sum(dim=-1, keepdim=True) + self.recipe.gamma * later


if __name__ == "__main__":
    torch.set_num_threads(1)
    train("foraging", 3_000_000, "runs/original_qmix", algorithm=OriginalQMIX)
