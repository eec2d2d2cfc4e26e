import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Camera, Laser, Overhead, Role, Vector, evaluate, load_policy

from ..helpers import EXHAUSTIVE, KILL, make_batch, same, wait_until
from .helpers import SHORT, TINY, TINY_FLAGS, checkpoints, log, train

# isort: split
import torch


def test_it_learns_on_a_tiny_map(tmp_path, curves):
    options = {
        "map": ["@@@@@", "@P A@", "@   @", "@A  @", "@@@@@"],
        "num_agents": 1,
        "refresh_rate": 2,
    }
    options |= {"max_cycles": 30, "observation": Camera(2, 2, 2), "fire_cost": 0.0}
    recipe = {
        "minibatch_size": 256,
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
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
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
        recipe=TINY | {"self_play": True, "window": 3, "memory": "lstm", "critic": "central"},
        **options,
    )
    description, last = checkpoints.load(tmp_path)
    first = checkpoints.load(min((tmp_path / "history").iterdir()))[1]
    assert {name: len(pool) for name, pool in description["pools"].items()} == {
        "seer": 3,
        "feeler": 3,
    }
    for name in ("seer/encoders.1.convolutions.module.summary.weight", "feeler/log_std"):
        assert not torch.equal(first[f"policy/{name}"], last[f"policy/{name}"])
    assert [bool(row["elo"]) for row in log(tmp_path)[-3:]] == [False, True, True]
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


