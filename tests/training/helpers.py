"""Small runs, for the trainer's tests."""

import csv
from pathlib import Path

import pytest

pytest.importorskip("safetensors", reason="needs the train extra")

from pz_gridworlds import registry
from pz_gridworlds.policies.networks import checkpoints
from pz_gridworlds.training import starting, train

__all__ = ["checkpoints", "train"]

TINY = {"worlds": 4, "rollout_steps": 8, "batch_size": 16, "hidden": 8, "snapshot_every": 1}
TINY_FLAGS = [word for name, value in TINY.items() for word in ("--recipe", f"{name}={value}")]
SHORT = {"max_cycles": 6, "recipe": TINY}


def log(folder):
    return list(
        csv.DictReader(Path(folder, "progress.csv").read_text(encoding="utf-8").splitlines())
    )


def trainer_for(game, recipe, reward=None, **options):
    request = starting.Request(registry.find(game), options, TINY | recipe, 0, reward=reward)
    return starting.begin(request)[0]
