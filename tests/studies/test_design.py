"""Tasks, methods, and what is ranked. See chores.py for the rules of the game of efforts."""

from pathlib import Path

import pytest

from pz_gridworlds import evaluate

from .helpers import ONE, read, results, study
from .test_figures import CHORES, with_efforts

BRIEF = "steps = 1\nseeds = [0]\nrecipe = { worlds = 4, hidden = 4 }\n"
PAID = """
from dataclasses import replace
import settings
from pz_gridworlds import foraging_v0

def step(w):
    for agent in w.agents:
        agent.reward = settings.PAY

GAME = replace(foraging_v0.GAME, name="paid", step=step)
"""
LAZY = """
from pz_gridworlds.training import PPO

class Lazy(PPO):
    def rewards(self, rollout):
        import settings
        return rollout.rewards * 0 + settings.PAY
"""


def iqms():
    rows = results("comparison.csv")
    return {row["method"]: float(row["value"]) for row in rows if row["statistic"] == "iqm"}


def chance(method, other):
    rows = results("comparison.csv")
    return next(float(r["value"]) for r in rows if (r["method"], r["against"]) == (method, other))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "game = 'harvest'\nsweep.options.fire_cost = [0, 5]\n"
            "conditions.a.recipe.schedule.fire_cost = [0, 1, 9]",
            "fire_cost=0 from the sweep would have no effect, since the schedule from the con",
        ),
        (
            "game = 'kitchen'\noptions.map = 'cramped_room'\n"
            "sweep.options.preset = ['coordination_ring', 'counter_circuit']",
            "sweep of options.preset gives the same run.*since map from 'study.toml' overrides it",
        ),
        ("game = 'kitchen'\nsweep.options.map = ['none', 'cramped_room']", "gives the same run"),
        ("game = 'harvest'\nsweep.recipe.window = [2, 4]", "no effect, since self_play is off"),
        ("game = 'harvest'\nsweep.options.svo_angle = [0, 45]", "since svo_weight is 0"),
        (
            "game = 'warehouse'\nevaluate.scenario = 'pillars_v0'\n"
            "sweep.options.preset = ['tiny-2ag', 'small-4ag']",
            "pillars_v0 in evaluate sets where it is played.*options.preset",
        ),
        (
            "game = 'foraging'\nsweep.options.height = [5, 6]\ncompare.tasks = []",
            "options.height changes what is played",
        ),
        (
            "game = 'foraging'\ncompare.measure = 'mean_return'\n"
            "[conditions.a]\n[conditions.b]\noptions.height = 5",
            r"no method is tested on every task \(height=8: 'a'; height=5: 'b'\)",
        ),
        (
            "game = 'kitchen'\ncompare.normalise = false\n"
            "conditions.a.evaluate.opponents = ['chef']\n"
            "conditions.b.evaluate.opponents = ['idle']",
            "different opponents",
        ),
        (
            "sweep.game = ['kitchen', 'foraging']\noptions.max_cycles = 3\n"
            "compare.measure = 'mean_return'",
            "no bot beats random by mean_return on kitchen.*compare.normalise",
        ),
        ("game = 'foraging'\ncompare.measure = 'share_lost'", "Unknown measure"),
    ],
)
def test_a_study_whose_figures_would_mislead_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        study(BRIEF + text)
    assert not Path("out").exists()


def test_different_tasks_are_not_ranked_and_the_table_says_why():
    rows = study(ONE + "[conditions.plain]\n[conditions.small]\noptions.height = 4")
    tasks = ["foraging_v0(max_cycles=20)", "foraging_v0(max_cycles=20, height=4)"]
    assert [row["task"] for row in rows] == tasks
    assert not Path("out/comparison.md").exists()
    assert "Methods cannot be compared: no method is tested on every task" in read("table.md")


def test_runs_that_are_tested_on_one_task_are_its_methods():
    study(ONE.replace("= 100", "= 100, height = 6") + "sweep.options.height = [4, 5]")
    assert list(iqms()) == ["height=4", "height=5"]
    assert "over 1 task" in read("comparison.md")


def test_a_row_has_the_value_of_every_key_that_others_sweep():
    conditions = """
        [conditions.swept]
        sweep = { "options.svo_weight" = [1], "recipe.gamma" = [0.5], algorithm = ["iql"] }
        [conditions.fixed]
        options.svo_weight = 2
        [conditions.open]
        recipe.gamma = 0.25
    """
    study(ONE + conditions)
    cells = [
        [row[k] for k in ("options.svo_weight", "recipe.gamma", "algorithm")] for row in results()
    ]
    assert cells == [["1", "0.5", "iql"], ["2", "0.97", "ppo"], ["0.0", "0.25", "ppo"]]