def test_a_seed_repeats_a_run(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train("lasertag", 100, tmp_path / name, seed=seed, **SHORT)
    a, b, c = (checkpoints.load(tmp_path / name)[1]["policy/agent/head.weight"] for name in "abc")
    assert torch.equal(a, b)
    assert not torch.equal(a, c)
    first, second = ([row | {"seconds": 0} for row in log(tmp_path / name)] for name in "ab")
    assert first == second


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    train("lasertag", 128, folder := tmp_path_factory.mktemp("run"), **SHORT)
    return folder


def test_resuming_restores_optimiser_pools_and_ratings(run):
    before = checkpoints.load(run)
    train("lasertag", None, run, resume=True)  # nothing is left to do, so it saves what it loaded
    after = checkpoints.load(run)
    assert after[0] | {"seconds": 0} == before[0] | {"seconds": 0}
    assert {name.partition("/")[0] for name in after[1]} == {"policy", "optimiser", "pool"}
    torch.testing.assert_close(after[1], before[1], rtol=0, atol=0)


def test_run_and_eval_take_a_folder_or_a_file(cli, run):
    assert cli("run", "lasertag", "--policy", run, "--json")["steps"] == [6]
    assert "elo" in cli("eval", "lasertag", "--policy", run / checkpoints.LATEST, "--episodes", 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run snake --policy RUN", "plays 'lasertag_v0', not 'snake_v0'"),
        (
            "run lasertag --policy RUN --preset squads",
            "does not fit sniper_0: it was trained with actions",
        ),
        ("train lasertag --out RUN --steps 9", "not empty"),
        ("train lasertag --out RUN --resume --set initial_hp=3", "run's initial_hp"),
        ("train lasertag --out RUN --overwrite --steps 9 --recipe gama=1", "Did you mean 'gamma'"),
        ("train lasertag --out RUN --overwrite --steps 9 --device abacus", "device 'abacus'"),
        (
            "train lasertag --out RUN --overwrite --steps 9 --preset squads --sharing all",
            "each role",
        ),
        ("train lasertag --out nothing --resume", "no checkpoint file"),
        (
            "train lasertag --out RUN --overwrite --steps 9 --init RUN --recipe hidden=9",
            "hidden is 8",
        ),
        (
            "train lasertag --out RUN --overwrite --steps 9 --recipe population=9"
            " --recipe worlds=2",
            "no seat",
        ),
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
    other = evaluate("lasertag", run, opponents=[], episodes=8, observation=Vector())
    assert other | {"options": report["options"]} == report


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
    cut = (run / checkpoints.LATEST).read_bytes()[:-9]
    for contents, cause in ((pickle.dumps(Trap()), "pickle"), (cut, "damaged"), (b"", "damaged")):
        Path("bad").write_bytes(contents)
        cli("run", "lasertag", "--policy", "bad", fails_with=cause)
    assert not Path("sprung").exists()


def test_a_save_that_dies_leaves_the_previous_checkpoint_whole(run, monkeypatch):
    before = checkpoints.load(run)[0]
    monkeypatch.setattr(os, "fsync", lambda _: sys.exit())
    with pytest.raises(SystemExit):
        checkpoints.save(run / checkpoints.LATEST, {}, {})
    assert checkpoints.load(run)[0] == before


@pytest.mark.parametrize(("stop", "seconds"), [(signal.SIGINT, 999), (KILL, 0)])
@EXHAUSTIVE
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
    assert cli(*line, "--resume", "--steps", saved + 96, "--json")["steps"] == saved + 96
    steps = [int(row["steps"]) for row in log("run")]
    assert (np.diff(steps) > 0).all()
    json.dumps(checkpoints.load("run")[0], allow_nan=False)


def test_ctrl_c_saves_the_run(tmp_path):
    def interrupt(trainer):
        if trainer.updates == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("harvest", 10**6, tmp_path, callback=interrupt, **SHORT)
    assert checkpoints.load(tmp_path)[0]["steps"] == 2 * 8 * 4 * 5


def test_masked_actions_are_never_taken(tmp_path):
    taken = []

    def watch(rewards, infos):
        taken.append(infos["action_taken"])
        return rewards

    cell = {
        "map": ["***", "*P*", "***"],
        "num_agents": 1,
        "observation": {"self": Vector(), "mask": ActionMask()},
    }
    train("lasertag", 300, tmp_path, reward=watch, **cell, **SHORT)
    assert set(np.ravel(taken)) == {0, 1, 2, 8, 9}  # it can only wait and turn


def test_it_learns_from_ones_own_reward_and_a_callback_stops_it(tmp_path):
    def callback(trainer):
        trainer.batch.set_options(max_cycles=20)
        return trainer.updates == 25

    def likes_turning(rewards, infos):
        return infos["action_taken"] == 1

    recipe = TINY | {"worlds": 16, "learning_rate": 0.01, "self_play": False}
    report = train(
        "lasertag", 10**9, tmp_path, recipe=recipe, reward=likes_turning, callback=callback
    )
    assert report["steps"] == 25 * 8 * 16 * 2
    policy = load_policy(tmp_path, seed=0)
    seen = make_batch("lasertag", 100, **policy.options).reset(seed=0)[0][:, 0]
    assert (policy.act(seen, policy.initial_state(100))[0] == 1).mean() > 0.9
    with pytest.raises(ValueError, match="own_reward"):
        train("lasertag", None, tmp_path, resume=True)


def test_ones_own_encoder_is_trained_and_must_be_passed_again(tmp_path):
    def encoder(space):
        return torch.nn.Sequential(torch.nn.Linear(space.shape[0], 5), torch.nn.Tanh())

    options = {"observation": Vector(), "max_cycles": 6, "recipe": TINY | {"sharing": "none"}}
    train("harvest", 200, tmp_path, encoder=encoder, **options)
    first, last = (
        checkpoints.load(path)[1] for path in (min((tmp_path / "history").iterdir()), tmp_path)
    )
    key = "policy/agent_{}/own_encoder.0.module.0.weight"
    assert not torch.equal(first[key.format(0)], last[key.format(0)])
    assert not torch.equal(first[key.format(0)], first[key.format(1)])
    for attempt in (
        lambda: evaluate("harvest", tmp_path),
        lambda: train("harvest", 400, tmp_path, resume=True),
    ):
        with pytest.raises(ValueError, match="Pass the same one as encoder="):
            attempt()
    assert evaluate("harvest", load_policy(tmp_path, encoder=encoder), episodes=2)["episodes"] == 2
    assert train("harvest", 400, tmp_path, resume=True, encoder=encoder)["steps"] >= 400


def test_init_starts_from_a_checkpoints_weights(cli, run):
    line = (
        "train",
        "lasertag",
        "--out",
        "next",
        "--init",
        run,
        "--steps",
        8,
        "--recipe",
        "worlds=4",
    )
    cli(
        *line,
        "--sharing",
        "none",
        "--set",
        "map=small3",
        "--set",
        "max_cycles=6",
        "--recipe",
        "critic=central",
    )
    teacher, start = (
        checkpoints.load(run)[1],
        checkpoints.load(min(Path("next/history").iterdir()))[1],
    )
    for agent in ("agent_0", "agent_1"):
        assert torch.equal(
            start[f"policy/{agent}/encoders.0.table"], teacher["policy/agent/encoders.0.table"]
        )


def test_settings_come_from_a_file_and_flags_win(cli):
    Path("run.toml").write_text(
        """
        game = "harvest"
        steps = 40
        seeds = [7, 8]
        recipe = { worlds = 2, rollout_steps = 4, memory = "mingru" }
        options = { max_cycles = 5, observation = "Camera(2, 2, 2, mode=grey)", num_agents = 2 }
        [conditions.selfish]
        [conditions.kind]
        options = { collective_reward = true }
        """
    )
    cli("train", "--config", "run.toml", "--out", "a", fails_with="--condition: 'selfish', 'kind'")
    cli(
        "train",
        "--config",
        "run.toml",
        "--condition",
        "kind",
        "--out",
        "a",
        "--set",
        "num_agents=3",
    )
    saved = checkpoints.load("a")[0]
    assert (saved["seed"], saved["steps"], saved["recipe"]["memory"]) == (7, 48, "mingru")
    options = load_policy("a").options
    assert (options["observation"], options["collective_reward"]) == (
        Camera(2, 2, 2, mode="grey"),
        True,
    )
    Path("run.toml").write_text("gmae = 'harvest'")
    cli("train", "--config", "run.toml", "--out", "b", fails_with="run.toml.*Did you mean 'game'")


def test_a_loss_that_is_not_finite_leaves_the_last_good_checkpoint(tmp_path):
    calls = iter(range(10**6))

    def spoils(rewards, infos):
        return rewards + (np.nan if next(calls) >= 20 else 0)

    with pytest.raises(FloatingPointError, match=r"loss is not finite.*last good checkpoint"):
        train("harvest", 10**6, tmp_path, reward=spoils, save_seconds=0, **SHORT)
    saved, tensors = checkpoints.load(tmp_path)
    assert saved["turns"] == 2
    assert all(tensor.isfinite().all() for tensor in tensors.values())


def test_the_rating_stays_level_when_nobody_improves(tmp_path):
    recipe = TINY | {"learning_rate": 0.0, "worlds": 16}
    train("lasertag", 1000, tmp_path, recipe=recipe, max_cycles=50, initial_hp=1)
    *before_any_match, last = (row["elo"] for row in log(tmp_path))
    assert (set(before_any_match), float(last)) == ({""}, pytest.approx(1000, abs=70))


def test_a_disc_policy_plays_among_any_number_and_a_function_keeps_the_games_view(tmp_path):
    train("collision_avoidance", 100, tmp_path / "discs", **SHORT)
    for count in (1, 10):
        assert (
            len(
                evaluate(
                    "collision_avoidance",
                    tmp_path / "discs",
                    num_agents=count,
                    episodes=2,
                    max_cycles=9,
                )["returns"]
            )
            == count
        )
    train("harvest", 100, tmp_path / "apples", **SHORT)
    shapes = set()
    evaluate("harvest", [tmp_path / "apples", lambda seen: shapes.add(seen.shape) or 0], episodes=1)
    assert (shapes, load_policy(tmp_path / "apples").options["observation"].mode) == (
        {(15, 15, 3)},
        "symbolic",
    )
