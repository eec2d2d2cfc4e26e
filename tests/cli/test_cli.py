"""The command line."""

import json
import re
from pathlib import Path

import pytest
import typer
from PIL import Image

from pz_gridworlds import Camera, Maze, Role, registry
from pz_gridworlds.bench.timing import best_times
from pz_gridworlds.cli import app, study, terminal
from pz_gridworlds.foundation.serialise import from_plain, from_text, to_plain

from ..helpers import EXHAUSTIVE, GAMES, by_chance, command, few, wait_until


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
        ("train snake --out run --steps 1.5", "whole number"),
        (
            "train snake --out run --steps 1e3 --set learning_rate=0.1",
            "Use --recipe learning_rate=",
        ),
        ("train snake --out run --learning-rate 0.1", "Use --recipe learning_rate="),
        ("run snake --num-agents 3", "Use --set num_agents="),
        ("run snake --set num_envs=4", "Use num_worlds"),
        ("run snake --policy runs/snake", "no file or folder 'runs/snake'"),
        ("run foraging --preset 8x8-2p-2f", "Did you mean '8x8-2p-2f-c'"),
        ("run foraging --preset Foraging-grid-8x8-2p-2f-coop-v3", "lacks the grid observation"),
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


def test_list_explains_every_option_that_a_game_takes(cli, game):
    found, printed = registry.find(game), cli("list", game)
    meanings = found.options._meanings()
    assert [name for name, text in meanings.items() if not text or name not in printed] == []
    assert ("$type" in printed, "map_cells" in printed) == (False, game == "collision_avoidance")
    assert re.search(r"shaped \d+", printed)
    assert [name for name in found.all_bots if not re.search(rf"(?m)^ {name} +\w", printed)] == []


@pytest.mark.parametrize(
    ("game", "fact"),
    [
        ("snake", "3 food. Agent i is 4 + 4i + its pose: 0 body, 1 head"),
        ("cleanup", "7 fire beam, 8 cleaning beam. Agent i is 9 + i"),
        ("kitchen", "Agent i is 18 + 6i"),
        ("lasertag", "masked Walking or firing straight into a wall."),
        ("lasertag", "damage † 1"),
        ("lasertag", "friendly_fire False"),
        ("foraging", "trains with collective_reward=True"),
        ("treasure_hunt", "infos alive, picked"),
    ],
)
def test_list_holds_what_the_manual_leaves_to_it(cli, game, fact):
    assert fact in " ".join(cli("list", game).split())


def test_every_command_has_an_example_and_plain_placeholders(cli):
    for name in typer.main.get_command(app).commands:
        printed = cli(name, "--help")
        assert f"pz-gridworlds {name}" in printed.partition("Example")[2]
        assert not re.search(r"--\S+ (<|INTEGER|TEXT)", printed)


def test_a_log_gets_a_line_now_and_then(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0.01)
    with terminal.progress_bar("Training", quiet=False) as update:
        update(completed=0.25, description="500 steps")
        wait_until(lambda: "500 steps (25%)" in capsys.readouterr().err)


def test_a_study_says_what_it_does_once_its_runs_are_finished():
    shown = []
    clock = study._Clock(lambda completed, description: shown.append(description))
    clock(500, 1000, 1, 2)
    clock(1000, 1000, 2, 2)
    assert shown == ["500 steps, 1 of 2 runs finished", "2 of 2 runs finished, gathering results"]


def test_eval_gives_one_table_with_a_row_for_each_opponent(cli):
    printed = cli("eval", "matrix", "--episodes", 2, "--set", "max_cycles=30")
    assert len(re.findall("^ *─+ *$", printed, re.MULTILINE)) == 1
    assert all(re.search(f"^ *{bot} ", printed, re.MULTILINE) for bot in ("grudger", "random"))