def test_a_scenario_is_played_on_each_rows_floor():
    text = "game = 'warehouse'\nsweep.options.preset = ['tiny-2ag', 'small-4ag']\n"
    rows = study(BRIEF + text + "evaluate = { scenario = 'idle_v0', episodes = 1, max_cycles = 5 }")
    tasks = ["warehouse_v0(max_cycles=5)", "warehouse_v0(max_cycles=5, shelf_rows=2)"]
    assert [row["task"] for row in rows] == tasks


def test_games_are_scaled_by_their_bots_whatever_the_rivals():
    text = BRIEF + "evaluate = { episodes = 4, max_cycles = 200 }\n"
    text += "sweep = { game = ['lasertag', 'snake'], algorithm = ['ppo'] }"
    rows, scaled = study(text), []
    for row, bot in zip(rows, ("hunter", "seeker"), strict=True):
        report = evaluate(row["game"], "random", opponents=[bot], episodes=4, max_cycles=200)
        (_, zero), (_, one) = report["cross_play"]
        scaled.append((row[f"return_against/{bot}"] - zero) / (one - zero))
    assert iqms() == pytest.approx({"ppo": sum(scaled) / 2}, rel=1e-4)
    alone = iqms()
    study(text.replace("['ppo']", "['ppo', 'iql']"))
    assert (iqms()["ppo"], len(iqms())) == (alone["ppo"], 2)


def test_the_default_measure_is_the_mean_return_beside_the_opponents():
    text = CHORES + "evaluate.opponents = ['zealot', 'idle']\n[conditions.low]\n[conditions.high]"
    with_efforts(text, {"low": [0] * 3, "high": [2] * 3})
    # Low pays 15 beside zealots, and 5 beside the idle. High pays 15 and 25.
    beside = {row["condition"]: float(row["return_against"]) for row in results()}
    columns = ("return_against/zealot", "return_against/idle")
    means = {row["condition"]: sum(float(row[k]) for k in columns) / 2 for row in results()}
    assert iqms() == beside == means == {"low": -10, "high": -20}


def test_a_measure_has_a_direction():
    text = CHORES + "[conditions.low]\n[conditions.high]\n[compare]\nmeasure = 'effort'\n"
    with_efforts(text, {"low": [0] * 3, "high": [2] * 3})
    assert (chance("high", "low"), "higher is better" in read("comparison.md")) == (1, True)
    study(text + "lower_is_better = true")
    assert (chance("high", "low"), iqms()) == (0, {"low": 0, "high": 10})
    source = Path("chores.py").read_text()
    Path("chores.py").write_text(
        source.replace("episodes=2", "episodes=2, lower_is_better=['effort']")
    )
    study(text)
    assert (chance("high", "low"), "lower is better" in read("comparison.md")) == (0, True)


def test_the_built_in_costs_are_known():
    from pz_gridworlds import registry
    from pz_gridworlds.studies.columns import is_cost

    columns = "hits", "own_collision_percent", "extra_time_90", "share_lost", "peace", "mean_return"
    assert [is_cost(name, registry.find("cleanup")) for name in columns] == [1, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
def test_each_file_imports_the_modules_beside_it(jobs, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("settings.py").write_text("PAY = -1")
    text = BRIEF + "options.max_cycles = 10\nevaluate.episodes = 1\n"
    for pay in (1, 2):
        Path(f"v{pay}").mkdir()
        for name, code in (("game", PAID), ("method", LAZY), ("settings", f"PAY = {pay}")):
            Path(f"v{pay}/{name}.py").write_text(code)
        text += f"conditions.v{pay}.game = 'v{pay}/game.py'\n"
        text += f"conditions.v{pay}.algorithm = 'v{pay}/method.py:Lazy'\n"
    for _ in range(2):
        assert [row["mean_return"] for row in study(text, jobs=jobs)] == [10, 20]
    assert [results(f"v{k}.seed0/progress.csv")[0]["learnt_reward"] for k in (1, 2)] == [
        "1.0",
        "2.0",
    ]


def test_a_table_notes_runs_of_different_devices():
    from pz_gridworlds.policies.networks import checkpoints

    text = ONE.replace("[0]", "[0, 1]")
    study(text)
    assert "devices" not in read("table.md")
    description, tensors = checkpoints.load("out/default.seed1")
    description["provenance"][0]["machine"]["device"] = "a GPU"
    checkpoints.save(Path("out/default.seed1/checkpoint.safetensors"), description, tensors)
    study(text)
    assert "trained on different devices: a GPU and cpu" in read("table.md")
