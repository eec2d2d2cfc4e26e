"""The command line."""

import json
from pathlib import Path

import pytest
from PIL import Image

from pz_gridworlds import Camera, Maze, Role
from pz_gridworlds.bench.timing import best_times
from pz_gridworlds.foundation.serialise import from_plain, from_text, to_plain

from ..helpers import EXHAUSTIVE, GAMES, by_chance, command, few


def test_list(cli):
    assert all(game in cli("list") for game in GAMES)
    assert "regrowth_prob_1" in cli("list", "harvest")
    assert cli("list", "--json")["games"]["lasertag"]["observation"] == [20, 21, 3]


@few("lasertag")
@EXHAUSTIVE
def test_a_seed_fixes_a_run(cli, game):
    sets = [word for item in by_chance(game).items() for word in ("--set", "{}={}".format(*item))]
    run = ("run", game, *sets, "--set", "max_cycles=170", "--episodes", 3, "--json", "--seed")
    assert cli(*run, 1) == cli(*run, 1)
    assert cli(*run, 1)["episode_returns"] != cli(*run, 2)["episode_returns"]


def test_seats_can_have_policies_of_their_own(cli):
    Path("mine.py").write_text("def idle(observation):\n    print('thinking')\n    return 4")
    policies = ("--policy", "greedy", "--policy", "agent_1=mine:idle")
    report = cli("run", "harvest", *policies, "--set", "max_cycles=30", "--seed", 0, "--json")
    assert list(report["players"].values())[:3] == ["greedy", "mine:idle", "greedy"]
    assert report["returns"]["agent_1"] == 0 < report["returns"]["agent_0"]


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ("harvest", "sustainability"),
        ("cleanup --schelling", "cooperate"),
        ("lasertag", "elo"),
        ("lasertag --scenario duel_v0", "score"),
        ("collision_avoidance --opponent noncoop", "stuck_percent"),
    ],
)
def test_eval_gives_json_a_table_and_a_plot(cli, arguments, key):
    arguments = ("eval", *arguments.split(), "--episodes", 3)
    assert key in cli(*arguments, "--json", "--plot", "plot.png")
    assert key.replace("_", " ") in cli(*arguments)
    assert len(Image.open("plot.png").getcolors(10**6)) > 50


def test_bench_reports_steps_and_copies(cli, monkeypatch):
    briefly = lambda *works, seconds: best_times(*works, seconds=0)  # noqa: E731
    monkeypatch.setattr("pz_gridworlds.bench.steps.best_times", briefly)
    report = cli("bench", "lasertag", "--worlds", 64, "--json")
    assert report["agent_steps_per_second"] == pytest.approx(2 * report["world_steps_per_second"])
    nanoseconds = 1e9 / report["world_steps_per_second"]
    assert report["copies"] == pytest.approx(nanoseconds / report["copy_nanoseconds"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run snak", "Did you mean 'snake'"),
        ("run snake --set bost=true", "Did you mean 'boost'"),
        ("run snake --set boost", "NAME=VALUE"),
        ("run snake --set height=tall", "height must be a whole number"),
        ("run snake --set observation=Camera(1", "Cannot read"),
        ("run snake --set observation=open('x')", "Unknown kind of value 'open'"),
        ("run snake --policy agent_9=seeker", "Unknown agent 'agent_9'"),
        ("run snake --policy nowhere:nothing", "Cannot load the policy"),
        ("run snake --episodes 0", "--episodes"),
        ("run snake --video missing/out.gif", "No such file"),
        ("run snake --video out.avi", "Choose from: .gif, .mp4"),
        ("run snake --plot out.png", "are for discs"),
        ("run snake --video same.gif --record same.gif", "path of its own"),
        ("run missing.py", "no game file"),
        ("replay missing.jsonl", "no replay file"),
        ("play snake --seat agent_0 --seat agent_0", "a seat each"),
        ("eval snake --cases x.csv", "Unknown option 'cases'"),
        ("eval snake --set seed=1", "Unknown option 'seed'"),
        ("eval harvest --plot out.doc", "kind of plot"),
        ("train snake --out run", "--steps"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_file(cli, arguments, message):
    cli(*arguments.split(), fails_with=message)
    assert not list(Path().iterdir())


@EXHAUSTIVE
def test_in_a_real_process_json_stands_alone_and_errors_have_no_traceback(tmp_path):
    done = command("run", "snake", "--set", "max_cycles=3", "--video", tmp_path / "a.gif", "--json")
    assert json.loads(done.stdout)["steps"] == [3]
    failed = command("run", "\x1b[31msnake")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "Traceback" not in failed.stderr
    assert "\x1b" not in failed.stderr


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("true", True),
        ("-1e-3", -0.001),
        ("maps/my map.txt", "maps/my map.txt"),
        ("{agent_1: orca}", {"agent_1": "orca"}),
        ("Maze(11, 13, density=0.2)", Maze(11, 13, density=0.2)),
        (
            "[Role(spy, 2, Camera(mode=grey), damage=2)]",
            [Role("spy", 2, Camera(mode="grey"), damage=2)],
        ),
    ],
)
def test_option_values_from_text_and_through_json(text, value):
    assert from_text(text) == value == from_plain(json.loads(json.dumps(to_plain(value))))
