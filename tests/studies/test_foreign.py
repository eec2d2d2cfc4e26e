"""Studies on other libraries' environments, alone and beside our games."""

from pathlib import Path

import pytest

from ..environments.foreign import COUNTER
from ..helpers import EXHAUSTIVE
from .helpers import read, results, stamps, study

COMMON = """
steps = 100
seeds = [0, 1]
recipe = { worlds = 4, rollout_steps = 8, hidden = 8 }
evaluate = { episodes = 4 }
"""
MIXED = f"""{COMMON}
options = {{ max_cycles = 5 }}
sweep = {{ game = ["foraging", "mpe2.simple_spread_v4:parallel_env"] }}
[compare]
normalise = true
[conditions.ppo]
[conditions.vdn]
algorithm = "vdn"
"""
MINE = "from tests.environments.foreign import Counter\ndef make(): return Counter(limit=3)\n"


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=EXHAUSTIVE)])
def test_one_study_mixes_another_environment_with_our_game(jobs):
    from pz_gridworlds import evaluate

    study(MIXED, jobs=jobs)
    rows, before = results(), stamps()
    assert len(rows) == len(before) == 8
    row = next(row for row in rows if "mpe2" in row["task"])
    assert row["task"] == "mpe2.simple_spread_v4:parallel_env(max_cycles=5)"
    runs = (path for path in before if "mpe2" in str(path))
    scores = [evaluate(row["game"], path, episodes=4)["own_return"] for path in runs]
    stored = [float(each["mean_return"]) for each in rows if each["task"] == row["task"]]
    assert sorted(stored) == pytest.approx(sorted(scores))
    assert "simple_spread" in read("table.md")
    study(MIXED)
    assert stamps() == before


def test_keywords_are_swept_and_evaluations_state_their_own():
    text = COMMON.replace("episodes = 4", 'episodes = 4, first = 0, opponents = ["random"]')
    study(f'game = "{COUNTER}"\n{text}sweep = {{ "options.limit" = [2, 4] }}')
    tasks = {row["task"].removeprefix(COUNTER) for row in results()}
    assert tasks == {"(first=0, limit=2)", "(first=0, limit=4)"}


def test_an_edit_to_the_function_makes_its_runs_stale():
    Path("mine.py").write_text(MINE, encoding="utf-8")
    study(text := f'game = "mine.py:make"\n{COMMON}')
    study(text)
    Path("mine.py").write_text(MINE.replace("3", "30"), encoding="utf-8")
    with pytest.raises(ValueError, match="code"):
        study(text)


@pytest.mark.parametrize(
    ("line", "device", "cause"),
    [
        ("cross_play = true", "cpu", "cross_play needs a game on our engine"),
        ('[conditions.a]\nrecipe = { partners = ["random"] }', "cpu", "partners needs a game"),
        ('[conditions.a]\nevaluate = { scenario = "all" }', "cpu", "scenario needs a game"),
        ("options = { limt = 2 }", "cpu", "unexpected keyword argument 'limt'"),
        ("", "cudasim", "needs a game on our engine"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_run(line, device, cause):
    with pytest.raises(ValueError, match=cause):
        study(f'game = "{COUNTER}"\n{COMMON}{line}', device=device)
    assert not stamps()


def test_a_study_reports_both_seatings_of_two_roles():
    source = (
        "from gymnasium.spaces import Discrete\nfrom tests.environments.foreign import changed\n"
        "from functools import partial\nfrom tests.environments.foreign import Counter\n"
        "roles = partial(Counter, names=['wolf', 'hare'], leaves=[9, 1])\n"
        "make = changed(roles, action_space=lambda _: Discrete(1, start=2))\n"
    )
    Path("mine.py").write_text(source, encoding="utf-8")
    text = COMMON.replace("episodes = 4", 'episodes = 4, opponents = ["random"]')
    study(
        f'game = "mine.py:make"\n{text}[compare]\nnormalise = false\n[conditions.a]\n[conditions.b]'
    )
    keys = "return_as_first", "return_as_second", "return_against"
    assert [float(results()[0][key]) for key in keys] == [6, 2, 4]
    assert "return_against" in read("table.md")


def test_a_studys_options_win_over_bound_keywords_in_its_evaluations_too():
    source = f"import functools\n{MINE}make = functools.partial(Counter, limit=2)"
    Path("mine.py").write_text(source, encoding="utf-8")
    study(f'game = "mine.py:make"\noptions = {{ limit = 1 }}\n{COMMON}')
    assert {row["task"] for row in results()} == {"mine.py:make(limit=1)"}
    assert all(float(row["mean_return"]) <= 2 for row in results())
