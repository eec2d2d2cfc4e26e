"""How to train: the settings of PPO and of self-play. Each game has its departures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from ..engine.settings import Probability, Range, Settings

Count = Annotated[int, Range(1, 2**20)]


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    sharing: Literal["all", "role", "none"] = "role"  # who shares a policy
    self_play: bool = False
    window: Annotated[int, Range(1, 100)] = 8  # snapshots in each pool
    latest_share: Probability = 0.5
    snapshot_every: Count = 10  # turns of each learner

    worlds: Count = 64
    rollout_steps: Annotated[int, Range(2, 2**14)] = 32  # of each world, in a turn
    batch_size: Annotated[int, Range(2, 2**20)] = 1024
    epochs: Annotated[int, Range(1, 100)] = 2
    learning_rate: Annotated[float, Range(0, 1)] = 1e-3  # falls to a twentieth by the end
    gamma: Probability = 0.97
    gae_lambda: Probability = 0.9
    clip_range: Probability = 0.2
    entropy: Annotated[float, Range(0, 1)] = 0.01
    reward_scale: Annotated[float, Range(0, 1e6)] = 1.0

    hidden: Annotated[int, Range(1, 4096)] = 128
    layers: Annotated[int, Range(0, 8)] = 1
    greedy: bool = False  # once trained, take the likeliest action instead of sampling
