"""Social influence as an intrinsic reward (Jaques et al. 2019), with a model of other agents.

Each agent learns to predict the others' next actions. It is then rewarded for actions that make a
difference to its prediction, about the agents that it can see.

    python examples/social_influence.py
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pz_gridworlds import Camera, cleanup_v0
from pz_gridworlds.training import PPO, Batch, NetworkSpec, Outputs, Rollout, setting, train


class OthersModel(nn.Module):
    """From an agent's features and everyone's actions to the others' next actions."""

    def __init__(self, features: int, agents: int, actions: int) -> None:
        super().__init__()
        self.actions = actions
        self.layers = nn.Sequential(
            nn.Linear(features + agents * actions, 64),
            nn.ReLU(),
            nn.Linear(64, (agents - 1) * actions),
            nn.Unflatten(1, (agents - 1, actions)),
            nn.LogSoftmax(dim=2),
        )

    def forward(self, features: Tensor, own: Tensor, others: Tensor) -> Tensor:
        joint = nn.functional.one_hot(torch.column_stack([own, others]), self.actions)
        return self.layers(torch.column_stack([features, joint.flatten(1)]))


class SocialInfluence(PPO):
    @dataclass(frozen=True, kw_only=True)
    class Recipe(PPO.Recipe):
        influence_weight: float = setting(100.0, "The weight of influence in the reward")
        model_weight: float = setting(1.0, "The weight of the loss of the model of others")

    def heads(self, spec: NetworkSpec) -> dict[str, nn.Module]:
        if spec.ranges or "visible" not in spec.inputs or self.options.bots:
            raise ValueError("it needs discrete actions, a sensor named 'visible', and no bots")
        return {"model": OthersModel(spec.hidden, len(self.agents), spec.outputs)}

    def setup(self) -> None:
        seats = range(len(self.agents))
        others = [[other for other in seats if other != own] for own in seats]
        self.others = torch.tensor(others, device=self.device)

    def rewards(self, rollout: Rollout) -> Tensor:
        # What is set on the rollout is in its minibatches too.
        rollout.others_actions = rollout.actions[:, :, self.others]
        rollout.others_next_actions = rollout.others_actions.roll(-1, dims=0)
        rollout.has_next = rollout.active & ~(rollout.terminated | rollout.truncated)
        rollout.has_next[-1] = False

        influence = self.influence(rollout)
        self.log(rollout, influence=influence)
        return rollout.rewards + self.recipe.influence_weight * influence

    @torch.no_grad()
    def influence(self, rollout: Rollout) -> Tensor:
        """The sum over the visible others of KL(p(next | own action) || p(next))."""
        outputs = self.evaluate(rollout)

        def prediction(own_actions: Tensor) -> Tensor:
            return outputs.head("model", own_actions, rollout.others_actions)

        # Had it acted otherwise, with the probabilities of its own policy.
        weighted = [
            log_prob[..., None, None] + prediction(torch.full_like(rollout.actions, action))
            for action, log_prob in enumerate(outputs.logits.log_softmax(dim=-1).unbind(-1))
        ]
        actual, marginal = prediction(rollout.actions), torch.stack(weighted).logsumexp(dim=0)
        divergences = (actual.exp() * (actual - marginal)).sum(dim=-1)
        return (divergences * rollout.obs["visible"]).sum(dim=-1)

    def loss(self, batch: Batch, outputs: Outputs) -> dict[str, Tensor]:
        predicted = outputs.head("model", batch.actions, batch.others_actions)
        surprise = -predicted.gather(-1, batch.others_next_actions[..., None])[..., 0].mean(dim=-1)
        model_loss = self.recipe.model_weight * surprise * batch.has_next
        return super().loss(batch, outputs) | {"model_loss": model_loss}


OBSERVATION = {"view": Camera(7, 7, 7, mode="symbolic"), "visible": cleanup_v0.InView()}

if __name__ == "__main__":
    torch.set_num_threads(1)
    train(
        "cleanup",
        2_000_000,
        "runs/social_influence",
        algorithm=SocialInfluence,
        observation=OBSERVATION,
        recipe={"sharing": "none", "schedule": {"influence_weight": [0, 100, 1_000_000]}},
    )
