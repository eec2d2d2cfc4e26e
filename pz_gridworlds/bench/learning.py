"""How fast `train` learns on one core, beside Stable-Baselines3's PPO on the native `VecEnv`."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy

from ..engine.definition.game import Game
from ..environments.factories import Factories
from ..foundation.layers import Layer
from ..integrations.encoder import SensorEncoder
from ..integrations.sb3 import vec_env
from ..training.runs import starting
from ..training.runs.settling import Request
from .timing import Work, best_times

_UPDATES = 10  # in a round, which then takes about as long as one of the baseline's
_PEAK_MEMORY = """
import resource, sys, tempfile
from pz_gridworlds.training import train
with tempfile.TemporaryDirectory() as folder:
    train({game!r}, 1_000_000, folder)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
"""


def steps_per_second(game: Game, *recipes: Mapping[str, Any]) -> list[float]:
    """Agent steps, with the game, acting and learning: the baseline's, and then each recipe's."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        works, steps = zip(_baseline(game), *(_ours(game, each) for each in recipes), strict=True)
        return [n / time for n, time in zip(steps, best_times(*works, seconds=15), strict=True)]
    finally:
        torch.set_num_threads(threads)


def peak_mebibytes(game: Game) -> float:
    """Of a process that trains for a million steps."""
    # A child starts with its parent's peak, so a small process goes in between.
    between = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
    line = [sys.executable, "-c", between, sys.executable, "-c", _PEAK_MEMORY.format(game=game.id)]
    return int(subprocess.run(line, capture_output=True, check=True).stdout) / 2**20


def _ours(game: Game, recipe: Mapping[str, Any]) -> tuple[Work, int]:
    trainer, _ = starting.begin(Request(game, [], [Layer("the benchmark", recipe)], seed=0))

    def work() -> None:
        for _ in range(_UPDATES):
            trainer.update(2**53)

    work()
    return work, trainer.steps


class _ChannelsLastPPO(PPO):
    @staticmethod
    def _wrap_env(env: Any, *args: Any, **keywords: Any) -> Any:
        return env


def _baseline(game: Game) -> tuple[Work, int]:
    """With a small convolutional network, and a recipe for the social dilemmas."""
    env = vec_env(Factories(game.id).batch_env(32, **game.training_options))
    network = {
        "features_extractor_class": SensorEncoder,
        "features_extractor_kwargs": {"hidden": 128},
        "net_arch": [128],
        "activation_fn": torch.nn.ReLU,
        "normalize_images": False,
    }
    recipe: dict[str, Any] = {"n_steps": 64, "batch_size": 1024, "n_epochs": 2, "ent_coef": 0.01}
    ppo = _ChannelsLastPPO(
        ActorCriticPolicy, env, 1e-3, **recipe, policy_kwargs=network, device="cpu"
    )
    return lambda: ppo.learn(1, reset_num_timesteps=False), recipe["n_steps"] * env.num_envs
