"""Every figure of every table, against values worked out by hand. See chores.py for the rules."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from .helpers import read, results, study, table

CHORES = """
game = "chores.py"
steps = 100
seeds = [0, 1, 2]
recipe = { worlds = 4, rollout_steps = 10, hidden = 4, greedy = true }
"""
T = 4.302653  # Student's 97.5% point for three seeds


def with_efforts(text, efforts):
    """The study, with each run made to choose one effort always. `efforts` is by folder."""
    from pz_gridworlds.policies.networks import checkpoints

    shutil.copy(Path(__file__).with_name("chores.py"), ".")
    study(text)
    for pattern, by_seed in efforts.items():
        for seed, effort in enumerate(by_seed):
            for path in Path("out").glob(f"{pattern}.seed{seed}/checkpoint.safetensors"):
                description, tensors = checkpoints.load(path)
                tensors["policy/agent/head.bias"][0, effort] = 1000
                checkpoints.save(path, description, tensors)
    return study(text)


def column(rows, condition, name):
    return [row[name] for row in rows if row["condition"] == condition]


def test_conditions_with_bots_shaping_teams_and_negative_returns():
    conditions = """
        [conditions.plain]
        cross_play = true
        [conditions.shared]
        options.collective_reward = true
        [conditions.helped]
        options.bots = { agent_1 = "zealot" }
    """
    rows = with_efforts(CHORES + conditions, {"*": [0, 1, 2]})
    expected = {
        "mean_return": [-5, -10, -15],
        "total_return": [-20, -40, -60],
        "effort": [0, 5, 10],
        # The zealots pay 25 unless they are matched, and then it is a draw.
        "return_against/zealot": [-15, -20, -15],
        "win_percent/zealot": [100, 100, 0],
    }
    for name, values in expected.items():
        assert column(rows, "plain", name) == column(rows, "shared", name) == values
    # Of its three seats, one faces the zealot, whose own return is -25, -25 and -15.
    assert column(rows, "helped", "mean_return") == pytest.approx([-25 / 3, -40 / 3, -15])
    assert column(rows, "helped", "total_return") == [-50, -65, -60]
    assert column(rows, "helped", "effort") == [0, 5, 10]
    # Efforts i and j together earn -10 (6 + i + j). The means are -40 and -80.
    assert column(rows, "plain", "with_own") == [-20, -40, -60]
    assert column(rows, "plain", "with_strangers") == [-75, -80, -85]
    assert np.mean(column(rows, "plain", "share_lost")) == 1

    plain = table()["plain"]
    assert (plain["seeds"], plain["mean_return"]) == ("3", f"-10 ± {T * 5 / 3**0.5:.2g}")
    assert plain["share_lost"] == f"1 ± {T * 0.375 / 3**0.5:.2g}"
    assert table()["helped"]["mean_return"] == f"-12.22 ± {T * (325 / 27 / 3) ** 0.5:.2g}"
    assert rf"$-$10 $\pm$ {T * 5 / 3**0.5:.2g}" in read("table.tex")
    for note in ("too few seeds (3)", "the trained policy's seats alone"):
        assert note in read("table.md")


def test_methods_over_tasks_and_with_each_other(drawn):
    conditions = """
        cross_play = true
        compare = { measure = "mean_return", tasks = ["options.base_cost"] }
        sweep = { "options.base_cost" = [1, 3] }
        [conditions.low]
        [conditions.high]
    """
    with_efforts(CHORES + conditions, {"low.*": [0, 0, 1], "high.*": [1, 2, 2]})
    # Low has -5 -5 -10 and -15 -15 -20, and high -10 -15 -15 and -20 -25 -25. Each loses two.
    estimates = {(row["method"], row["against"]): row for row in results("comparison.csv")}
    values = {key: float(row["value"]) for key, row in estimates.items()}
    wins = 8.5 / 9
    expected = {("low", ""): -11.25, ("high", ""): -18.75, ("low", "high"): wins}
    assert values == pytest.approx(expected | {("high", "low"): 1 - wins}, abs=1e-5)
    assert table("comparison.md")["low"]["IQM"].startswith("-11.2 (")
    assert "With only 3 seeds" in read("comparison.md")

    # Seed k meets seed k + 1. Low's 0, 0, 1 meet high's 2, 2, 1, and its own 0, 1, 0.
    pairs = [row for row in results("cross_play.csv") if row["task"] == "base_cost=1"]
    earned = {
        (method, partner): [
            float(row["mean_return"])
            for row in pairs
            if (row["method"], row["partner"]) == (method, partner)
        ]
        for method in ("low", "high")
        for partner in ("low", "high")
    }
    assert earned == {
        ("low", "low"): [-5, -15, -20],
        ("low", "high"): [-15, -15, -10],
        ("high", "low"): [-25, -25, -10],
        ("high", "high"): [-20, -15, -25],
    }
    assert f"| high | -20 ± {T * 5:.2g} | -20 ± {T * 5 / 3**0.5:.2g} |" in read("cross_play.md")
    for name in ("curves", "comparison", "profiles", "cross_play"):
        assert b"/MediaBox [ 0 0 237.6 " in Path(f"out/{name}.pdf").read_bytes()  # 3.3 inches
        assert Path(f"out/{name}.png").stat().st_size > 5000


def log(returns, against_bot="", elo=""):
    return [
        {"steps": str(1000 * step), "unshaped_return": str(value)}
        | {"return_against_bot": against_bot, "elo": elo}
        for step, value in enumerate(returns, 1)
    ]


def test_a_band_stays_within_what_runs_have_reached():
    from pz_gridworlds.studies.curves import panel_of

    curves = panel_of({"a": [log([0, 0.2]), log([0.2, 1])], "b": [log([""])]}).curves
    assert (curves["a"].means[[0, -1]].tolist(), curves["b"]) == ([0.1, 0.6], None)
    assert (set(curves["a"].lows), set(curves["a"].highs)) == ({0}, {1})


def test_the_curve_of_self_play_is_its_return_against_a_bot():
    from pz_gridworlds.studies.curves import panel_of

    panel = panel_of({"a": [log([1, 2], "5")], "b": [log([1, 2], "7", elo="900")]})
    assert [curve.means[0] for curve in panel.curves.values()] == [5, 7]
    assert panel_of({"a": [log([1, 2], "5")]}).curves["a"].means[0] == 1


def test_a_figure_without_curves_says_why():
    from pz_gridworlds.studies.curves import Panel
    from pz_gridworlds.studies.figures import learning_curves

    (axes,) = learning_curves({"": Panel("return", {"a": None})}, True).axes
    assert "before a whole episode" in " ".join(axes.texts[0].get_text().split())
