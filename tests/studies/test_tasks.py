"""Runs that are done apart, fail or die."""

import subprocess
import sys
from pathlib import Path

import pytest

from pz_gridworlds import evaluate

from ..helpers import EXHAUSTIVE, in_own_network, wait_until
from .helpers import COMMON, ONE, read, results, stamps, study

FATAL = """
import os
from pz_gridworlds.training import PPO

class Fatal(PPO):
    def update(self, rollout):
        os._exit(9)
"""
FRAIL = """
def act(seen):
    act.calls += 1
    assert act.calls < 5, "it has fallen"
    return 0

act.calls = 0
"""


def without_seconds(out):
    return [{**row, "seconds": ""} for row in results(out=out)]


def test_tasks_are_collected_into_the_plain_studys_results(cli):
    plain = study(COMMON, "plain")
    for task in (2, 0, 2):
        assert f"seed {task}" in cli("study", "study.toml", "--out", "out", "--task", task)
    before = stamps()
    assert (len(before), Path("out/results.csv").exists()) == (2, False)
    assert len(study(COMMON)) == len(plain)
    assert (without_seconds("out"), stamps().items() > before.items()) == (
        without_seconds("plain"),
        True,
    )


def test_tasks_share_out_cross_play_and_play_each_seating_once(monkeypatch):
    from pz_gridworlds.studies import cross_play

    played, plain = [], cross_play.returns_of_sides

    def noted(trial, *policies):
        played[-1].append(tuple(Path(policy.name).parent.name for policy in policies))
        return plain(trial, *policies)

    monkeypatch.setattr(cross_play, "returns_of_sides", noted)
    text = "cross_play = true" + COMMON.replace("[0, 1, 2]", "[0, 1]").replace("1_000", "1")
    for task in (3, 0, 1, 2, None):
        played.append([])
        study(text + "[conditions.a]\n[conditions.b]", task=task)
    assert [len(each) for each in played] == [1, 3, 3, 5, 0]
    assert {*played[1]} == {("a.seed0",) * 2, ("a.seed0", "b.seed1"), ("b.seed1", "a.seed0")}
    (row,) = (
        r
        for r in results("cross_play.csv")
        if (r["method"], r["seed"], r["partner"]) == ("a", "0", "b")
    )
    for seat, seating in enumerate(("first", "second")):
        policies = ["out/a.seed0", "out/b.seed1"][:: -1 if seat else 1]
        wanted = evaluate("foraging", policies, episodes=100)["unshaped_returns"][seat]
        assert float(row[f"return_as_{seating}"]) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--task", 3), "between 0 and 2, not 3"),
        (("--task", -1), "between 0 and 2"),
        (("--device", "nowhere"), "Cannot use the device 'nowhere'"),
    ],
)
def test_a_wrong_flag_is_refused_before_anything_trains(cli, flags, message):
    Path("study.toml").write_text(COMMON)
    cli("study", "study.toml", "--out", "out", *flags, fails_with=message)
    assert not Path("out").exists()


@EXHAUSTIVE
def test_a_study_trains_on_a_device():
    assert study(ONE, device="cudasim")[0]["steps"] >= 1000


def test_one_failed_run_does_not_lose_the_others():
    from pz_gridworlds.studies import StudyError

    Path("fatal.py").write_text(FATAL.replace("os._exit(9)", "1 / 0"))
    with pytest.raises(StudyError, match=r"1 of 2 runs(?s:.*)wild, seed 0: .*division"):
        study(ONE + '[conditions.wild]\nalgorithm = "fatal.py:Fatal"\n[conditions.tame]')
    assert [row["condition"] for row in results()] == ["tame"]


def test_an_evaluation_that_fails_keeps_the_earlier_results(monkeypatch):
    from pz_gridworlds.studies import StudyError

    study(ONE)
    before = read("results.csv"), read("table.md")
    Path("frail.py").write_text(FRAIL)
    monkeypatch.syspath_prepend(Path.cwd())
    with pytest.raises(StudyError, match=r"left as they were(?s:.*)it has fallen"):
        study(ONE.replace("= 100 }", '= 100, opponents = ["frail:act"] }'))
    assert (read("results.csv"), read("table.md")) == before


@EXHAUSTIVE
def test_a_worker_that_is_killed_takes_no_other_run_with_it():
    from pz_gridworlds.studies import StudyError

    Path("fatal.py").write_text(FATAL)
    conditions = '[conditions.a]\nseeds = [0]\nalgorithm = "fatal.py:Fatal"\n[conditions.b]'
    with pytest.raises(StudyError, match=r"3 of 4 runs(?s:.*)a, seed 0: its process died"):
        study(COMMON + conditions, jobs=2)
    assert [row["condition"] for row in results()] == ["b"] * 3


@EXHAUSTIVE
def test_tasks_that_run_at_once_die_or_start_twice_lose_nothing():
    text = ONE.replace("1_000", "60_000") + '[sweep]\nalgorithm = ["ppo", "qmix"]'
    study(text, "plain")
    line = [sys.executable, "-m", "pz_gridworlds", "study", "study.toml", "--out", "out", "--task"]
    with subprocess.Popen([*line, "0"]) as other, subprocess.Popen([*line, "1"]) as doomed:
        wait_until(lambda: list(Path("out").glob("*qmix*/progress.csv")), 120)
        doomed.kill()
    with subprocess.Popen([*line, "1"]) as again, subprocess.Popen([*line, "1"]) as twice:
        pass
    assert [each.returncode == 0 for each in (other, doomed, again, twice)] == [1, 0, 1, 1]
    before = stamps()
    study(text)
    assert (without_seconds("out"), stamps()) == (without_seconds("plain"), before)
    assert read("table.tex") == read("table.tex", "plain")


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
