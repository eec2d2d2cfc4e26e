"""Conditions that train with, start from, or are tested beside other conditions' runs."""

import shutil
from pathlib import Path

import pytest

from pz_gridworlds import evaluate, load_policy

from ..helpers import EXHAUSTIVE
from .helpers import read, results, stamps, study
from .test_tasks import without_seconds

COMMON = """
game = "lasertag"
steps = 640
seeds = [0, 1]
options = { max_cycles = 20, initial_hp = 1 }
recipe = { worlds = 4, rollout_steps = 8, hidden = 4, self_play = false }
"""
STAGES = f"""{COMMON}
evaluate = {{ opponents = ["condition:strangers", "idle"], episodes = 30 }}

[conditions.fcp]
seeds = [0]
recipe.partners = ["condition:pool@0.5", "condition:pool", "random"]

[conditions.pool]
seeds = [10, 11]
report = false

[conditions.strangers]
seeds = [20]
report = false
"""


def header(run):
    return load_policy(f"out/{run}").description


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    pytest.importorskip("loky", reason="needs the train extra")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("stages"))
        patch.setattr("pz_gridworlds.studies.figures.files_of", lambda *_: {})
        patch.setattr("pz_gridworlds.evaluation.plots.learning_curves", lambda *_: None)
        patch.setattr("pz_gridworlds.evaluation.plots.save", lambda *_: None)
        study(STAGES)
    return folder / "out"


@pytest.fixture
def done(trained):
    """The finished study, in another place than it was trained in."""
    shutil.copytree(trained, "out")


def test_a_run_trains_with_the_pool_and_is_tested_beside_the_strangers(done):
    before = stamps()
    (row,) = study(STAGES)
    assert stamps() == before
    assert [each["name"] for each in header("fcp.seed0")["partners"]] == [
        *("pool.seed10@0.5", "pool.seed11@0.5", "pool.seed10", "pool.seed11", "random")
    ]
    from pz_gridworlds.policies.networks import checkpoints

    held = checkpoints.under("partners/1", checkpoints.load("out/fcp.seed0")[1])
    half = checkpoints.load("out/pool.seed11/history/0000000320.safetensors")[1]
    assert all(held[name].equal(tensor) for name, tensor in half.items())

    opponents = ["out/strangers.seed20", "idle"]
    report = evaluate("lasertag", "out/fcp.seed0", opponents=opponents, episodes=30)
    _, stranger, idle = report["cross_play"][0]
    assert stranger != idle
    assert row["return_against/strangers.seed20"] == pytest.approx(stranger)
    assert row["return_against"] == pytest.approx((stranger + idle) / 2)
    assert row["return_as_second"] == pytest.approx(sum(report["returns_as_second"][0][1:]) / 2)
    assert "pool" not in read("results.csv") + read("curves.csv") + read("table.md")


def test_a_task_first_trains_what_it_names(trained, cli):
    study(STAGES, task=0)
    assert len(stamps()) == 4
    before = stamps()
    assert "pool, seed 11" in cli("study", "study.toml", "--out", "out", "--task", 2)
    study(STAGES)
    assert (stamps(), without_seconds("out")) == (before, without_seconds(trained))


@EXHAUSTIVE
def test_workers_share_out_the_pool(trained):
    study(STAGES, jobs=3)
    assert without_seconds("out") == without_seconds(trained)


@pytest.mark.parametrize("task", [None, 0])
@pytest.mark.parametrize(
    ("seeds", "message"),
    [("[10, 11, 12]", "gained 'pool.seed12@0.5'"), ("[10]", "lost 'pool.seed11@0.5'")],
)
def test_a_change_to_the_pool_makes_its_dependants_stale(done, seeds, message, task):
    before = stamps()
    with pytest.raises(
        ValueError, match=f"fcp.seed0.* is stale, since its partners have {message}"
    ):
        study(STAGES.replace("[10, 11]", seeds), task=task)
    assert stamps() == before


