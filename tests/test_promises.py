"""Programs keep working, and stored data keeps opening. See docs/compatibility.md."""

import shutil

import pytest

from pz_gridworlds import evaluate
from pz_gridworlds.testing import _assert_close
from pz_gridworlds.viewer import Replay

from . import pinning
from .helpers import EXHAUSTIVE, GAMES, load
from .pinning import PINNED


@pytest.mark.parametrize("kind", ["default", "varied"])
@pytest.mark.parametrize("game", GAMES)
def test_episodes_stay_the_same(game, kind):
    pinned = load("pinned/episodes.json")[f"{game}_v0 {kind}"]
    played = pinning.episodes(game, kind == "varied")
    if game in pinning.ON_THE_PLANE:
        _assert_close(played, pinned)
    else:
        assert played == pinned


@pytest.mark.parametrize("game", GAMES)
def test_options_maps_and_presets_stay(game):
    assert pinning.maps_and_options(game).items() >= load("pinned/games.json")[f"{game}_v0"].items()


@pytest.mark.parametrize("game", GAMES)
def test_a_versioned_policy_never_changes(game):
    pinned = load("pinned/policies.json")[f"{game}_v0"]
    assert pinning.versioned_policies(game).items() >= pinned.items()


@pytest.mark.parametrize(
    ("module", "pinned"), load("pinned/names.json").items(), ids=lambda v: str(v)[:25]
)
def test_names_and_signatures_stay(module, pinned):
    try:
        present = pinning.public_names(module)
    except ModuleNotFoundError as error:
        if "pip install" not in str(error):
            raise
        pytest.skip("needs an extra")
    for name, parameters in pinned.items():
        positional = [parameter for parameter in parameters if parameter[0] != "*"]
        assert present[name][: len(positional)] == positional, name
        assert set(parameters) <= set(present[name]), name
        needed = (p for p in present[name] if "=" not in p and p != "**")
        assert all(p in parameters for p in needed), name


def test_flags_stay():
    for command, flags in load("pinned/flags.json")["pz-gridworlds"].items():
        assert set(flags) <= set(pinning.flags()[command])


def test_a_replay_of_format_1_opens():
    replay = Replay(PINNED / "replay_1.jsonl")
    assert len(replay) == 13
    for position, frame in enumerate(replay):
        replay.load(position)
        assert replay.simulation.scene() == frame["scene"]


@EXHAUSTIVE
def test_a_checkpoint_of_format_1_plays_and_resumes(tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    from pz_gridworlds.training import train

    shutil.copy(PINNED / "checkpoint_1.safetensors", tmp_path / "checkpoint.safetensors")
    assert (
        evaluate("lasertag", tmp_path, opponents=["random"], episodes=50)["win_percent"][0][1] > 80
    )
    assert train("lasertag", 505_000, tmp_path, resume=True)["steps"] >= 505_000


def test_a_checkpoint_of_format_2_plays_and_resumes(tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    from pz_gridworlds.training import train

    shutil.copy(PINNED / "checkpoint_2.safetensors", tmp_path / "checkpoint.safetensors")
    assert evaluate("foraging", tmp_path, episodes=200)["total_return"] > 0.7
    assert train("foraging", 3_100_000, tmp_path, resume=True)["steps"] >= 3_100_000
