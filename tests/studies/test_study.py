"""A study's file, its sweep, and the files that it writes."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

from pz_gridworlds import evaluate
from pz_gridworlds.studies.file import read_conditions

from ..helpers import EXHAUSTIVE, ROOT
from .helpers import COMMON, ONE, TWO, read, results, stamps, study, table

SWEEP = (
    ONE
    + """
[sweep]
algorithm = ["ppo", "vdn"]
options.preset = ["none", "10x10-3p-3f"]
"""
)
NAMES = ["=1+1", "../up|down", "A", "a", "$x^$\\n<b>", "50% & \\\\input{x}", "[α] 中--#_~"]
ODD = ONE + "".join(f'[conditions."{name}"]\n' for name in NAMES)


def test_rows_are_each_runs_measures_and_intervals_are_over_seeds():
    study("cross_play = true" + TWO)
    rows = results()
    assert [(row["condition"], row["seed"]) for row in rows] == [
        (name, seed) for name in ("plain", "small") for seed in "012"
    ]
    reports = [evaluate("foraging", f"out/small.seed{seed}", episodes=100) for seed in range(3)]
    returns = [report["total_return"] for report in reports]
    assert [float(row["total_return"]) for row in rows[3:]] == pytest.approx(returns, rel=1e-5)
    assert [float(row["with_own"]) for row in rows[3:]] == pytest.approx(returns, rel=1e-5)
    reach = scipy.stats.t.ppf(0.975, 2) * scipy.stats.sem(returns)
    assert table()["small"]["total_return"] == f"{np.mean(returns):.4g} ± {reach:.2g}"
    assert not Path("out/cross_play.csv").exists()  # the two play other games


def test_a_sweep_has_every_combination_and_trains_only_what_is_new(cli):
    study(SWEEP)
    keys = [(row["algorithm"], row["options.preset"]) for row in results()]
    assert keys == [(a, p) for a in ("ppo", "vdn") for p in ("none", "10x10-3p-3f")]
    assert list(table("comparison.md")) == ["ppo", "vdn"]
    assert "over 2 tasks" in read("comparison.md")
    before = stamps()
    wider = SWEEP.replace('algorithm = ["ppo", "vdn"]\n', "") + 'algorithm = ["iql", "vdn", "ppo"]'
    Path("study.toml").write_text(wider)
    assert cli("study", "study.toml", "--out", "out").count("total_return") == 1
    assert (stamps().items() > before.items(), len(stamps()), len(table())) == (True, 6, 6)


def test_a_condition_that_does_not_sweep_the_game_still_names_it():
    study(ONE + '[conditions.fixed]\n[conditions.swept]\nsweep = { game = ["foraging"] }')
    assert [row["game"] for row in results()] == ["foraging"] * 2


def test_swept_values_give_safe_and_distinct_folders(cli):
    maps = [["....."] * rows for rows in (20, 21)]
    Path("study.toml").write_text(f"{ONE}[sweep]\nrecipe.gamma = [0.1, 1]\noptions.map = {maps}")
    lines = [line.split("\t") for line in cli("study", "study.toml", "--list").splitlines()]
    assert [line[0] for line in lines] == list("0123")
    assert len({line[2] for line in lines if re.fullmatch(r"[a-z0-9_.-]{1,99}", line[2])}) == 4
    assert [path.name for path in Path().iterdir()] == ["study.toml"]


def test_results_and_curves_load_into_pandas():
    pandas = pytest.importorskip("pandas", reason="needs the peers extra")
    study(ONE + "[sweep]\nrecipe.gamma = [0.5, 0.12345678]")
    for name in ("results.csv", "curves.csv"):
        frame = pandas.read_csv(f"out/{name}")
        assert list(frame["recipe.gamma"].unique()) == [0.5, 0.12345678]
        assert (frame["steps"].dtype, frame["mean_return"].dtype) == (int, float)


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
        ("options.preset = '10x10-3p-3f'\nevaluate.scenario = 'helper_v0'", "does not fit"),
        ("evaluate.num_food = 3", "does not fit"),
        ("sweep.options.hight = [5]", "'hight'"),
        ("sweep.recipe.gamma = [0.5, 2]", "gamma must be"),
    ],
)
def test_the_whole_file_is_checked_before_anything_runs(change, message):
    with pytest.raises(ValueError, match=f"'last.*{message}|{message}.*'last"):
        study(f"{ONE}[conditions.first]\n[conditions.last]\n{change}")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sweep]\ngamma = [1]", "Unknown sweep key 'gamma'"),
        ("[sweep]\n'' = [1]", "Unknown sweep key ''"),
        ("[sweep]\n'recipe.gamma' = []", "is empty"),
        ("[sweep]\n'recipe.gamma' = 1", "must be a list"),
        ("[sweep]\n'recipe.gamma' = [1, 1.0]", "twice"),
        ("[sweep]\nalgorithm = ['ppo']\n[conditions.a]\nalgorithm = 'iql'", "which is swept"),
        ("[sweep]\n" + "".join(f"recipe.k{k} = [1, 2]\n" for k in range(40)), "at most 10,000"),
        ("[compare]\nmeasure = 'total_retrun'", "Did you mean 'total_return'"),
        ("[compare]\ntasks = ['game']", "compare.tasks"),
    ],
)
def test_a_wrong_sweep_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        study(ONE + text)
    assert not Path("out").exists()


def test_names_stay_text():
    study(ODD)
    expected = ["'=1+1", *NAMES[1:4], "$x^$?<b>", r"50% & \input{x}", NAMES[6]]
    for name in ("results.csv", "curves.csv"):
        assert [*dict.fromkeys(row["condition"] for row in results(name))] == expected
    assert len({path.name.lower() for path in Path("out").glob("*.seed0")}) == len(NAMES)
    assert sorted(path.name for path in Path().iterdir()) == ["out", "study.toml"]
    assert (r"../up\|down" in read("table.md"), r"\<b\>" in read("table.md")) == (True, True)
    assert r"50\% \& \textbackslash{}input\{x\} & 1 &" in read("table.tex")


@EXHAUSTIVE
@pytest.mark.parametrize("package", ["", r"\usepackage{booktabs}"])
def test_latex_sets_the_names_as_they_were_written(package):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    study(ODD)
    body = r"\begin{document}\input{out/table}\input{out/comparison}\end{document}"
    Path("paper.tex").write_text(r"\documentclass{article}" + package + body)
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], capture_output=True, text=True).stdout
    assert [name in text for name in ("=1+1", r"50% & \input{x}", "../up|down")] == [True] * 3


@pytest.mark.parametrize("name", ["results.csv", "table.tex"])
def test_a_file_that_no_study_wrote_is_kept(name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    with pytest.raises(FileExistsError, match="in the way"):
        study(COMMON)
    assert read(name) == "mine"


def test_the_committed_results_are_those_of_their_files():
    files = list(ROOT.glob("studies/*/study.toml"))
    for file in files:
        conditions = read_conditions(file).values()
        wanted = [
            {"condition": own["condition"], "seed": seed, **own["swept"]}
            for own in conditions
            if own.get("report", True)
            for seed in own["seeds"]
        ]
        for row, keys in zip(results(out=file.parent), wanted, strict=True):
            assert {key: row[key] for key in keys} == {k: str(v) for k, v in keys.items()}, file
    assert files
