"""Bots, policies and measurements."""

import json
import math
import os
from importlib.util import find_spec

import numpy as np
import pyrvo
import pytest

from pz_gridworlds import Vector, batched, evaluate, registry
from pz_gridworlds.collision_avoidance_v0 import Cases
from pz_gridworlds.evaluation import plots
from pz_gridworlds.evaluation.cross_play import correlation
from pz_gridworlds.evaluation.ratings import elo
from pz_gridworlds.policies import PolicyError

from ..helpers import EXHAUSTIVE, command, few, make, play, public_data, room, staged

DISCS = "collision_avoidance"


def always(action):
    return lambda observation: action


@pytest.mark.parametrize(
    ("count", "collision", "stuck", "median"),
    [(2, 1.4, 0, 0.394), (4, 3, 3.6, 1.071), (10, 7.4, 7.2, 2.232)],
)
@EXHAUSTIVE
def test_orca_on_the_public_cases(count, collision, stuck, median):
    report = evaluate(DISCS, "orca", cases=public_data(f"cases_{count}.csv"))
    rates = [report["collision_percent"], report["stuck_percent"]]
    assert rates == pytest.approx([collision, stuck], abs=1.5)
    assert report["extra_time_percentiles"][0] == pytest.approx(median, abs=0.1)


@EXHAUSTIVE
def test_orca_needs_no_compiler(tmp_path):
    bare = {"PATH": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = command("eval", DISCS, "--episodes", 20, "--json", env=os.environ | bare)
    assert json.loads(done.stdout)["success_percent"] > 50


@EXHAUSTIVE
def test_driving_straight_on_the_public_cases():
    report = evaluate(DISCS, always(2), cases=public_data("cases_2.csv"))
    assert (report["collision_percent"], report["stuck_percent"]) == (86.6, 0)


@EXHAUSTIVE
def test_orca_chooses_the_velocities_of_the_reference_library():
    rng, errors = np.random.default_rng(0), []
    for _ in range(150):
        rows = rng.uniform(
            [-3, -3, -9, -9, -1, -1, 0.2, 0.5], [3, 3, 9, 9, 1, 1, 0.6, 2], (6, 8)
        ).tolist()
        oracle = pyrvo.RVOSimulator(0.2, 1e3, 100, 5, 5, 1, 1)
        for px, py, gx, gy, vx, vy, radius, speed in rows:
            index = oracle.add_agent((px, py), 1e3, 100, 5, 5, 1.05 * radius, speed, (vx, vy))
            wish = np.array([gx - px, gy - py]) * speed / math.hypot(gx - px, gy - py)
            oracle.set_agent_pref_velocity(index, tuple(wish))
        oracle.do_step()
        keys = ("px", "py", "gx", "gy", "vx", "vy", "radius", "pref_speed")
        agents = [dict(zip(keys, row, strict=True)) for row in rows]
        env = staged(
            DISCS, agents, bots={f"agent_{k}": "orca" for k in range(5)}, orca_max_turn=math.pi
        )
        play(env, 1)
        for index, agent in enumerate(env.scene()["agents"][:5]):
            wanted = oracle.get_agent_velocity(index)
            errors.append(math.hypot(agent["vx"] - wanted.x, agent["vy"] - wanted.y))
    assert np.percentile(errors, 99) < 1e-3  # the library works in float32


@pytest.mark.parametrize("game", ["snake", "lasertag"])
@few("lasertag")
def test_the_main_bot_beats_random(game):
    report = evaluate(game, opponents=["random"], episodes=30, max_cycles=300)
    assert report["win_percent"][0][1] > 95
    assert report["elo_ci"][0][0] > report["elo_ci"][1][1] + 300


@pytest.mark.parametrize(
    ("game", "key", "margin"),
    [("harvest", "efficiency", 1), ("cleanup", "efficiency", 1), (DISCS, "success_percent", 80)],
)
def test_the_main_bot_does_better_than_random(game, key, margin):
    assert evaluate(game, episodes=60)[key] > evaluate(game, "random", episodes=60)[key] + margin


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=EXHAUSTIVE)])
@pytest.mark.parametrize("game", ["harvest", "cleanup"])
@EXHAUSTIVE
def test_the_dilemmas_are_dilemmas(game, seed):
    report = evaluate(game, schelling=True, episodes=30, seed=seed)
    cooperate, defect = np.array(report["cooperate_ci"]), np.array(report["defect_ci"])
    assert cooperate[-1, 0] > max(defect[0, 1], cooperate[0, 1])
    assert defect[0, 0] > cooperate[0, 1] or defect[-1, 0] > cooperate[-1, 1]
    assert report["is_dilemma"]


