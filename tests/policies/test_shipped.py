"""The policy named `trained`, which comes with each game."""

import os
import runpy
import subprocess
import sys
from dataclasses import replace

import pytest

from pz_gridworlds import evaluate, harvest_v0, registry, rollouts

from ..helpers import EXHAUSTIVE, GAMES, ROOT, few


@pytest.fixture
def with_torch():
    pytest.importorskip("safetensors", reason="needs the train extra")


def test_together_they_stay_under_8_megabytes():
    assert 0 < sum(os.path.getsize(registry.find(game).trained) for game in GAMES) < 8e6


@pytest.mark.parametrize(
    ("game", "measure", "least", "keywords"),
    [
        ("harvest", "efficiency", 1.2, {"episodes": 4}),
        ("cleanup", "efficiency", 0.9, {"episodes": 4}),
        ("foraging", "total_return", 0.95, {"episodes": 200}),
        ("kitchen", "own_return", 199, {"episodes": 10, "opponents": []}),
        ("warehouse", "total_return", 17, {"episodes": 50, "opponents": []}),
        ("warehouse", "total_return", 7, {"episodes": 50, "opponents": ["idle"]}),
        ("collision_avoidance", "success_percent", 98.5, {"num_agents": 6}),
    ],
)
@few("foraging")
def test_it_reaches_its_target(with_torch, game, measure, least, keywords):
    assert evaluate(game, "trained", **keywords)[measure] >= least


@pytest.mark.parametrize(
    ("game", "bot", "episodes", "percent"),
    [
        ("lasertag", "hunter", 40, 90),
        ("snake", "seeker", 30, 50),
        ("soccer", "positional", 200, 80),
    ],
)
@EXHAUSTIVE
def test_it_beats_the_bot(with_torch, game, bot, episodes, percent):
    report = evaluate(game, "trained", opponents=[bot], episodes=episodes, max_cycles=1000)
    assert report["win_percent"][0][1] >= percent


@pytest.mark.parametrize("game", ["treasure_hunt", "matrix"])
@EXHAUSTIVE
def test_it_earns_twice_as_much_as_random(with_torch, game):
    learnt, random = (evaluate(game, name, episodes=10) for name in ("trained", "random"))
    assert learnt["total_return"] > 2 * random["total_return"] > 0


def test_it_fits_its_game(with_torch, game):
    report = evaluate(game, "trained", episodes=1, max_cycles=3)
    assert "trained" in str(report)


def test_it_brings_none_of_the_options_that_it_was_trained_with(with_torch):
    report = evaluate("harvest", "trained", episodes=2, max_cycles=50)
    assert sum(report["returns"]) == pytest.approx(report["total_return"])  # none is collective


def test_a_variant_has_its_originals_unless_it_drops_it(with_torch):
    variant = replace(harvest_v0.GAME, name="orchard")
    own, usual = (evaluate(g, "trained", episodes=2, max_cycles=50) for g in (variant, "harvest"))
    assert own["returns"] == usual["returns"]
    with pytest.raises(ValueError, match="orchard comes with no trained policy"):
        evaluate(replace(variant, trained=None), "trained")


def test_without_the_extra_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    cli("eval", "lasertag", "--policy", "trained", fails_with=r'pip install ".\[train\]"')


@EXHAUSTIVE
def test_training_can_go_on_from_it(with_torch, tmp_path):
    from pz_gridworlds.training import train

    train("harvest", 10_000, tmp_path, init=harvest_v0.GAME.trained, collective_reward=True)
    assert evaluate("harvest", tmp_path, episodes=2)["efficiency"] > 1


def test_a_new_process_loads_a_checkpoint_that_names_its_games_own_sensor(with_torch):
    code = "import sys, pz_gridworlds; pz_gridworlds.load_policy(sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, registry.find("kitchen").trained], check=True)


@pytest.mark.parametrize(("name", "is_tagging"), [("trained", True), ("trained_v0", False)])
def test_lasertags_newest_hunts_a_player_who_stands_still(with_torch, name, is_tagging):
    tags = rollouts("lasertag", [name, "idle"], episodes=20, max_cycles=240)["rewards"].sum(axis=1)
    assert (tags[:, 0].mean() >= 25 and tags[:, 0].min() >= 1) == is_tagging


@pytest.mark.parametrize(("name", "does_search"), [("trained", True), ("trained_v0", False)])
@EXHAUSTIVE
def test_the_matrixs_newest_finds_a_player_who_waits(with_torch, name, does_search):
    game = runpy.run_path(ROOT / "studies" / "matrix" / "patient.py")["GAME"]
    data = rollouts(game, [name, "patient_0"], episodes=20, max_cycles=500, seed=0)
    meetings = (data["rewards"][..., 0] > 0).sum(axis=1)
    assert (meetings.min() >= 1 and meetings.mean() >= 5) == does_search
