"""The frozen policies of `strangers_v0`, and checkpoints that hold members for several maps."""

import sys
import tomllib

import numpy as np
import pytest

from pz_gridworlds import evaluate, kitchen_v0, load_policy, registry, rollouts

from ..helpers import EXHAUSTIVE, ROOT

KITCHENS = list(kitchen_v0.GAME.maps)
BRIEF = {"episodes": 4, "max_cycles": 20}
OWN_KITCHEN = ["XXPXXX", "O1..2S", "XXDXXX"]


@pytest.fixture
def with_torch():
    pytest.importorskip("safetensors", reason="needs the train extra")


def members(game, place=None):
    found = registry.find(game)
    options = found.make_options(**({"map": place} if place else {}))
    return list(load_policy(found.strangers["strangers_v0"]).as_played_in(found, options).members)


@pytest.mark.parametrize("place", KITCHENS)
def test_each_kitchen_has_six_of_its_own(with_torch, place):
    assert [name.partition(".")[0] for name in members("kitchen", place)] == [place] * 6
    report = evaluate("kitchen", "chef", scenario="strangers_v0", map=place, **BRIEF)
    assert report["scenarios"]["strangers_v0"]["players"]["agent_1"] == "strangers_v0"
    assert not [note for note in report["notes"] if "map=" in note]


@pytest.mark.parametrize(
    ("game", "place", "bot"),
    [
        ("lasertag", None, "hunter"),
        *(pytest.param("kitchen", place, "chef", marks=EXHAUSTIVE) for place in KITCHENS),
    ],
)
def test_no_two_of_them_act_alike(with_torch, game, place, bot):
    """Of the actions that they find likeliest in the same positions, a tenth or more differ."""
    path, names = registry.find(game).strangers["strangers_v0"], members(game, place)
    policies = [load_policy(path, member=name) for name in names]
    seen = rollouts(game, [policies[0], bot], episodes=3, max_cycles=150, **policies[0].options)
    import torch

    obs = torch.from_numpy(seen["obs"][:, :, 0]).flatten(0, 1)
    chosen = np.stack([policy.module()(obs)["logits"].argmax(dim=1) for policy in policies])
    differences = (chosen[:, None] != chosen).mean(axis=2)
    assert len(names) == 6
    assert differences[np.triu_indices(6, 1)].min() >= 0.1


def test_no_study_trains_with_them():
    def training_keys(table):
        own = {key: value for key, value in table.items() if key not in ("evaluate", "conditions")}
        return [own, *map(training_keys, table.get("conditions", {}).values())]

    studies = [tomllib.loads(f.read_text("utf-8")) for f in ROOT.glob("studies/*/study.toml")]
    assert "strangers_v0" in str(studies)
    assert "strangers_v0" not in str([*map(training_keys, studies)])


def test_on_a_map_that_they_do_not_fit_they_are_refused_or_left_out_with_a_note(with_torch):
    with pytest.raises(ValueError, match="'strangers_v0' does not fit agent_1"):
        evaluate("kitchen", "chef", scenario="strangers_v0", map=OWN_KITCHEN, **BRIEF)
    report = evaluate("kitchen", "chef", scenario="all", map=OWN_KITCHEN, **BRIEF)
    assert {*kitchen_v0.GAME.scenarios} - {*report["scenarios"]} == {"strangers_v0"}
    assert "leaves out strangers_v0" in str(report["notes"])


def test_without_torch_the_other_scenarios_still_run(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    asked = ("eval", "kitchen", "--episodes", "2", "--set", "max_cycles=5", "--scenario")
    assert "leaves out strangers_v0" in cli(*asked, "all")
    cli(*asked, "strangers_v0", fails_with=r'pip install ".\[train\]"')


@pytest.mark.parametrize(
    ("place", "self_play"),
    [
        pytest.param(place, score, marks=[EXHAUSTIVE] * (place != "coordination_ring"))
        for place, score in zip(KITCHENS, [199, 167, 191, 152, 122], strict=True)
    ],
)
def test_the_cook_copes_on_every_map(with_torch, place, self_play):
    """Beside the chef, it earns what Carroll et al.'s agents did beside their own copies."""
    report = evaluate("kitchen", "trained", opponents=["chef", "idle"], map=place, episodes=10)
    _, with_chef, with_idle = report["cross_play"][0]
    assert with_chef >= self_play
    assert with_idle >= 20 or place == "forced_coordination"


def test_the_cook_of_a_map_can_be_loaded_trained_on_and_trained_with(with_torch, tmp_path):
    from pz_gridworlds.training import train

    path, ring = kitchen_v0.GAME.trained, {"map": "coordination_ring"}
    assert load_policy(path, "coordination_ring").options["map"] == "coordination_ring"
    recipe = {"partners": ["trained"], "worlds": 4, "learning_rate": 0}
    train("kitchen", 100, tmp_path / "guest", init=path, recipe=recipe, **ring)
    train("kitchen", None, tmp_path / "guest", resume=True)
    train("kitchen", 100, tmp_path / "pair", init=path, recipe={"learning_rate": 0}, **ring)
    for run in ("guest", "pair"):
        assert (
            evaluate("kitchen", tmp_path / run, opponents=["chef"], episodes=4)["own_return"] > 150
        )


def test_a_built_in_map_keeps_its_policies_when_it_is_given_as_rows(with_torch):
    name = "forced_coordination"
    by_name, by_rows = (
        evaluate("kitchen", "trained", scenario="strangers_v0", map=place, episodes=4)["scenarios"]
        for place in (name, list(kitchen_v0.GAME.maps[name]))
    )
    assert by_rows["strangers_v0"]["value"] == by_name["strangers_v0"]["value"] > 0


def test_a_report_says_when_the_strangers_are_old_partners(with_torch, tmp_path):
    from pz_gridworlds.training import train

    train("kitchen", 100, tmp_path, recipe={"partners": ["strangers_v0"], "worlds": 4})
    own, shipped = (
        str(evaluate("kitchen", policy, scenario="strangers_v0", **BRIEF).get("notes"))
        for policy in (tmp_path, "trained")
    )
    assert ("no strangers to it" in own, "no strangers to it" in shipped) == (True, False)
