"""A run that dies goes on from its last checkpoint as if nothing had happened."""

import json

import pytest

from ..helpers import EXHAUSTIVE

pytest.importorskip("torch", reason="needs the train extra")

import torch

import pz_gridworlds
from pz_gridworlds import Camera
from pz_gridworlds.policies.networks import checkpoints
from pz_gridworlds.training import train

SMALL = {"worlds": 8, "rollout_steps": 4, "hidden": 8}
RUNS = [
    ("foraging", {"algorithm": "qmix", "recipe": SMALL | {"memory": "mingru"}}),
    ("lasertag", {"recipe": SMALL | {"snapshot_every": 1, "window": 3, "population": 2}}),
    pytest.param(
        "harvest",
        {"recipe": SMALL, "observation": Camera(2, 2, 2, mode="symbolic", stack=2)},
        marks=EXHAUSTIVE,
    ),
    pytest.param("soccer", {"recipe": SMALL}, marks=EXHAUSTIVE),
    pytest.param("collision_avoidance", {"recipe": SMALL, "min_agents": 2}, marks=EXHAUSTIVE),
]


def die(game, folder, **keywords):
    def fall(trainer):
        if trainer.updates == 9:
            raise SystemExit

    with pytest.raises(SystemExit):
        train(game, 3000, folder, callback=fall, save_seconds=0, max_cycles=11, **keywords)


def outcome(folder):
    lines = (folder / "progress.csv").read_text(encoding="utf-8").splitlines()
    weights = checkpoints.under("policy", checkpoints.load(folder)[1])
    return {k: v.tolist() for k, v in weights.items()}, [line.split(",")[3:6] for line in lines]


@pytest.mark.parametrize(("game", "keywords"), RUNS)
def test_the_weights_and_returns_are_those_of_an_unbroken_run(game, keywords, tmp_path):
    train(game, 3000, tmp_path / "whole", max_cycles=11, **keywords)
    die(game, tmp_path / "broken", **keywords)
    train(game, None, tmp_path / "broken", resume=True)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_worlds_that_were_tampered_with_never_reach_the_rules(tmp_path):
    die("foraging", tmp_path, recipe=SMALL)
    description, tensors = checkpoints.load(tmp_path)
    tensors["mid_episode/sim/agents.cell"].fill_(10**9)
    checkpoints.save(tmp_path / checkpoints.LATEST, description, tensors)
    assert train("foraging", None, tmp_path, resume=True)["steps"] >= 3000


def test_a_run_records_what_made_it(tmp_path):
    train("foraging", 100, tmp_path, recipe=SMALL)
    train("foraging", 200, tmp_path, resume=True)
    (entry,) = json.loads((tmp_path / "provenance.json").read_bytes())
    assert entry["versions"]["pz_gridworlds"] == pz_gridworlds.__version__
    assert (entry["versions"]["torch"], entry["machine"]["device"]) == (torch.__version__, "cpu")
    assert len({entry["game_code"], entry["method_code"]}) == 2
