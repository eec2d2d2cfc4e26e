"""Small runs, for the trainer's tests."""

import csv
from pathlib import Path

import pytest

pytest.importorskip("safetensors", reason="needs the train extra")

import torch

from pz_gridworlds import registry
from pz_gridworlds.foundation.layers import ARGUMENTS, Layer
from pz_gridworlds.policies.networks import checkpoints
from pz_gridworlds.training import PPO, train
from pz_gridworlds.training.runs import starting
from pz_gridworlds.training.runs.settling import Request

__all__ = ["checkpoints", "train"]

TINY = {"worlds": 4, "rollout_steps": 8, "minibatch_size": 16, "hidden": 8, "snapshot_every": 1}
TINY_FLAGS = [word for name, value in TINY.items() for word in ("--recipe", f"{name}={value}")]
SHORT = {"max_cycles": 6, "recipe": TINY}
SNAKES = {"respawn_mode": "all", "height": 10, "width": 10, "max_cycles": 9}


class Perceptron(torch.nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Linear(inputs, 8), torch.nn.Tanh())
        self.actor, self.critic = torch.nn.Linear(8, actions), torch.nn.Linear(8, 1)

    def forward(self, obs):
        features = self.body(obs)
        return {"logits": self.actor(features), "values": self.critic(features)[..., 0]}


class Plain(PPO):
    """With a network of its own, for flat observations."""

    @classmethod
    def network(cls, spec, recipe):
        return Perceptron(spec.space.shape[0], spec.outputs)


def log(folder):
    return list(
        csv.DictReader(Path(folder, "progress.csv").read_text(encoding="utf-8").splitlines())
    )


def trainer_for(game, recipe, reward=None, algorithm=PPO, device="cpu", **options):
    torch.manual_seed(0)
    layers = [Layer(ARGUMENTS, options)], [Layer(ARGUMENTS, TINY | recipe)]
    request = Request(registry.find(game), *layers, 0, device, algorithm, reward=reward)
    return starting.begin(request)[0]
