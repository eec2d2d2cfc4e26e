import csv
import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds import Camera, Overhead, Role, Vector, evaluate, load_policy, registry
from pz_gridworlds.collision_avoidance_v0 import Laser

from ..helpers import make_batch, same, wait_until

pytest.importorskip("stable_baselines3", reason="needs the train extra")

import torch

from pz_gridworlds.policies import checkpoints
from pz_gridworlds.training import train
from pz_gridworlds.training.learner import Learner
from pz_gridworlds.training.recipes import Recipe
from pz_gridworlds.training.trainer import Trainer

TINY = {"worlds": 4, "rollout_steps": 8, "batch_size": 16, "hidden": 8, "snapshot_every": 1}
TINY_FLAGS = [word for name, value in TINY.items() for word in ("--recipe", f"{name}={value}")]
SHORT = {"max_cycles": 6, "recipe": TINY}


def log(folder):
    return list(csv.DictReader(Path(folder, "progress.csv").read_text().splitlines()))


def test_it_learns_on_a_tiny_map(tmp_path):
    options = {
        "map": ["@@@@@", "@P A@", "@   @", "@A  @", "@@@@@"],
        "num_agents": 1,
        "refresh_rate": 2,
    }
    options |= {"max_cycles": 30, "observation": Camera(2, 2, 2), "fire_cost": 0.0}
    recipe = {
        "batch_size": 256,
        "reward_scale": 1.0,
        "gamma": 0.9,
        "epochs": 4,
        "hidden": 32,
        "rollout_steps": 16,
    }
    train("harvest", 25_000, tmp_path, recipe=recipe, **options)
    learnt, random = (evaluate("harvest", p, **options)["returns"][0] for p in (tmp_path, "random"))
    assert learnt > 3 * random > 0
    assert float(log(tmp_path)[-1]["mean_reward"]) > 2 * float(log(tmp_path)[0]["mean_reward"])
    assert (tmp_path / "curve.png").exists()
    assert list((tmp_path / "tensorboard").glob("events*"))


def test_self_play_with_continuous_actions_two_roles_and_two_cameras(tmp_path):
    eyes = {
        "near": Camera(3, 1, 2, scale=2, stack=2),
        "far": Overhead(mode="grey"),
        "self": Vector(),
    }
    roles = [Role("seer", observation=eyes), Role("feeler", observation=Laser(beams=8))]
    options = {"roles": roles, "num_teams": 2, "action_mode": "continuous", "max_cycles": 6}
    train(
        "collision_avoidance",
        300,
        tmp_path,
        recipe=TINY | {"self_play": True, "window": 3},
        **options,
    )
    description, last = checkpoints.load(tmp_path)
    first = checkpoints.load(min((tmp_path / "history").iterdir()))[1]
    assert {name: len(pool) for name, pool in description["pools"].items()} == {
        "seer": 3,
        "feeler": 3,
    }
    for name in ("seer/features_extractor.encoders.1.summary.weight", "feeler/log_std"):
        assert not torch.equal(first[f"policy/{name}"], last[f"policy/{name}"])
    assert all(row["elo"] for row in log(tmp_path))
    assert len(evaluate("collision_avoidance", tmp_path, episodes=2)["returns"]) == 4


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("snake", {"respawn_mode": "all", "height": 10, "width": 10}),
        ("harvest", {"timeout_steps": 9}),
    ],
)
def test_four_roles_whose_agents_see_nothing_leave_or_finish_early(tmp_path, game, options):
    sensors = [Camera(0, 0, 0), Camera(2, 0, 1, mode="symbolic"), Vector(), {"map": Overhead()}]
    roles = [Role(name, observation=sensor) for name, sensor in zip("abcd", sensors, strict=True)]
    report = train(game, 400, tmp_path, roles=roles, max_cycles=30, recipe=TINY, **options)
    assert [row["policy"] for row in report["policies"]] == list("abcd")
    assert all(tensor.isfinite().all() for tensor in checkpoints.load(tmp_path)[1].values())


@pytest.mark.parametrize(
    ("sharing", "names"),
    [("all", ["shared"]), ("role", ["a", "b"]), ("none", ["a_0", "a_1", "b_0"])],
)
def test_who_shares_a_policy(tmp_path, sharing, names):
    roles = [Role("a", 2), Role("b")]
    train("harvest", 100, tmp_path, roles=roles, max_cycles=6, recipe=TINY | {"sharing": sharing})
    assert list(checkpoints.load(tmp_path)[0]["interfaces"]) == names
    assert len(evaluate("harvest", tmp_path, episodes=1)["returns"]) == 3


def test_padding_is_never_trained_on():
    batch = make_batch("snake", 8, respawn_mode="all", height=10, width=10, observation=Vector())
    learner = Learner(batch, Vector(), Recipe(**TINY), seed=0, device="cpu")
    trained_on, evaluate_actions = [], learner.network.evaluate_actions
    learner.network.evaluate_actions = lambda seen, a: (
        trained_on.append(seen) or evaluate_actions(seen, a)
    )
    steps = learner.take_turn(1e-3)
    seen = torch.cat(trained_on)
    assert len(seen) == 2 * steps < 2 * 8 * 8 * 4  # two epochs
    assert not (seen == 1).all(dim=1).any()  # what a dead snake observes


