"""Runs that a folder already holds count only while they are what the file says."""

import shutil
import sys
from pathlib import Path

import pytest

from ..helpers import DATA, EXHAUSTIVE
from .helpers import ONE, read, results, stamps, study

METHOD = """
from pz_gridworlds.training import PPO

class Cheerful(PPO):
    def rewards(self, rollout):
        import cheer
        return rollout.rewards * 0 + cheer.AMOUNT
"""
METHODS = ONE + '[conditions.mine]\nalgorithm = "method.py:Cheerful"\n[conditions.plain]\n'
VARIANT = """
from dataclasses import replace
from pathlib import Path
from bonus import BONUS
from pz_gridworlds import registry

BASE = registry.find("foraging")
play, TAX = BASE.step, float(Path("tax.txt").read_text())

def step(w):
    play(w)
    w.agents[0].reward += BONUS - TAX

GAME = replace(BASE, name="generous", step=step, summary="One")
"""


@pytest.fixture(autouse=True)
def forgetful_imports(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    for name in ("cheer", "bonus", "rival"):
        sys.modules.pop(name, None)


def test_a_changed_file_never_mixes_with_old_results():
    (first,), before = study(ONE), stamps()
    for old, new, cause in (
        ("1_000", "4_000", "steps was 1000, and is now 4000"),
        ("= 20 }", "= 21 }", "options.max_cycles was 20"),
        (", hidden = 8", "", "recipe.hidden was 8, and is now 64"),
    ):
        with pytest.raises(ValueError, match=f"not trained as the file now says.*{cause}"):
            study(ONE.replace(old, new))
    again, added = study(ONE.replace("[0]", "[0, 1]").replace("= 100", "= 50"))
    assert (again["total_return"] != first["total_return"], added["seed"]) == (True, 1)
    assert (stamps().items() > before.items(), len(stamps())) == (True, 2)
    assert [row["seed"] for row in study(ONE)] == [0]
    assert "version" not in read("table.md")


def test_a_game_must_not_change_through_what_it_imports_or_reads():
    files = {"mine.py": VARIANT, "bonus.py": "BONUS = 1", "tax.txt": "0.5"}
    text = ONE.replace('"foraging"', '"mine.py"')
    for name, contents in files.items():
        Path(name).write_text(contents)
    rows = study(text)
    for name, edit in (("bonus.py", "BONUS = 2.5"), ("tax.txt", "0")):
        Path(name).write_text(edit)
        with pytest.raises(ValueError, match="the game's code, or a value that it reads, has ch"):
            study(text.replace("[0]", "[0, 1]"))
        Path(name).write_text(files[name])
    Path("mine.py").write_text(VARIANT.replace('"One"', '"Another"'))
    assert study(text) == rows


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=EXHAUSTIVE)])
def test_a_condition_has_its_own_algorithm_which_must_not_change(jobs):
    def learnt(name):
        return [float(row["learnt_reward"]) for row in results(f"{name}.seed0/progress.csv")]

    Path("method.py").write_text(METHOD)
    Path("cheer.py").write_text("AMOUNT = 7")
    study(METHODS, jobs=jobs)
    assert learnt("mine") == pytest.approx([7] * len(learnt("mine")))
    assert max(learnt("plain")) < 1
    study(METHODS)
    Path("cheer.py").write_text("AMOUNT = 8.0")
    del sys.modules["cheer"]
    with pytest.raises(ValueError, match=r"mine.*the algorithm's code"):
        study(METHODS)


def test_a_changed_partner_is_refused_but_a_changed_opponent_is_met_again():
    def write_rival(body):
        Path("rival.py").write_text(f"def act(seen):\n    return {body}\n")
        sys.modules.pop("rival", None)

    trained = ONE.replace("= 20 }", '= 20, bots = { agent_1 = "rival:act" } }')
    tested = ONE.replace("= 100 }", '= 100, opponents = ["rival:act"] }')
    write_rival("0")
    study(trained, "trained")
    (first,), before = study(tested), stamps()
    write_rival("5 + 0")
    with pytest.raises(ValueError, match="a policy that its settings name has changed"):
        study(trained, "trained")
    (second,) = study(tested)
    assert (second["total_return"] > first["total_return"], stamps()) == (True, before)


def test_a_run_that_train_made_is_collected(cli):
    Path("study.toml").write_text(ONE)
    cli("train", "--config", "study.toml", "--out", "out/default.seed0")
    before = stamps()
    collected, plain = (study(ONE, out)[0] | {"seconds": 0} for out in ("out", "plain"))
    assert (collected, stamps()) == (plain, before)


def test_a_study_of_the_second_release_goes_on_with_its_settings():
    from pz_gridworlds.policies.networks import checkpoints

    shutil.copytree(DATA / "pinned" / "study_1", "out")
    text, before, finished = read("study.toml"), results(), stamps()
    with pytest.raises(ValueError, match=r"recipe\.hidden was 4"):
        study(text.replace("hidden = 4, ", ""))
    for _ in range(2):
        study(text.replace("seeds = [0]", "seeds = [0, 1]"))
    assert results()[0] == before[0] | {"task": "harvest_v0(max_cycles=5)"}
    assert stamps().items() > finished.items()
    old, new = (checkpoints.load(f"out/default.seed{seed}")[0]["recipe"] for seed in (0, 1))
    assert {key: new[key] for key in old} == old
    assert (new["worlds"], new["normalise_values"]) == (128, False)
    assert "version differs: runs were trained with 0.2.0 and " in read("table.md")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("math.exp", "has changed"),
        (None, "may have changed, since it holds an unreadable lock"),
    ],
)
def test_what_a_digest_cannot_tell_apart_never_shares_a_row(second, message):
    method = METHOD.replace("cheer.AMOUNT", "cheer.BONUS(2.0)")
    Path("method.py").write_text(method)
    text = ONE + 'algorithm = "method.py:Cheerful"'
    source = "import math, threading\nBONUS = {}\n" + ("" if second else "LOCK = threading.Lock()")
    Path("cheer.py").write_text(source.format("math.log"))
    study(text)
    Path("cheer.py").write_text(source.format(second or "math.log") + "\n")
    sys.modules.pop("cheer")
    with pytest.raises(ValueError, match=message):
        study(text.replace("[0]", "[0, 1]"))
