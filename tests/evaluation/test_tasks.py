"""A report says what was played, and no policy's options decide for another."""

import json
from pathlib import Path

import pytest

from pz_gridworlds import Camera, Role, evaluate, registry, rollouts
from pz_gridworlds.engine import Task
from pz_gridworlds.viewer import Replay

from ..helpers import make

BRIEF = {"episodes": 2, "max_cycles": 5}


def task(game, **options):
    found = registry.find(game)
    return Task.of(found, found.make_options(**options))


@pytest.fixture
def trained(tmp_path, monkeypatch, undrawn_curves):
    """Trains a tiny run in the working folder, and gives its name."""
    helpers = pytest.importorskip("tests.training.helpers", reason="needs the train extra")
    monkeypatch.chdir(tmp_path)

    def run(game, out, **options):
        helpers.train(game, 1, out, recipe=helpers.TINY, **{"max_cycles": 6} | options)
        return out

    return run


def test_a_task_is_the_same_whoever_plays_it_and_however_it_is_written():
    apart = {"observation": Camera(), "colour_mode": "random", "bots": {"agent_1": "chef"}}
    apart |= {"subgoal_weight": 1.0, "collective_reward": True, "fixed_roster": True}
    rows = list(registry.find("kitchen").maps["cramped_room"])
    for options in (apart, {"preset": "cramped_room"}, {"map": rows}, {"cook_time": 20}):
        assert {task("kitchen", **options)} == {task("kitchen")}
    assert str(task("kitchen", cook_time=3, **apart)) == "kitchen_v0(cook_time=3)"
    plain, keen, tough = (
        task("lasertag", roles=[Role("tank", 2, **own)])
        for own in ({}, {"observation": Camera(), "svo_weight": 1.0}, {"initial_hp": 5})
    )
    assert plain == keen != tough


def test_reports_and_recordings_carry_their_options(cli):
    report = evaluate("foraging", preset="10x10-3p-3f", svo_weight=1, **BRIEF)
    sizes = {"num_agents": 3, "max_cycles": 5, "height": 10, "width": 10, "num_food": 3}
    assert json.loads(json.dumps(report))["options"] == sizes | {"svo_weight": 1}
    assert (
        report["task"] == "foraging_v0(num_agents=3, max_cycles=5, height=10, width=10, num_food=3)"
    )
    flags = "kitchen", "--set", "max_cycles=5", "--preset", "counter_circuit"
    for printed in (cli("eval", *flags), cli("run", *flags, "--record", "one.jsonl")):
        assert "Options: max_cycles=5, map=counter_circuit." in printed
    assert Replay("one.jsonl").task == task("kitchen", max_cycles=5, map="counter_circuit")
    assert cli("replay", "one.jsonl", "--json")["task"] == cli("run", *flags, "--json")["task"]


def test_a_note_names_what_differs_from_training(trained):
    (note,) = evaluate("kitchen", "trained", opponents=[], episodes=10, auto_cook=False)["notes"]
    assert note == (
        "'trained' was trained with auto_cook=True, random_start=True, and plays with "
        "auto_cook=False, random_start=False."
    )
    run = trained("foraging", "run", num_food=2)
    assert "notes" not in evaluate("foraging", run, episodes=10)
    beside = evaluate("foraging", episodes=10, bots={"agent_1": run})
    assert "'run' was trained with max_cycles=6, and plays with max_cycles=50." in beside["notes"]


def test_policies_of_two_tasks_meet_only_on_a_stated_one(trained, cli):
    pair = [trained("kitchen", "a", cook_time=20), trained("kitchen", "b", cook_time=3)]
    for policies in (pair, pair[::-1]):
        for play in (evaluate, rollouts):
            with pytest.raises(
                ValueError, match=r"cook_time=\d+, and '.' with cook_time=\d+. State"
            ):
                play("kitchen", policies)
        assert evaluate("kitchen", policies, episodes=2, cook_time=7)["options"]["cook_time"] == 7
    with pytest.raises(ValueError, match="State the cook_time"):
        evaluate("kitchen", "a", opponents=["b"])
    cli(
        "run", "kitchen", "--policy", "a", "--policy", "agent_1=b", fails_with="State the cook_time"
    )
    shaped = ["a", trained("kitchen", "c", svo_weight=1.0)]
    for policies in (shaped, shaped[::-1]):
        assert evaluate("kitchen", policies, episodes=2)["options"] == {"max_cycles": 6}


def test_a_runs_options_give_way_to_those_that_they_would_cancel(trained):
    run = trained("warehouse", "run", map="pillars", svo_weight=1.0)
    report = evaluate("warehouse", run, preset="small-4ag", collective_reward=True, **BRIEF)
    wanted = {"num_agents": 4, "max_cycles": 5, "collective_reward": True, "shelf_rows": 2}
    assert report["options"] == wanted


def test_a_scenario_plays_on_the_floor_that_is_stated_or_brought(trained):
    run = trained("warehouse", "run", preset="small-4ag", max_cycles=150)
    asked = {"scenario": "with_courier_v0", "episodes": 3}
    brought = evaluate("warehouse", run, **asked)
    stated = evaluate("warehouse", "courier", preset="small-4ag", max_cycles=150, **asked)
    assert brought["task"] == stated["task"] == "warehouse_v0(max_cycles=150, shelf_rows=2)"
    by_hand = evaluate("warehouse", "courier", shelf_rows=2, max_cycles=150, episodes=3)
    for report in (brought, stated):
        assert report["scenarios"]["with_courier_v0"]["best"] == by_hand["unshaped_returns"][0] > 0

    own_map = {"scenario": "pillars_v0", "episodes": 1}
    assert evaluate("warehouse", run, **own_map)["options"] == {"max_cycles": 150, "map": "pillars"}
    with pytest.raises(ValueError, match=r"pillars_v0 sets where it is played\. Leave out preset"):
        evaluate("warehouse", preset="small-4ag", **own_map)
    with pytest.raises(ValueError, match="Leave out the preset 'small-4ag'"):
        make("warehouse", preset="small-4ag", scenario="pillars_v0")
    with pytest.raises(ValueError, match=r"sets its own options\. Leave out two_stage"):
        evaluate("warehouse", two_stage=True, **asked)


def test_a_preset_does_not_undo_a_scenario():
    assert make("foraging", preset="15x15-4p-3f", scenario="helper_v0").options.force_coop


@pytest.mark.parametrize("name", ["trained", "greedy"])
def test_a_folder_with_a_policys_name_is_ambiguous(trained, name):
    trained("foraging", name)
    for ask in (
        lambda: evaluate("foraging", name),
        lambda: make("foraging", bots={"agent_1": name}),
    ):
        with pytest.raises(ValueError, match=f"names both.*write ./{name}"):
            ask()
    for path in (f"./{name}", Path(name)):
        assert evaluate("foraging", path, episodes=2)["options"] == {"max_cycles": 6}
    assert evaluate("foraging", "loner", scenario="rival_v0", episodes=2)["scenarios"]


def test_no_policy_is_silently_left_without_a_seat(cli):
    three = ["greedy", "team_player", "loner"]
    for play in (evaluate, rollouts):
        with pytest.raises(ValueError, match="none is left for 'loner'"):
            play("foraging", three)
    with pytest.raises(ValueError, match="none is left for 'loner'"):
        evaluate("foraging", "greedy", opponents=["loner"], bots={"agent_1": "idle"})
    with pytest.raises(ValueError, match="agent_1 is given to a policy, but 'idle' holds it"):
        rollouts("foraging", {"agent_1": "greedy"}, bots={"agent_1": "idle"})
