"""CommNet (Sukhbaatar et al. 2016): between two layers, each agent hears the mean of the others.

python examples/commnet.py
"""

import math

import torch
from torch import Tensor, nn

from pz_gridworlds import evaluate
from pz_gridworlds.training import PPO, NetworkSpec, train


class Team(nn.Module):
    """From observations that are numbers, led by (worlds, agents)."""

    joint = True  # one policy for the whole team

    def __init__(self, inputs: int, actions: int, width: int, rounds: int = 2) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Flatten(2), nn.LayerNorm(inputs), nn.Linear(inputs, width))
        self.rounds = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(rounds))
        self.actor, self.critic = nn.Linear(width, actions), nn.Linear(width, 1)

    def forward(self, obs: Tensor) -> dict[str, Tensor]:
        hidden = self.encoder(obs.float()).relu()
        for layer in self.rounds:
            hidden = hidden + layer(torch.cat([hidden, self.messages(hidden)], dim=-1)).relu()
        return {"logits": self.actor(hidden), "values": self.critic(hidden)[..., 0]}

    def messages(self, hidden: Tensor) -> Tensor:
        return (hidden.sum(dim=1, keepdim=True) - hidden) / max(hidden.shape[1] - 1, 1)


class CommNet(PPO):
    @classmethod
    def network(cls, spec: NetworkSpec, recipe) -> nn.Module:
        return Team(math.prod(spec.space.shape), spec.outputs, recipe.hidden)


if __name__ == "__main__":
    torch.set_num_threads(1)
    train("foraging", 3_000_000, "runs/commnet", algorithm=CommNet)
    print(evaluate("foraging", "runs/commnet", algorithm=CommNet)["total_return"])