def test_a_pool_that_is_trained_again_makes_them_stale_only_if_it_differs(done):
    from pz_gridworlds.studies import StudyError

    rows, other = results(), STAGES.replace("[10, 11]", "[10, 11]\nrecipe.gamma = 0.5")
    with pytest.raises(ValueError, match=r"pool.seed10.* recipe.gamma was"):
        study(other, task=0)
    shutil.rmtree("out/pool.seed10")
    study(STAGES)
    assert results() == rows
    for seed in (10, 11):
        shutil.rmtree(f"out/pool.seed{seed}")
    for error in (StudyError, ValueError):  # the second time, it is known at once
        with pytest.raises(error, match=r"'pool.seed10@0.5' is no longer the policy"):
            study(other)
    assert results() == rows


def test_a_new_opponent_is_met_without_training_again(done):
    before = stamps()
    (row,) = study(STAGES.replace("[20]", "[20, 21]"))
    assert stamps().items() > before.items()
    met = [row[f"return_against/{n}"] for n in ("strangers.seed20", "strangers.seed21", "idle")]
    assert row["return_against"] == pytest.approx(sum(met) / 3)


def test_init_takes_the_run_with_the_same_seed_and_swept_values():
    text = f"""{COMMON.replace("640", "1").replace(", hidden = 4", "")}
        evaluate = {{ opponents = ["condition:later"], episodes = 1 }}
        sweep.options.map = ["small2", "small3"]
        [conditions.later]
        seeds = [1]
        init = "condition:first"
        [conditions.first]
        recipe.hidden = 3
        report = false
    """
    rows = study(text)
    assert all("return_against/later.seed1" in row for row in rows)
    for place in ("small2", "small3"):
        (first,), (later,) = (Path("out").glob(f"{n}.{place}.*.seed1") for n in ("first", "later"))
        wanted, started = load_policy(first).weights, load_policy(f"{later}@0").weights
        assert all(started[name].equal(tensor) for name, tensor in wanted.items())
    with pytest.raises(ValueError, match="no longer the policy that it was trained with"):
        study(text.replace("condition:first", "condition:first@0"))
    with pytest.raises(ValueError, match=r"init was 'first.seed1', and is now not set"):
        study(text.replace('init = "condition:first"', "recipe.hidden = 3"))


def test_methods_that_meet_their_own_strangers_are_not_compared():
    text = f"""{COMMON}
        evaluate.opponents = ["condition:default"]
        sweep.recipe.gamma = [0.5, 0.9]
        compare.normalise = false
    """
    with pytest.raises(ValueError, match="evaluated beside different opponents"):
        study(text)


@pytest.mark.parametrize(
    ("own", "others", "message"),
    [
        ("recipe.partners = ['condition:bb']", "", "Unknown condition 'bb'. Did you mean 'b'"),
        ("evaluate.opponents = ['condition:c@0.5']", "", "Unknown condition 'c'"),
        ("recipe.partners = ['condition:b@0.25']", "", "'condition:b@0.25' names no checkpoint"),
        ("recipe.partners = ['condition:b@2']", "", "between 0 and 1"),
        ("recipe.partners = ['condition:a']", "", "a circle.*'a' needs 'a'"),
        (
            "init = 'condition:b'",
            "recipe.partners = ['condition:a@0.5']",
            "'a' needs 'b' needs 'a'",
        ),
        ("init = 'condition:b'", "seeds = [0]", "'b' has no seed 1"),
        ("init = 'condition:b'", "sweep.recipe.gamma = [0.5, 0.9]", "also sweeps recipe.gamma"),
        ("init = 'condition:b'", "recipe.hidden = 5", "its hidden is 5, not 4"),
        ("init = 3", "", "init must be a path"),
        (
            "init = 'condition:b'\nsweep.options.map = ['small2']",
            "sweep.options.map = ['small3']",
            "no run of 'condition:b' has these swept values",
        ),
        (
            "recipe.partners = ['condition:b']\noptions.roles = ['Role(agent, 2, actions=[7])']",
            "",
            "'b.seed0' does not fit agent_0",
        ),
        ("evaluate.opponents = ['condition:b']", "options.map = 'small3'", "State the map"),
        ("report = false", "report = false", "every condition has report = false"),
    ],
)
def test_wrong_stages_are_refused_before_anything_trains(own, others, message):
    with pytest.raises(ValueError, match=message):
        study(f"{COMMON}\n[conditions.a]\n{own}\n[conditions.b]\n{others}")
    assert not Path("out").exists()
