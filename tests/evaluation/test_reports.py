"""A report says who played, and claims no more than its episodes show."""

import json

import numpy as np
import pytest

from pz_gridworlds import collision_avoidance_v0, evaluate
from pz_gridworlds.evaluation.cross_play import correlation
from pz_gridworlds.evaluation.plots import plot


def test_a_mixed_group_is_named_as_one():
    report = evaluate("harvest", "sustainable", opponents=["greedy"], episodes=2, max_cycles=20)
    assert report["policy"] == "sustainable + greedy"
    assert list(report["players"].values()) == ["sustainable", "greedy"] * 2 + ["sustainable"]


def test_a_bots_collision_is_not_the_policys(tmp_path):
    cases = tmp_path / "cases.csv"
    rows = ["0,0,-3,20,3,20,1,0.3", "0,1,-3,0,3,0,1,0.3", "0,2,3,0,-3,0,1,0.3"]
    cases.write_text("\n".join(["case,agent,px,py,gx,gy,pref_speed,radius", *rows]))
    bots = {"agent_1": "noncoop", "agent_2": "noncoop"}
    report = evaluate("collision_avoidance", "orca", cases=cases, bots=bots)
    assert (report["collision_percent"], report["own_collision_percent"]) == (100, 0)
    assert report["own_success_percent"] == 100
    assert report["players"] == {"agent_0": "orca", **bots}


@pytest.mark.parametrize("schelling", [False, True])
def test_one_episode_gives_no_interval_and_no_verdict(schelling):
    report = evaluate("harvest", episodes=1, max_cycles=30, schelling=schelling)
    intervals = [value for key, value in report.items() if key.endswith("_ci")]
    assert intervals
    assert not any(np.ravel(np.array(each, object)).any() for each in intervals)
    assert report.get("fear") is report.get("greed") is None
    assert "One episode" in report["notes"][0]
    json.dumps(report, allow_nan=False)
    plot(report)


def test_an_unbeaten_record_is_not_certain():
    report = evaluate("lasertag", "hunter", opponents=["random"], episodes=10, max_cycles=300)
    assert report["win_percent"][0][1] == 100
    assert 60 < report["win_percent_ci"][0][1][0] < 90
    assert np.diff(report["elo_ci"][0]) > 100


def test_playing_the_same_cases_again_adds_no_evidence():
    cases = collision_avoidance_v0.generate_cases(20, seed=0)
    once, often = (
        evaluate("collision_avoidance", "noncoop", cases=cases, episodes=n) for n in (20, 400)
    )
    assert often["success_percent_ci"] == pytest.approx(once["success_percent_ci"])


def test_compared_policies_meet_the_same_cases_in_any_order():
    def success(*policies):
        report = evaluate("collision_avoidance", list(policies), episodes=1024, min_agents=1)
        return {each["policy"]: each["success_percent"] for each in (report, *report["compared"])}

    assert success("noncoop", "random") == success("random", "noncoop")


@pytest.mark.parametrize(("agents", "count"), [(240, 20), (10, 50_000)])
def test_the_generator_stays_within_reach(agents, count):
    batch = collision_avoidance_v0.batch_env(count, num_agents=agents, max_observed=1)
    distances_to_goal = batch.reset(seed=0)[0][..., 2]
    assert distances_to_goal.max() < 3 * (50 + 2 * agents)


@pytest.mark.parametrize(
    ("table", "share"),
    [([[-1, -5], [-5, -1]], 4), ([[-4, -2], [-2, -4]], -0.5), ([[0, -1], [-1, 0]], np.nan)],
)
def test_a_loss_with_strangers_is_positive_among_negative_returns(table, share):
    assert correlation(np.array(table, float)) == pytest.approx(share, nan_ok=True)


def test_shaped_returns_say_so_and_decide_no_comparison(cli):
    plain, shared = (
        evaluate("lasertag", "hunter", episodes=4, max_cycles=60, collective_reward=is_shared)
        for is_shared in (False, True)
    )
    for key in ("unshaped_returns", "own_return", "cross_play", "win_percent", "joint_returns"):
        assert shared[key] == plain[key]
    assert shared["returns"] == pytest.approx([plain["total_return"]] * 2)
    assert ["shaped" in str(each.get("notes")) for each in (plain, shared)] == [False, True]
    for command, words in ("eval", "Rewards are shaped"), ("run", " shaped return"):
        flags = command, "lasertag", "--episodes", 2, "--seed", 0, "--set", "max_cycles=60"
        assert "shaped" not in cli(*flags)
        assert words in cli(*flags, "--set", "collective_reward=true")


def test_own_figures_leave_out_bots_and_opponents():
    for others in ({"bots": {"agent_1": "greedy"}}, {"opponents": ["greedy"]}):
        report = evaluate("foraging", lambda _: 0, episodes=50, **others)  # it stands still
        assert report["own_return"] == report["own_loaded"] == 0 < report["loaded"]