def test_the_reciprocator_cleans_only_while_others_do():
    assert evaluate("cleanup", "reciprocator", episodes=4)["cleaning_effort"] == 0
    env = make("cleanup", bots={"agent_0": "cleaner", "agent_1": "reciprocator"}, num_agents=3)
    env.reset(seed=0)
    assert max(len(env.scene()["clean_beams"]) for _ in range(200) if env.step({"agent_2": 4})) > 15


def test_the_punisher_fires_only_at_the_greedy():
    assert evaluate("harvest", ["punisher", "greedy"], episodes=10)["hits"] > 1
    assert evaluate("harvest", "punisher", episodes=10, max_cycles=300)["hits"] < 1


def test_social_metrics_of_an_episode_worked_out_by_hand():
    def go_east(vector):  # actions by facing: down, left, up, right
        return [0, 3, 1, 2][vector[2:6].argmax()]

    corridors = {"map": ["PAAA", "@@@@", "P A "], "regrowth_prob_1": 0.0, "regrowth_prob_2": 0.0}
    report = evaluate(
        "harvest",
        go_east,
        num_agents=2,
        max_cycles=10,
        observation=Vector(),
        episodes=3,
        **corridors,
    )
    assert report["efficiency"] == pytest.approx(4 / 10)
    assert report["equality"] == pytest.approx(1 - 2 * 2 / (2 * 2 * 4))
    assert report["sustainability"] == pytest.approx(((1 + 2 + 3) / 3 + 2) / 2)
    assert report["peace"] == 2


@pytest.mark.parametrize(("action", "efficiency"), [(4, 0), (7, -1)])
def test_social_metrics_with_zero_and_negative_returns(action, efficiency):
    report = evaluate(
        "harvest", always(action), num_agents=1, map=room(3, 3), max_cycles=5, episodes=2
    )
    assert (report["efficiency"], report["equality"], report["sustainability"]) == (
        efficiency,
        1,
        0,
    )
    json.dumps(report, allow_nan=False)


def test_time_outs_lower_peace():
    assert 0 < evaluate("harvest", "random", timeout_steps=25, episodes=5)["peace"] < 4.9


def test_outcomes_and_extra_time_worked_out_by_hand():
    arrives, crashes = [(0, 0, 2.05, 0, 1, 0.5)], [(0, 0, 4, 0, 1, 0.5), (4, 0, 0, 0, 1, 0.5)]
    report = evaluate(
        DISCS, always(6), cases=Cases([arrives, crashes, arrives, arrives]), goal_radius=0.22
    )
    assert (report["success_percent"], report["collision_percent"]) == (75, 25)
    assert report["extra_time_percentiles"] == pytest.approx([3.7 - 1.83] * 3)  # at half speed
    assert evaluate(DISCS, always(9), cases=Cases([arrives]))["stuck_percent"] == 100


def test_joint_policy_correlation_of_the_published_table():
    table = np.where(np.eye(3), 30.44, 20.03)
    assert correlation(table) == pytest.approx(0.342, abs=5e-4)
    assert "joint_policy_correlation" in evaluate(
        "lasertag", ["hunter", "sentry"], episodes=2, max_cycles=50
    )


