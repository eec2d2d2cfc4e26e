import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

from ..helpers import DATA, EXHAUSTIVE, ROOT, in_own_network, wait_until

pytest.importorskip("joblib", reason="needs the train extra")
pytest.importorskip("torch", reason="needs the train extra")

from pz_gridworlds import evaluate, registry
from pz_gridworlds.policies.networks import checkpoints
from pz_gridworlds.studies import StudyError, run_study
from pz_gridworlds.studies.conditions import read_study
from pz_gridworlds.studies.reports import curves
from pz_gridworlds.training.config import read_conditions

COMMON = """
game = "foraging"
steps = 3_000
seeds = [0, 1, 2]
recipe = { worlds = 16, hidden = 8 }
options = { max_cycles = 20 }
evaluate = { episodes = 200 }
"""
TWO = COMMON + "[conditions.plain]\n[conditions.small]\noptions = { height = 4, width = 4 }\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, undrawn_curves):
    monkeypatch.chdir(tmp_path)


def study(text, **keywords):
    Path("study.toml").write_text(text, encoding="utf-8")
    return run_study("study.toml", "out", **keywords)


def results():
    return list(csv.DictReader(Path("out/results.csv").read_text(encoding="utf-8").splitlines()))


def stamps():
    return {path: path.stat().st_mtime_ns for path in Path("out").glob("*/*.safetensors")}


def test_rows_are_each_runs_measures_and_intervals_are_over_seeds():
    study("cross_play = true" + TWO)
    rows = results()
    assert [(row["condition"], row["seed"]) for row in rows] == [
        (name, seed) for name in ("plain", "small") for seed in "012"
    ]
    reports = [evaluate("foraging", f"out/small.seed{seed}", episodes=200) for seed in range(3)]
    returns = [report["total_return"] for report in reports]
    assert [float(row["total_return"]) for row in rows[3:]] == pytest.approx(returns, rel=1e-5)
    assert [float(row["with_own"]) for row in rows[3:]] == pytest.approx(returns, rel=1e-5)
    reach = scipy.stats.t.ppf(0.975, 2) * scipy.stats.sem(returns)
    assert f"{np.mean(returns):.4g} ± {reach:.2g}" in Path("out/table.md").read_text(
        encoding="utf-8"
    )
    assert Path("out/curves.png").stat().st_size > 10_000


def test_the_curve_of_self_play_is_its_return_against_a_bot():
    Path("study.toml").write_text(
        COMMON.replace("[0, 1, 2]", "[0]") + "[conditions.a]\n[conditions.b]"
    )
    conditions = read_study("study.toml", registry.find)
    for name, elo in (("a", ""), ("b", 1000)):
        Path(f"{name}.seed0").mkdir()
        Path(f"{name}.seed0/progress.csv").write_text(
            f"steps,unshaped_return,return_against_bot,elo\n1000,1,5,{elo}\n3000,2,7,{elo}\n"
        )
    panels = curves(Path(), conditions, [{"condition": name, "seed": 0} for name in "ab"])
    ends = {
        (measure, name): (means[0], means[-1])
        for (_, measure), lines in panels.items()
        for name, (_, means, _) in lines.items()
    }
    assert ends == {
        ("an agent's return", "a"): (1, 2),
        ("return against the main bot", "b"): (5, 7),
    }


def test_a_changed_file_never_mixes_with_old_results():
    one = COMMON.replace("[0, 1, 2]", "[0]")
    (first,), before = study(one), stamps()
    for old, new in (("3_000", "4_000"), ("= 20 }", "= 21 }"), ("hidden = 8", "hidden = 9")):
        with pytest.raises(ValueError, match="not trained as the file now says"):
            study(one.replace(old, new))
    again, added = study(one.replace("[0]", "[0, 1]").replace("= 200", "= 100"))
    assert (again["total_return"] != first["total_return"], added["seed"]) == (True, 1)
    assert (again["steps"], len(stamps())) == (first["steps"], len(before) + 1)
    assert [row["seed"] for row in study(one)] == [0]


def test_one_failed_run_does_not_lose_the_others():
    with pytest.raises(StudyError, match=r"3 of 6 runs(?s:.*)wild, seed 2: "):
        study(
            COMMON.replace("foraging", "harvest").replace("= 200", "= 2")
            + "[conditions.wild]\nrecipe.reward_scale = 1e6\n"
            + "options = {fire_cost = 1e9, inequity_alpha = 1e9}\n[conditions.tame]\n"
        )
    assert [row["condition"] for row in results()] == ["tame"] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("step = 5", "'step'"),
        ("steps = 1.5", "steps must be"),
        ("seeds = [1, 1]", "seeds must"),
        ("seeds = [0]\ncross_play = true", "cross_play"),
        ("game = 'forraging'", "Unknown game"),
        ("recipe.gama = 1", "'gama'"),
        ("recipe.gamma = 2", "gamma must be"),
        ("options.hight = 5", "'hight'"),
        ("evaluate.episode = 5", "evaluate.*'episode'"),
        ("evaluate.episodes = 0", "evaluate.*episodes must"),
        ("evaluate.opponents = ['nobody']", "evaluate.*'nobody'"),
        ("evaluate.scenario = 'none_v0'", "evaluate.*scenario"),
        ("evaluate = [{}, {}]", "name of its own"),
    ],
)
def test_the_whole_file_is_checked_before_anything_runs(change, message):
    with pytest.raises(ValueError, match=f"'last'.*{message}|{message}.*'last'"):
        study(f"{TWO}[conditions.last]\n{change}")
    assert not Path("out").exists()


