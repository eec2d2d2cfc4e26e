"""Recordings and videos."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from pz_gridworlds import Maze, Pool, Role
from pz_gridworlds.collision_avoidance_v0 import generate_cases
from pz_gridworlds.viewer import Recorder, Replay

from ..helpers import GAMES, KILL, command, few, make, play, wait_until
from .test_rendering import HEADLESS

UNUSUAL = [
    ("snake", {"respawn_mode": "all", "colour_mode": "random"}),
    ("lasertag", {"map": Maze(), "roles": [Role("a"), Role("b", initial_hp=5)]}),
    ("harvest", {"map": Pool(["open", "rooms"]), "timeout_steps": 9, "refresh_rate": 4}),
    (
        "collision_avoidance",
        {"preset": "mixed", "sensing_horizon": 3.0, "map": Pool(["pillars", "doorway"])},
    ),
    ("collision_avoidance", {"cases": generate_cases(2, seed=0), "action_mode": "continuous"}),
]


def record(path, game="lasertag", steps=40, **options):
    env = make(game, **options)
    with Recorder(env, path) as recorder:
        env.reset(seed=0)
        recorder.add()
        history = [(env.scene(), {})]
        while env.agents and len(history) <= steps:
            rewards = play(env, 1, len(history))[0][1]
            recorder.add()
            history.append((env.scene(), rewards))
    return history


@pytest.mark.parametrize(("game", "options"), [*((game, {}) for game in GAMES), *UNUSUAL])
def test_a_replay_goes_to_any_recorded_position(tmp_path, game, options):
    history = record(tmp_path / "a.jsonl", game, **options)
    replay = Replay(tmp_path / "a.jsonl")
    assert len(replay) == len(history)
    for position, (scene, rewards) in reversed(list(enumerate(history))):
        replay.load(position)
        assert replay.simulation.scene() == scene
        assert {agent: replay[position]["rewards"].get(agent, 0) for agent in rewards} == rewards


def test_a_recording_needs_no_map_file(tmp_path):
    (tmp_path / "map.txt").write_text("****\n*PP*\n****")
    record(tmp_path / "a.jsonl", map=tmp_path / "map.txt")
    (tmp_path / "map.txt").unlink()
    assert Replay(tmp_path / "a.jsonl").options.map == ("****", "*PP*", "****")


@pytest.mark.parametrize(
    ("change", "frames"),
    [(lambda b: b[:-30], 40), (lambda b: b"\xef\xbb\xbf" + b.replace(b"\n", b"\r\n\r\n"), 41)],
)
def test_a_cut_or_resaved_recording(tmp_path, change, frames):
    record(path := tmp_path / "a.jsonl")
    path.write_bytes(change(path.read_bytes()))
    assert len(list(Replay(path))) == frames


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pz_gridworlds replay", "other", "line 1: this is no recording"),
        ('"version":2', '"version":3', "Upgrade"),
        ("lasertag_v0", "chess_v0", "Unknown game.*give its file"),
        ('"options":{', '"options":{"map":{"$type":"eval"}', "class .eval. is not defined here"),
        ('"step":3,', '"step":3', "line 5"),
        ('"scores"', '"sores"', "line 2: 'scores' is missing"),
        ('"events":{}', '"events":{"hit":[1]}', "line 2: An event"),
        ('"row":', '"row":99', "line 2: The row of agent_0"),
    ],
)
def test_a_damaged_recording(cli, old, new, message):
    record(path := Path("a.jsonl"))
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1))
    cli("replay", path, "--json", fails_with=message)


@pytest.mark.parametrize("stop", [signal.SIGINT, KILL])
def test_an_interrupted_run_replays_up_to_that_point(tmp_path, stop):
    path = tmp_path / "a.jsonl"
    line = ["run", "snake", "--episodes", "9999", "--record", path]
    with subprocess.Popen(
        [sys.executable, "-m", "pz_gridworlds", *line], stderr=subprocess.PIPE
    ) as run:
        wait_until(lambda: path.exists() and path.stat().st_size > 50_000)
        run.send_signal(stop)
        assert b"Traceback" not in run.stderr.read()
    assert [frame["step"] for frame in Replay(path)][:50] == list(range(50))


def frames_of(path):
    reader = imageio_ffmpeg.read_frames(str(path))
    width, height = next(reader)["size"]
    return [
        np.frombuffer(frame, np.uint8).reshape(height, width, 3).astype(int) for frame in reader
    ]


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@few("lasertag", "collision_avoidance")
def test_a_replays_video_is_the_runs(cli, game):
    cli(
        "run",
        game,
        "--set",
        "max_cycles=8",
        *(("--policy", "random") if game == "foraging" else ()),  # its bots finish sooner
        "--seed",
        0,
        "--video",
        "run.gif",
        "--record",
        "a.jsonl",
    )
    cli("replay", "a.jsonl", "--video", "replay.gif")
    cli("replay", "a.jsonl", "--video", "-odd: name.mp4")
    assert Path("run.gif").read_bytes() == Path("replay.gif").read_bytes()
    with Image.open("run.gif") as gif:
        gif.seek(8)
        last = np.asarray(gif.convert("RGB"))
    film = frames_of(Path("-odd: name.mp4").resolve())
    assert len(film) == 9
    assert np.abs(film[-1] - last).mean() < 3


def test_an_animated_trajectory_plot_takes_every_fifth_step(cli):
    cli("run", "collision_avoidance", "--set", "max_cycles=10", "--seed", 0, "--plot", "paths.gif")
    with Image.open("paths.gif") as gif:
        assert gif.n_frames == 3


def test_a_recording_holds_the_returns_that_run_prints(cli):
    report = cli("run", "harvest", "--set", "max_cycles=30", "--record", "a.jsonl", "--json")
    frames = list(map(json.loads, Path("a.jsonl").read_text(encoding="utf-8").splitlines()))[2:]
    assert {a: sum(f["rewards"][a] for f in frames) for a in report["returns"]} == report["returns"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_play_without_a_display_points_to_serve():
    done = command("play", "snake", env=HEADLESS)
    assert done.returncode == 1
    assert "serve GAME" in done.stderr


def test_a_summary_has_each_episode_and_no_false_start(cli):
    env = make("harvest", map=["PAAAA"], num_agents=1, max_cycles=4, apple_reward=20)
    facing_the_apples = {"scene": {"agents": [{"row": 0, "col": 0, "facing": "right"}]}}
    with Recorder(env, "a.jsonl") as recorder:
        for actions in ([2, 2, 2, 2], [], [2, 4, 2, 2], [2], [], []):
            env.reset(0, facing_the_apples)
            recorder.add()
            for action in actions:
                env.step({"agent_0": action})
                recorder.add()
    report = cli("replay", "a.jsonl", "--json")
    assert (report["episodes"], report["steps"]) == (3, [4, 4, 1])
    assert report["episode_returns"] == [[80], [60], [20]]
    assert report["returns"] == {"agent_0": pytest.approx(160 / 3)}


@pytest.mark.parametrize(("stop", "step"), [(7, 1), (10, 4)])
def test_a_recording_with_a_hole_opens_but_has_no_summary(cli, stop, step):
    cli(*["run", "harvest", "--set", "max_cycles=4", "--episodes", "2", "--record", "a.jsonl"])
    lines = Path("a.jsonl").read_text(encoding="utf-8").splitlines()
    Path("a.jsonl").write_text("\n".join(lines[:4] + lines[stop:]))
    assert Replay("a.jsonl")[3]["step"] == step
    cli("replay", "a.jsonl", "--json", fails_with=f"line 5: step {step} follows step 2")


def test_a_replays_summary_is_the_runs(cli):
    line = "run harvest --set max_cycles=30 --episodes 3 --seed 0 --record a.jsonl --json"
    ran, replayed = cli(*line.split()), cli("replay", "a.jsonl", "--json")
    assert replayed.pop("frames") == 93
    assert replayed == {key: ran[key] for key in replayed}


def test_a_false_start_does_not_take_the_last_episodes_place_in_a_plot(cli):
    record(path := Path("a.jsonl"), "collision_avoidance", steps=10)
    lines = path.read_text(encoding="utf-8").splitlines()
    path.write_text("\n".join([*lines, lines[1]]))
    cli("replay", path, "--plot", "paths.gif")
    with Image.open("paths.gif") as gif:
        assert gif.n_frames == 3
