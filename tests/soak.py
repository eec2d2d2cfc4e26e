"""Random play for 100 million world steps a game, with bounds checked: python -m tests.soak"""

import os

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

import numpy as np

from . import invariants
from .helpers import GAMES, make_batch

WORLDS, STEPS_BETWEEN_CHECKS = 256, 997
VARIANTS = {
    "snake": {"height": 10, "width": 10, "food_rate": 0.05},
    "lasertag": {"map": "arena", "num_agents": 8, "num_teams": 2, "friendly_fire": True},
    "harvest": {"map": "garden", "timeout_steps": 5},
    "cleanup": {"map": "brook", "timeout_steps": 5},
    "collision_avoidance": {"preset": "mixed", "orca_share": 0.2, "map": "pillars"},
    "treasure_hunt": {"map": "small4", "num_agents": 6, "refresh_rate": 2},
    "foraging": {"map": "hedges", "num_agents": 12, "num_food": 6},
    "matrix": {"preset": "running_with_scissors_arena"},
    "kitchen": {"map": "forced_coordination", "random_start": True, "auto_cook": False},
    "warehouse": {"map": "pillars", "num_agents": 20, "two_stage": True},
    "soccer": {"action_mode": "discrete", "goal_width": 2},
}

if __name__ == "__main__":
    for game in GAMES:
        steps = 0
        for options, goal in (({}, 80_000_000), (VARIANTS[game], 100_000_000)):
            batch, rng = make_batch(game, WORLDS, **options), np.random.default_rng(0)
            batch.reset(seed=0)
            while steps < goal:
                for _ in range(STEPS_BETWEEN_CHECKS):
                    batch.step(batch.sample_actions(rng))
                steps += WORLDS * STEPS_BETWEEN_CHECKS
                batch.check_consistency()
                states = batch.state()
                for world in rng.choice(WORLDS, 16):
                    invariants.check(game, batch.scene(world), states[world], batch.options)
        print(f"{game}: {steps:,} world steps", flush=True)
