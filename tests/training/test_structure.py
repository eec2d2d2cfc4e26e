"""The trainer stays small, and learns what release 0.3 learnt."""

import sys
from pathlib import Path

import pytest

from ..pinning import PINNED
from .helpers import SNAKES, checkpoints, train, trainer_for

# isort: split
import safetensors.torch
import torch

from pz_gridworlds import training

FOLDER = Path(training.__file__).parent
SMALL = {"worlds": 8, "rollout_steps": 8, "minibatch_size": 32, "hidden": 8, "layers": 1}
RATES = {"ppo": {"learning_rate": 0.002}, "qmix": {}}  # as in that release
RECIPES = {"shared": {}, "independent": {"sharing": "none"}, "recurrent": {"memory": "mingru"}}


@pytest.mark.parametrize("recipe", [{}, {"self_play": True, "population": 2, "memory": "mingru"}])
def test_an_update_runs_the_files_that_the_architecture_names(recipe):
    trainer, files = trainer_for("snake", recipe, **SNAKES), set()
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        trainer.update(10**6)
    finally:
        sys.setprofile(None)
    ours = {file.name for file in files if FOLDER in file.parents}
    page = (FOLDER.parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
    steps = page.partition("\nOne update")[2].split("\n\n")[1]
    assert len(ours) <= 8
    assert [name for name in ours if f"{name}`" not in steps] == []
    assert len(list(FOLDER.rglob("*.py"))) <= 26


@pytest.mark.parametrize("kind", RECIPES)
@pytest.mark.parametrize("algorithm", ["ppo", "qmix"])
def test_four_updates_give_the_weights_of_release_0_3(tmp_path, algorithm, kind):
    recipe = SMALL | RATES[algorithm] | RECIPES[kind]
    train("foraging", 512, tmp_path, algorithm=algorithm, recipe=recipe, max_cycles=11)
    released = safetensors.torch.load_file(PINNED / "weights_0_3.safetensors")
    weights = checkpoints.under("policy", checkpoints.load(tmp_path)[1])
    wanted = checkpoints.under(f"{algorithm}/{kind}", released)
    torch.testing.assert_close(weights, wanted, atol=2e-4, rtol=1e-4)
