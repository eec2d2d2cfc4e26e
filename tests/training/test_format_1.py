"""Checkpoints that the first release wrote."""

import shutil

import pytest

from pz_gridworlds import evaluate

from ..helpers import load
from ..pinning import PINNED
from .helpers import checkpoints, train

# isort: split
import safetensors.torch
import torch

PLAY = load("pinned/checkpoint_1_play.json")


@pytest.mark.parametrize("name", PLAY)
def test_it_plays_the_episodes_that_it_played_then(name):
    policy = PINNED / f"{name}.safetensors"
    report = evaluate(PLAY[name]["game"], policy, opponents=["random"], episodes=20, seed=5)
    for key, figures in PLAY[name]["figures"].items():
        torch.testing.assert_close(report[key], figures, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", PLAY)
def test_it_resumes_with_its_optimiser_and_pools(tmp_path, name):
    shutil.copy(PINNED / f"{name}.safetensors", tmp_path / checkpoints.LATEST)
    old = safetensors.torch.load_file(tmp_path / checkpoints.LATEST)
    old = {
        key: t for key, t in old.items() if "pi_features" not in key and "vf_features" not in key
    }
    game, steps = PLAY[name]["game"], checkpoints.load(tmp_path)[0]["steps"]
    train(game, 1, tmp_path, resume=True)  # nothing is left to do, so it saves what it loaded
    saved = checkpoints.load(tmp_path)[1]

    def contents(tensors, part):
        return sorted(
            t.flatten().tolist()
            for key, t in tensors.items()
            if key.startswith(part) and "step" not in key
        )

    for part in ("policy", "optimiser", "pool"):
        assert contents(saved, part) == contents(old, part) != []
    for key, weight in checkpoints.under("policy", saved).items():
        assert saved[f"optimiser/{key}/exp_avg"].shape == weight.shape

    train(game, steps + 1, tmp_path, resume=True)
    later = checkpoints.load(tmp_path)[1]
    moved = [(later[key] - saved[key]).abs().max() for key in saved if key.startswith("policy")]
    assert 0 < max(moved) < 0.05


def test_a_new_run_can_start_from_it(tmp_path):
    teacher, recipe = PINNED / "checkpoint_1.safetensors", {"worlds": 4, "learning_rate": 0.0}
    train("lasertag", 1, tmp_path, init=teacher, max_cycles=100, recipe=recipe)
    student, wanted = (
        evaluate("lasertag", policy, opponents=["random"], episodes=50, max_cycles=100)
        for policy in (tmp_path, teacher)
    )
    assert student["win_percent"] == wanted["win_percent"]
    assert student["win_percent"][0][1] > 80
    assert not checkpoints.load(tmp_path)[0]["recipe"]["normalise_values"]