def test_cross_play_tables_are_by_player_then_opponent():
    free = {"reward_on_death": 0.0, "reward_on_boost_cost": 0.0, "max_cycles": 100}
    report = evaluate("snake", "seeker", opponents=["circler"], episodes=4, **free)
    assert report["food_eaten_against"] == report["cross_play"]
    assert report["cross_play"][0][1] > 2 * report["cross_play"][1][0]


def test_elo_follows_the_share_of_points():
    ratings = elo(np.array([[0, 75_000.0], [25_000, 0]]), 100_000)
    assert ratings[0] - ratings[1] == pytest.approx(400 * math.log10(3), abs=0.1)


def test_equal_policies_that_both_earn_stay_level():
    report = evaluate("lasertag", ["hunter", "hunter"], episodes=500, max_cycles=60)
    assert min(min(row) for row in report["cross_play"]) > 1
    assert report["elo"] == pytest.approx([1000, 1000], abs=1)


@few("lasertag")
def test_scenarios_score_random_0_and_the_best_bot_1(game):
    scores = evaluate(game, "random", scenario="all", episodes=8)["scenarios"]
    without_torch = set() if find_spec("torch") else {"strangers_v0"}
    assert {*scores} == {*registry.find(game).scenarios} - without_torch
    assert len(scores) >= 4
    assert all(entry["score"] == 0 and entry["best"] > entry["random"] for entry in scores.values())
    name, entry = next(iter(scores.items()))
    assert evaluate(game, entry["best_bot"], scenario=name, episodes=8)["score"] == 1


def test_a_batched_function_scores_as_a_plain_one():
    many = batched(lambda vectors: np.where(vectors[:, 3] > 0, 1, 3))
    plain = evaluate(DISCS, lambda vector: 1 if vector[3] > 0 else 3, episodes=20)
    assert evaluate(DISCS, many, episodes=20) == plain


@pytest.mark.parametrize(
    "policy",
    [lambda _: 1 / 0, always(99), always(1.5), always([1, 2]), always(None), batched(always(0))],
)
def test_a_faulty_policy_is_named_with_its_seat(policy):
    with pytest.raises(PolicyError, match="'<lambda>' in the seat of agent_0"):
        evaluate("harvest", policy, episodes=2)


def test_unknown_names_list_the_known_ones():
    with pytest.raises(ValueError, match="hunter, dodger, sentry, random"):
        evaluate("lasertag", "hunted")
    with pytest.raises(ValueError, match="duel_v0, chase_v0"):
        evaluate("lasertag", scenario="brawl")


def test_a_policys_name_stays_text_in_a_plot(tmp_path):
    policy = always(0)
    policy.__name__ = "_$\\nonsense{$\x1b"
    figure = plots.plot(
        evaluate("lasertag", policy, opponents=["random"], episodes=2, max_cycles=5)
    )
    figure.savefig(tmp_path / "plot.png")  # as mathematics, this would raise
    assert "nonsense" in figure.axes[0].get_yticklabels()[0].get_text()


def test_a_policy_for_which_no_seat_is_left_is_named():
    with pytest.raises(ValueError, match="none is left for 'loner'"):
        evaluate("foraging", "greedy", opponents=["idle", "loner"], episodes=2)


def test_each_seating_has_its_own_return():
    options = {"map": "small2", "max_cycles": 60, "episodes": 20}
    report = evaluate("lasertag", "hunter", opponents=["dodger"], **options)
    first, second = (
        evaluate("lasertag", "hunter", opponents=[], bots={seat: "dodger"}, **options)
        for seat in ("agent_1", "agent_0")
    )
    wanted = first["unshaped_returns"][0], second["unshaped_returns"][1]
    assert wanted[0] != wanted[1]
    assert (report["returns_as_first"][0][1], report["returns_as_second"][0][1]) == wanted
    assert report["returns_as_second"][1][0] == first["unshaped_returns"][1]
