"""A variant has all that its original has."""

import pickle
from dataclasses import replace
from pathlib import Path

import gymnasium
import pettingzoo
import pytest

from pz_gridworlds import evaluate, harvest_v0, register, registry, snake_v0
from pz_gridworlds.cli.arguments import find_game

from ..helpers import EXHAUSTIVE, ROOT, few, module, play, python

LEAN = ROOT / "examples" / "lean_harvest.py"
PAID = """
from __future__ import annotations
from dataclasses import dataclass, replace
from pz_gridworlds import harvest_v0, register
from pz_gridworlds.engine import Info, Probability, Span, kernel

@dataclass(frozen=True, kw_only=True)
class Options(harvest_v0.GAME.options):
    wage: Probability = 0.25

class Worker(harvest_v0.GAME.agent):
    days: Info[int]

class World(harvest_v0.GAME.world):
    options: Options
    agents: Span[Worker]

@kernel
def pay(w, agent):
    agent.days += 1
    agent.reward += w.options.wage * agent.days

def step(w):
    harvest_v0.rules.step(w)
    pay(w, w.agents[0])

paid = register(replace(harvest_v0.GAME, name="paid", step=step, options=Options, world=World))
"""
FROM_FILE = """
from pz_gridworlds import register
from pz_gridworlds.cli.arguments import find_game
paid = register(find_game("paid.py"))
"""
STAY = "env.step(dict.fromkeys(env.agents, 4))[1]['agent_0']"


@pytest.mark.parametrize("how", [{}, {"scenario": "all"}])
@few("foraging")
def test_a_renamed_game_is_evaluated_as_the_original(game, how):
    register(replace(module(game).GAME, name="renamed"))
    how = how or {"max_cycles": 50}
    original, variant = (evaluate(name, episodes=2, **how) for name in (game, "renamed"))
    assert str(variant) == str(original).replace(f"{game}_v0", "renamed_v0")


@pytest.mark.parametrize("where", ["script", "file"])
@EXHAUSTIVE
def test_a_variant_unpickles_in_a_process_that_never_saw_it(tmp_path, where):
    (tmp_path / "paid.py").write_text(PAID)
    define = PAID if where == "script" else FROM_FILE
    save = f"env = paid.parallel_env(wage=0.5); env.reset(seed=0); {STAY}"
    python(f"{define}\nimport pickle; {save}; pickle.dump(env, open('env', 'wb'))", cwd=tmp_path)
    (tmp_path / "paid.py").unlink()
    load = f"import pickle; env = pickle.load(open('env', 'rb')); print({STAY})"
    assert python(load, cwd=tmp_path) == "1.0"


def test_a_twin_keeps_its_rules_when_the_name_is_taken_by_others():
    env = register(replace(harvest_v0.GAME, name="reused")).parallel_env()
    register(replace(snake_v0.GAME, name="reused"))
    assert pickle.loads(pickle.dumps(env)).game is env.game


@pytest.mark.parametrize(
    "source",
    [
        "from pz_gridworlds.harvest_v0 import GAME\nMINE = replace(GAME, name='mine')",
        "register(replace(harvest_v0.GAME, name='mine'))",
        "from lean_harvest import LEAN\nmine = register(replace(LEAN, name='mine'))",
    ],
)
def test_the_command_line_finds_the_game_that_a_file_defines(cli, source):
    Path("lean_harvest.py").write_text(LEAN.read_text(encoding="utf-8"))
    start = "from dataclasses import replace\nfrom pz_gridworlds import harvest_v0, register\n"
    Path("mine.py").write_text(start + source)
    report = cli("eval", "mine.py", "--episodes", 2, "--set", "max_cycles=5", "--json")
    assert (report["game"], report["kind"]) == ("mine_v0", "dilemma")


def test_a_later_version_stands_beside_a_built_in_one(monkeypatch, request):
    monkeypatch.setattr(registry, "_added", {})
    request.addfinalizer(lambda: gymnasium.registry.pop("pz_gridworlds/snake-v1"))
    snake_v1 = register(replace(snake_v0.GAME, version=1, summary="Later"))
    assert (registry.find("snake_v0"), registry.find("snake").version) == (snake_v0.GAME, 1)
    assert pettingzoo.make("parallel", "pz_gridworlds/snake-v1").game.summary == "Later"
    assert [each.parallel_env().game.id for each in (snake_v0, snake_v1)] == [
        "snake_v0",
        "snake_v1",
    ]
    with pytest.raises(ValueError, match="another name or version"):
        register(replace(snake_v0.GAME, summary="Not the built-in one"))


def test_lone_apples_wither_in_the_example():
    assert len(LEAN.read_text(encoding="utf-8").splitlines()) < 30
    options = {"map": ["P@A@AA"], "num_agents": 1, "regrowth_prob_1": 0.0}
    env = register(find_game(str(LEAN))).parallel_env(**options)
    env.reset(seed=0)
    play(env, 200)
    assert env.scene()["apples"] == [[0, 4], [0, 5]]