def test_opponents_steps_are_never_trained_on():
    game = registry.find("lasertag")
    trainer = Trainer(game, game.make_options(), Recipe(**TINY, self_play=True), 0, "cpu")
    trainer.take_turn(10**6)
    assert trainer.steps == 4 * 8  # of 4 * 8 * 2 that were played


def test_a_seed_repeats_a_run(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train("lasertag", 100, tmp_path / name, seed=seed, **SHORT)
    a, b, c = (
        checkpoints.load(tmp_path / name)[1]["policy/agent/action_net.weight"] for name in "abc"
    )
    assert torch.equal(a, b)
    assert not torch.equal(a, c)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    train("lasertag", 128, folder := tmp_path_factory.mktemp("run"), **SHORT)
    return folder


def test_resuming_restores_optimiser_pools_and_ratings(run):
    before = checkpoints.load(run)
    train("lasertag", None, run, resume=True)  # nothing is left to do, so it saves what it loaded
    after = checkpoints.load(run)
    assert after[0] == before[0]
    assert {name.partition("/")[0] for name in after[1]} == {"policy", "optimiser", "pool"}
    torch.testing.assert_close(after[1], before[1], rtol=0, atol=0)


def test_run_and_eval_take_a_folder_or_a_file(cli, run):
    assert cli("run", "lasertag", "--policy", run, "--json")["steps"] == [6]
    assert "elo" in cli("eval", "lasertag", "--policy", run / checkpoints.LATEST, "--episodes", 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run snake --policy RUN", "plays 'lasertag_v0', not 'snake_v0'"),
        ("run lasertag --policy RUN --preset squads", "no policy for soldier_0"),
        ("train lasertag --out RUN --steps 9", "not empty"),
        ("train lasertag --out RUN --resume --set initial_hp=3", "run's initial_hp"),
        ("train lasertag --out RUN --overwrite --steps 9 --recipe gama=1", "Did you mean 'gamma'"),
        ("train lasertag --out RUN --overwrite --steps 9 --device abacus", "device 'abacus'"),
        (
            "train lasertag --out RUN --overwrite --steps 9 --preset squads --sharing all",
            "each role",
        ),
        ("train lasertag --out nothing --resume", "no checkpoint file"),
    ],
)
def test_a_mismatch_is_refused_and_the_run_is_kept(cli, run, arguments, message):
    before = (run / checkpoints.LATEST).read_bytes()
    cli(*(run if word == "RUN" else word for word in arguments.split()), fails_with=message)
    assert (run / checkpoints.LATEST).read_bytes() == before


def test_a_trained_policy_sees_through_its_own_sensors(run):
    def episodes(**options):
        batch = make_batch("lasertag", 8, bots={"agent_1": run}, **options)
        batch.reset(seed=0)
        return [batch.step(batch.sample_actions(turn))[1:4] for turn in range(20)], batch.state()

    as_trained = episodes(colour_mode="relative")
    assert same(episodes(observation=Vector(), colour_mode="fixed"), as_trained)
    report = evaluate("lasertag", run, opponents=[], episodes=8)
    assert evaluate("lasertag", run, opponents=[], episodes=8, observation=Vector()) == report


def test_load_policy_acts_by_hand(run):
    policy = load_policy(run, seed=0)
    observations = make_batch("lasertag", 3, **policy.options).reset(seed=0)[0][:, 0]
    actions, _ = policy.act(observations, policy.initial_state(3))
    assert actions.shape == (3,)
    with pytest.raises(ValueError, match="Unknown member 'agent_3'"):
        load_policy(run, member="agent_3")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_a_damaged_or_pickled_checkpoint_runs_no_code(cli, run):
    for contents in (pickle.dumps(Trap()), (run / checkpoints.LATEST).read_bytes()[:-9], b""):
        Path("bad").write_bytes(contents)
        cli("run", "lasertag", "--policy", "bad", fails_with="damaged")
    assert not Path("sprung").exists()


def test_a_save_that_dies_leaves_the_previous_checkpoint_whole(run, monkeypatch):
    before = checkpoints.load(run)[0]
    monkeypatch.setattr(os, "fsync", lambda _: sys.exit())
    with pytest.raises(SystemExit):
        checkpoints.save(run / checkpoints.LATEST, {}, {})
    assert checkpoints.load(run)[0] == before


@pytest.mark.parametrize(("stop", "seconds"), [(signal.SIGINT, 999), (signal.SIGKILL, 0)])
def test_an_interrupted_run_goes_on(cli, stop, seconds):
    line = ["train", "lasertag", "--out", "run", "--set", "max_cycles=6", *TINY_FLAGS]
    forever = [
        sys.executable,
        "-m",
        "pz_gridworlds",
        *line,
        "--steps",
        "50000",
        "--save-seconds",
        str(seconds),
    ]
    with subprocess.Popen(forever, stderr=subprocess.PIPE) as process:
        wait_until(Path("run/progress.csv").exists)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    saved = checkpoints.load("run")[0]["steps"]
    assert saved >= 400
    assert cli(*line, "--resume", "--steps", saved + 64, "--json")["steps"] == saved + 64
    steps = [int(row["steps"]) for row in log("run")]
    assert (np.diff(steps) > 0).all()
    json.dumps(checkpoints.load("run")[0], allow_nan=False)
