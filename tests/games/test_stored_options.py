"""Files of release 0.3, with maps and options that are now refused or read otherwise."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds import Pool, evaluate, load_policy, registry
from pz_gridworlds.earlier.options import as_played
from pz_gridworlds.engine.formats.wall_files import wall_cells
from pz_gridworlds.foundation.serialise import to_plain
from pz_gridworlds.viewer import Recorder, Replay

from ..helpers import DATA, make

STORED = DATA / "pinned" / "lenient_maps"
FOUR_STARTS = ("XOPXDSX", "O1.2.3P", "X..4..X", "XDXSXOX")


@pytest.mark.parametrize(
    ("name", "played"),
    [
        ("kitchen_starts", {"map": FOUR_STARTS, "num_agents": 2}),
        ("harvest_letters", {"map": (" P A", "P AA")}),
        ("cleanup_melting_pot", {"map": ("@H R@", "@P B@")}),
        ("warehouse_spaces", {"map": ("xxxx", "gg..")}),
        ("foraging_spawns", {"map": Pool([("....",) * 3] * 2)}),
        ("matrix_sites", {"map": None, "payoffs": ((1, 0, 0), (0, 1, 0), (0, 0, 1))}),
        ("soccer_overruled", {"num_agents": 4}),
        ("discs_thin", {"map_cells": 8}),
    ],
)
def test_a_recording_opens_as_it_was_played(name, played):
    replay = Replay(STORED / f"{name}.jsonl")
    assert {key: getattr(replay.options, key) for key in played} == played
    for position, frame in enumerate(replay):
        replay.load(position)
        assert replay.simulation.scene()["agents"] == frame["scene"]["agents"]


def test_a_thin_wall_that_was_lost_stays_lost():
    (walls,) = wall_cells(Replay(STORED / "discs_thin.jsonl").options.map, 8, {})
    assert np.argwhere(walls).tolist() == [[4, 0]]  # as that release printed them


@pytest.mark.parametrize(("stated", "cooks"), [({}, 4), ({"num_agents": 2}, 2)])
def test_a_new_recording_keeps_its_cooks(tmp_path, stated, cooks):
    env = make("kitchen", map=FOUR_STARTS, **stated)
    with Recorder(env, tmp_path / "a.jsonl") as recorder:
        env.reset(seed=0)
        recorder.add()
    assert Replay(tmp_path / "a.jsonl").options.num_agents == cooks


def test_todays_options_pass_through_unchanged(game):
    found = registry.find(game)
    named = [{"preset": name} for name in found.presets] + [{"map": name} for name in found.maps]
    for keywords in ({}, *named):
        if game != "matrix" or "map" not in keywords:  # its presets bring each map's payoffs
            stored = to_plain(found.make_options(**keywords))
            assert as_played(found, stored) == stored


@pytest.fixture
def stored(tmp_path, monkeypatch, undrawn_curves):
    """The current folder holds two studies, of one run each."""
    for library in ("loky", "torch"):
        pytest.importorskip(library, reason="needs the train extra")
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    monkeypatch.setattr("pz_gridworlds.studies.figures.files_of", lambda *_: {})


def test_a_checkpoint_keeps_its_two_cooks(stored):
    from pz_gridworlds.training import train

    run = "kitchen/default.seed0"
    assert make("kitchen", **load_policy(run).options).max_num_agents == 2
    assert evaluate("kitchen", run, episodes=1)["episodes"] == 1
    assert train("kitchen", 96, run, resume=True)["steps"] >= 96
    assert load_policy(run).options["num_agents"] == 2


@pytest.mark.parametrize(
    ("name", "reason", "remedy"),
    [
        ("kitchen", "num_agents was 2, and is now 4", "num_agents = 2"),
        ("harvest", "letters 'x'", 'legend = { x = "floor" }'),
    ],
)
def test_a_study_opens_but_gains_seeds_only_as_it_was_read(stored, name, reason, remedy):
    from pz_gridworlds.studies import run_study

    file = Path(name, "study.toml")
    assert len(run_study(file, name)) == 1
    assert "as it was really trained" in Path(name, "table.md").read_text(encoding="utf-8")
    file.write_text(file.read_text().replace("seeds = [0]", "seeds = [0, 1]"))
    with pytest.raises(ValueError, match=f"seed 1 cannot join.*{reason}"):
        run_study(file, name)
    file.write_text(file.read_text().replace("options = {", f"options = {{ {remedy},"))
    run_study(file, name)
    first, second = (load_policy(f"{name}/default.seed{seed}").options for seed in (0, 1))
    assert first == second
