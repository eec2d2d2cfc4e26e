"""Maximum Entropy Population training (Zhao et al. 2023), without its prioritised sampling.

Each member of a population plays only with itself, and is also paid for actions that the
population's mean policy finds unlikely. One agent then trains with that frozen population.

    python examples/mep.py
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from pz_gridworlds import evaluate
from pz_gridworlds.training import PPO, Rollout, setting, train


class MEP(PPO):
    @dataclass(frozen=True, kw_only=True)
    class Recipe(PPO.Recipe):
        population_entropy: float = setting(0.01, "The weight α of the population's surprise")

    @classmethod
    def usual_recipe(cls, game, options, given) -> dict:
        own = {"sharing": "all", "population": 5, "mix_members": False, "self_play": False}
        return super().usual_recipe(game, options, own | given) | own

    @torch.no_grad()
    def rewards(self, rollout: Rollout) -> Tensor:
        """r - α log of the mean, over the members, of the action's probability."""
        log_probs = torch.stack(
            [
                self.evaluate(rollout, member=name).evaluate_actions(rollout.actions)[0]
                for name in self.policies.names
            ]
        )
        surprise = -log_probs.exp().mean(dim=0).clamp(min=1e-12).log()
        self.log(rollout, population_entropy=surprise)
        return rollout.rewards + self.recipe.population_entropy * surprise


if __name__ == "__main__":
    torch.set_num_threads(1)
    ring = {"map": "coordination_ring"}
    train("kitchen", 30_000_000, "runs/mep_pool", algorithm=MEP, recipe={"worlds": 1280}, **ring)
    partners = ["runs/mep_pool@0.1", "runs/mep_pool@0.5", "runs/mep_pool"]
    train("kitchen", 20_000_000, "runs/mep", recipe={"partners": partners}, **ring)
    report = evaluate("kitchen", "runs/mep", opponents=["chef"])
    print("With the chef:", report["returns_as_first"][0][1], report["returns_as_second"][0][1])
