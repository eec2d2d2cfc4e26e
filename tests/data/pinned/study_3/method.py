from dataclasses import dataclass

from pz_gridworlds.training import PPO


class Keen(PPO):
    @dataclass(frozen=True, kw_only=True)
    class Recipe(PPO.Recipe):
        keenness: float = 2.0

    def rewards(self, rollout):
        return self.recipe.keenness * rollout.rewards
