"""A user's encoder, reward and callback, and the settings of the user's process."""

import contextlib

import matplotlib
import numpy as np
import pytest

from pz_gridworlds import Vector, evaluate, load_policy

from ..helpers import EXHAUSTIVE
from .helpers import SHORT, SNAKES, TINY, TINY_FLAGS, checkpoints, log, train

# isort: split
import torch
from torch import nn

FLAT = SNAKES | {"observation": Vector()}


@pytest.mark.parametrize("sharing", ["role", "none"])
def test_a_lent_encoder_is_left_as_it_was(tmp_path, sharing):
    def encoder(space):
        lent.append(lent[0] if lent else nn.Linear(space.shape[0], 16))
        lent[0].first = getattr(lent[0], "first", lent[0].weight.detach().clone())
        return lent[0]

    lent = []
    train("snake", 200, tmp_path, encoder=encoder, recipe=TINY | {"sharing": sharing}, **FLAT)
    assert torch.equal(lent[0].weight, lent[0].first)
    learnt = [t for name, t in checkpoints.load(tmp_path)[1].items() if "0.module.weight" in name]
    assert not any(torch.equal(weight, lent[0].weight) for weight in learnt)
    assert learnt


def test_tied_weights_stay_tied(tmp_path):
    def encoder(space):
        layers = nn.Sequential(nn.Linear(space.shape[0], 4), nn.Linear(4, 4), nn.Linear(4, 4))
        layers[2].weight = layers[1].weight
        return layers

    train("snake", 200, tmp_path, encoder=encoder, recipe=TINY | {"sharing": "none"}, **FLAT)
    first, last = (checkpoints.load(p)[1] for p in (min(tmp_path.glob("history/*")), tmp_path))
    one, other = (f"policy/agent_1/own_encoder.0.module.{layer}.weight" for layer in (1, 2))
    assert torch.equal(last[one], last[other])
    assert not torch.equal(first[one], last[one])


@pytest.mark.parametrize(
    ("layer", "name"), [(nn.Dropout(), "dropout"), (nn.BatchNorm1d(4), "batch normalisation")]
)
def test_a_layer_that_changes_the_policy_is_refused_unless_frozen(tmp_path, layer, name):
    def encoder(space):
        return nn.Sequential(nn.Linear(space.shape[0], 4), layer)

    with pytest.raises(ValueError, match=rf"{name}.*\.eval\(\)"):
        train("snake", 1, tmp_path, encoder=encoder, recipe=TINY, **FLAT)
    layer.eval()
    train("snake", 1, tmp_path, encoder=encoder, recipe=TINY | {"learning_rate": 0.0}, **FLAT)
    assert float(log(tmp_path)[0]["approx_kl"]) == pytest.approx(0, abs=1e-7)


@contextlib.contextmanager
def unusual_settings():
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad(), torch.autocast("cpu"), matplotlib.rc_context({"savefig.dpi": 20}):
            yield
    finally:
        torch.set_default_dtype(torch.float32)


def test_the_settings_of_the_process_change_no_result(tmp_path, curves):
    results = []
    for name, settings in (("usual", contextlib.nullcontext), ("unusual", unusual_settings)):
        with settings():
            generator = torch.get_rng_state()
            train("lasertag", 100, tmp_path / name, **SHORT)
            report = evaluate("lasertag", "trained", opponents=[], episodes=2, max_cycles=60)
            assert torch.equal(torch.get_rng_state(), generator)
        weights = checkpoints.load(tmp_path / name)[1]["policy/agent/head.weight"].tolist()
        results.append((weights, report, (tmp_path / name / "curve.png").read_bytes()))
    assert results[0] == results[1]


def test_the_log_keeps_the_games_own_return_beside_a_shaped_one(tmp_path):
    train("harvest", 640, tmp_path, reward=lambda rewards, _: rewards + 100, **SHORT)
    last = log(tmp_path)[-1]
    assert float(last["mean_return"]) == pytest.approx(float(last["unshaped_return"]) + 600)


@pytest.mark.parametrize(
    ("answer", "updates"), [(np.float32(3) > 2, 1), (torch.ones(()) > 0, 1), (7, 2)]
)
def test_any_kind_of_true_stops_a_run_and_a_number_does_not(tmp_path, answer, updates):
    report = train("harvest", 320, tmp_path, callback=lambda _: answer, **SHORT)
    assert report["steps"] == 160 * updates


def test_options_that_a_callback_sets_are_saved_and_resumed(tmp_path):
    train(
        "lasertag", 48, tmp_path, callback=lambda t: t.batch.set_options(reward_on_tag=5), **SHORT
    )
    assert load_policy(tmp_path).options["reward_on_tag"] == 5
    seen = []
    train("lasertag", 96, tmp_path, resume=True, callback=lambda t: seen.append(t.options), **SHORT)
    assert [options.reward_on_tag for options in seen] == [5]


def test_resuming_with_fewer_steps_keeps_the_plan(tmp_path, caplog):
    train("harvest", 640, tmp_path, callback=lambda trainer: trainer.steps > 200, **SHORT)
    assert train("harvest", 200, tmp_path, resume=True)["steps"] == 320
    assert "nothing to do" in caplog.text
    assert train("harvest", None, tmp_path, resume=True)["steps"] == 640


@EXHAUSTIVE
def test_a_preset_can_be_repeated_on_resuming(cli):
    line = ["train", "matrix", "--preset", "stag_hunt_repeated", "--out", "run", *TINY_FLAGS]
    line += ["--set", "max_cycles=6"]
    cli(*line, "--steps", 9)
    assert cli(*line, "--steps", 99, "--resume", "--json")["steps"] == 128


def test_a_checkpoint_that_fits_only_by_accident_is_refused(tmp_path):
    train("foraging", 9, tmp_path, num_food=2, num_agents=3, recipe=TINY)
    with pytest.raises(ValueError, match=r"trained with num_(food|agents)"):
        evaluate("foraging", tmp_path, num_food=3, num_agents=2, episodes=1)


def test_load_policy_says_how_to_name_a_games_trained_policy():
    with pytest.raises((ValueError, FileNotFoundError), match="game"):
        load_policy("trained")
