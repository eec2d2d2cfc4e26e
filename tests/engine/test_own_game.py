"""A game from outside the package, the checker, and the compiled cache."""

from dataclasses import replace

import pytest

from pz_gridworlds import Camera, Overhead, Vector, check_game, lasertag_v0
from pz_gridworlds.cli.arguments import find_game
from pz_gridworlds.engine import Info, Span
from pz_gridworlds.environments.factories import Factories

from ..helpers import ROOT, at, few, python, step
from .games import line_of, written

COINS = ROOT / "examples" / "coins.py"


@few("snake", "foraging", "soccer")
def test_built_in_games_pass_the_checker(game):
    check_game(game, steps=40)


def test_tuned_sensors_agree_with_the_interpreter():
    sensors = {
        "big": Camera(9, 9, 9, scale=2, stack=2),
        "map": Overhead(mode="grey"),
        "self": Vector(),
    }
    check_game("lasertag", steps=10, observation=sensors, colour_mode="random", num_agents=4)
    check_game("lasertag", steps=10, preset="squads")


def test_coins_passes_the_checker_in_under_100_lines():
    assert len(COINS.read_text(encoding="utf-8").splitlines()) < 100
    check_game(find_game(str(COINS)))


@pytest.mark.parametrize(("colour", "rewards"), [("blue", [1, 0]), ("orange", [1, -2])])
def test_the_rules_of_coins(colour, rewards):
    env = Factories(find_game(str(COINS)).id).parallel_env()
    env.reset(options={"scene": {"agents": [at(2, 1), at(5, 5)], f"{colour}_coins": [[1, 1]]}})
    assert step(env, 2, 0)[1] == rewards


def test_coins_on_the_command_line(cli):
    played = cli(
        "run", COINS, "--seed", 0, "--record", "coins.jsonl", "--video", "coins.gif", "--json"
    )
    assert cli("replay", "coins.jsonl", "--game", COINS, "--json")["returns"] == played["returns"]
    assert cli("eval", COINS, "--episodes", 20, "--json")["entrants"] == ["greedy", "random"]


@pytest.mark.parametrize(
    ("right", "wrong", "claim"),
    [
        ("w.ground[cell] = COIN +", "w.ground[cell + 9999] = COIN +", "run in the interpreter"),
        ("engine.chance(w, w.options.coin_prob)", "numpy.random.random() < 0.2", "runs agree"),
    ],
)
def test_the_checker_finds_a_fault(tmp_path, right, wrong, claim):
    source = "import numpy\n" + COINS.read_text(encoding="utf-8").replace(right, wrong).replace(
        '"coins"', '"faulty"'
    )
    (tmp_path / "faulty.py").write_text(source)
    with pytest.raises(AssertionError, match=claim):
        check_game(find_game(str(tmp_path / "faulty.py")))


def test_importing_the_package_loads_no_heavy_library():
    loaded = python("import sys, pz_gridworlds.snake_v0; print(*sys.modules)").split()
    assert not {"pygame", "torch", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(
    "line",
    [
        "w.bag[occupant(w, cell_at(w, 0, 0))] = 7",
        "agent.reward = w.bag[agent.index - 1]",
        "w.bag[agent.index + 2] = 1",
        "agent.reward = neighbour(w, agent.cell, UNDECIDED)",
        "w.agents[NOBODY].reward = 1",
    ],
)
def test_the_checker_names_the_line_with_a_wrong_index(tmp_path, line):
    with pytest.raises(AssertionError, match="IndexError") as raised:
        check_game(written(tmp_path, world="bag: Span[int]", step=line))
    assert line_of(tmp_path, line) in str(raised.value)


def test_the_checker_runs_the_bots():
    def peeker(w, agent):
        agent.action = w.ground[-1]

    with pytest.raises(AssertionError, match=r"(?s)bot 'peeker' runs.*w.ground\[-1\]"):
        check_game(replace(lasertag_v0.GAME, name="peeking", bots={"peeker": peeker}), steps=4)


def test_the_checker_notices_state_that_scenes_lose(tmp_path):
    base = written(tmp_path).parallel_env().game

    class Hoarder(base.agent, managed=True):
        coins: Info[int]

    class Vault(base.world):
        agents: Span[Hoarder]

    def step(w):
        w.agents[0].coins += 1

    with pytest.raises(AssertionError, match="a scene holds the whole position"):
        check_game(replace(base, name="forgetful", world=Vault, step=step), steps=20)


def test_the_checker_tests_the_invariants():
    claims = {"nobody is ever hit": lambda w: all(player.hp == 2 for player in w.agents)}
    with pytest.raises(AssertionError, match="not true that nobody is ever hit"):
        check_game(replace(lasertag_v0.GAME, name="gentle", invariants=claims), num_agents=4)
