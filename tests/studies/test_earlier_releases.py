"""A folder of release 0.3, in which several conditions would now resolve otherwise."""

import shutil
import sys
from pathlib import Path

import pytest

from ..helpers import DATA
from .helpers import read, results, stamps, study

OUTDATED = {
    "envy": "options.collective_reward was True",
    "both": "svo_weight would have no effect",
    "moved": "max_cycles=5 from 'study.toml' would have no effect",
    "table": "recipe.schedule was",
    "unread": "passed over log",
}


@pytest.fixture
def text():
    shutil.copytree(DATA / "pinned" / "study_3", ".", dirs_exist_ok=True)
    whole = Path("study.toml").read_text()
    # That release's digest of a dataclass holds bytecode, and so only one Python agrees with it.
    return whole if sys.version_info[:2] == (3, 11) else whole.partition("[conditions.method]")[0]


def with_a_seed(text, condition):
    return text.replace(f"[conditions.{condition}]", f"[conditions.{condition}]\nseeds = [0, 1]")


def test_it_opens_with_the_figures_that_it_had(text):
    before, trained = results(), stamps()
    study(text)
    assert stamps() == trained
    for old, new in zip(before, results(), strict=False):
        if old["condition"] != "moved":  # which was tested in the middle of its schedule
            assert new.items() >= {key: value for key, value in old.items() if value}.items()
    notes = [line for line in read("table.md").splitlines() if "really trained" in line]
    assert {line.split()[0].strip(",") for line in notes} == OUTDATED.keys()


@pytest.mark.parametrize(("condition", "reason"), OUTDATED.items())
def test_no_seed_joins_runs_that_were_trained_otherwise(text, condition, reason):
    with pytest.raises(ValueError, match=f"seed 1 cannot join.*{reason}"):
        study(with_a_seed(text, condition))


def test_seeds_join_the_others(text):
    from pz_gridworlds.policies.networks import checkpoints

    trained = stamps()
    study(with_a_seed(with_a_seed(text, "plain"), "own"))
    assert (stamps().items() > trained.items(), len(stamps())) == (True, len(trained) + 2)
    for name in ("plain", "own"):
        old, new = (checkpoints.load(f"out/{name}.seed{seed}")[0] for seed in (0, 1))
        assert (new["options"], new["recipe"]) == (old["options"], old["recipe"])


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("taxed.py", "0.5", "0.25", "the game's code"),
        ("study.toml", "plain]", "plain]\nrecipe.hidden = 3", "recipe.hidden was 2"),
        ("study.toml", "0.05, 0.05", "0.05, 0.5", "recipe.schedule was"),
        ("study.toml", "collective_reward = true, svo_weight = 1", "height = 5", "options.height"),
    ],
)
def test_an_edit_is_still_refused(text, file, old, new, message):
    Path("study.toml").write_text(text)
    Path(file).write_text(Path(file).read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"not trained as the file now says.*{message}"):
        study(Path("study.toml").read_text())


@pytest.mark.parametrize(
    ("run", "game"), [("both", "foraging"), ("moved", "foraging"), ("table", "kitchen")]
)
def test_a_run_resumes_as_it_was_really_trained(text, run, game):
    from pz_gridworlds.policies.networks import checkpoints
    from pz_gridworlds.training import train

    before = checkpoints.load(folder := f"out/{run}.seed0")[0]["recipe"]
    assert train(game, 300, folder, resume=True)["steps"] >= 300
    after = checkpoints.load(folder)[0]
    assert (after["recipe"], "svo_weight" in after["options"]) == (before, False)