def test_names_stay_text():
    names = ["=1+1", "../up|down", "A", "a", "$x^$\\n<b>"]
    tables = "".join(f'[conditions."{name}"]\n' for name in names)
    study(COMMON.replace("[0, 1, 2]", "[0]") + tables)
    assert [row["condition"] for row in results()] == ["'=1+1", *names[1:4], "$x^$?<b>"]
    assert len({path.name.lower() for path in Path("out").glob("*.seed0")}) == 5
    assert sorted(path.name for path in Path().iterdir()) == ["out", "study.toml"]
    table = Path("out/table.md").read_text(encoding="utf-8")
    assert (r"../up\|down" in table, r"\<b\>" in table) == (True, True)


def test_a_file_that_no_study_wrote_is_kept():
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="in the way"):
        study(COMMON)
    assert Path("out/results.csv").read_text(encoding="utf-8") == "mine"


@EXHAUSTIVE
def test_a_killed_study_finishes_without_training_a_finished_run_twice(cli):
    Path("study.toml").write_text(COMMON.replace("3_000", "60_000"))
    line = [sys.executable, "-m", "pz_gridworlds", "study", "study.toml", "--out", "out"]
    with subprocess.Popen(line) as process:
        wait_until(Path("out/default.seed1/progress.csv").exists, 120)
        process.kill()
    first = Path("out/default.seed0/checkpoint.safetensors")
    before = stamps()[first]
    assert not Path("out/results.csv").exists()
    assert "total_return" in cli("study", "study.toml", "--out", "out", "--jobs", 2)
    assert (stamps()[first], len(results())) == (before, 3)


@EXHAUSTIVE
def test_it_runs_on_a_ray_cluster_of_two_nodes(tmp_path):
    pytest.importorskip("ray", reason="needs the rllib extra")
    alone = study(COMMON.replace("[0, 1, 2]", "[0, 1]"))
    code = """
from ray.cluster_utils import Cluster
from pz_gridworlds.studies import run_study

cluster = Cluster()
cluster.add_node(num_cpus=1, include_dashboard=False)
cluster.add_node(num_cpus=1)
try:
    rows = run_study("study.toml", "far", jobs=2, address=cluster.address)
finally:
    cluster.shutdown()
print([row["total_return"] for row in rows])
"""
    printed = in_own_network("-c", code, cwd=tmp_path)
    assert str([row["total_return"] for row in alone]) in printed


def test_the_committed_results_are_those_of_their_files():
    files = list(ROOT.glob("studies/*/study.toml"))
    for file in files:
        rows = csv.DictReader(
            (file.parent / "results.csv").read_text(encoding="utf-8").splitlines()
        )
        wanted = [(n, str(s)) for n, own in read_conditions(file).items() for s in own["seeds"]]
        assert [(row["condition"], row["seed"]) for row in rows] == wanted, file
    assert files


METHOD = """
from pz_gridworlds.training import PPO

class Cheerful(PPO):
    def rewards(self, rollout):
        return rollout.rewards * 0 + 7
"""
METHODS = (
    COMMON.replace("[0, 1, 2]", "[0]")
    + """
[conditions.mine]
algorithm = "method.py:Cheerful"
[conditions.plain]
"""
)


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=EXHAUSTIVE)])
def test_a_condition_has_its_own_algorithm_which_must_not_change(jobs):
    def learnt(name):
        lines = Path(f"out/{name}.seed0/progress.csv").read_text(encoding="utf-8").splitlines()
        return [float(row["learnt_reward"]) for row in csv.DictReader(lines)]

    Path("method.py").write_text(METHOD)
    study(METHODS, jobs=jobs)
    assert learnt("mine") == pytest.approx([7] * len(learnt("mine")))
    assert max(learnt("plain")) < 1
    Path("method.py").write_text(METHOD.replace("7", "8"))
    with pytest.raises(ValueError, match="mine"):
        study(METHODS)


def test_a_study_of_the_second_release_goes_on_with_its_settings():
    shutil.copytree(DATA / "pinned" / "study_1", "out")
    text = Path("out/study.toml").read_text(encoding="utf-8")
    before, finished = results(), stamps()
    study(text.replace("seeds = [0]", "seeds = [0, 1]"))
    assert (results()[:1], stamps().items() > finished.items()) == (before, True)
    old, new = (checkpoints.load(f"out/default.seed{seed}")[0]["recipe"] for seed in (0, 1))
    assert {key: new[key] for key in old} == old
    assert (new["worlds"], new["normalise_values"]) == (128, False)
