"""No option is accepted and then ignored."""

import numpy as np
import pytest

from pz_gridworlds import Camera, Role, registry
from pz_gridworlds.collision_avoidance_v0 import generate_cases

from ..helpers import GAMES, at, make, make_batch, plain, room, same, staged, step

COMMONS = {
    "apple_reward": 2.0, "fire_cost": 2.0, "hit_fine": 9.0, "beam_length": 2, "side_lanes": 0,
    "timeout_steps": 5,
}  # fmt: skip
# Another value for each option.
CHANGES = {
    "snake": {
        "map": "rooms", "height": 20, "width": 20, "boost": False, "boost_min_length": 5,
        "boost_cost_prob": 1.0, "food_on_death_prob": 1.0, "food_mode": "only_one",
        "food_rate": 0.01, "food_cap_per_agent": 0, "respawn_mode": "all", "reward_on_food": 2.0,
        "reward_on_boost_cost": -2.0, "reward_on_death": -2.0,
    },
    "lasertag": {
        "map": "small2a", "initial_hp": 1, "damage": 2, "beam_length": 1, "reward_on_tag": 2.0,
        "friendly_fire": True, "team_reward": False,
    },
    "harvest": COMMONS | {
        "map": "rooms", "regrowth_neighbours": 12, "refresh_rate": 3,
        **{f"regrowth_prob_{count}": 0.04 for count in range(4)},
    },
    "cleanup": COMMONS | {
        "map": "island", "waste_threshold": 0.6, "apple_prob": 0.5, "waste_prob": 0.01,
        "waste_mode": "per_step",
    },
    "collision_avoidance": {
        "dt": 0.1, "time_ratio": 0.5, "end_mode": "first", "initial_heading": "goal",
        "goal_radius": 1.0, "action_mode": "continuous", "discrete_turn": 1.0,
        "continuous_turn": 0.1, "max_command_speed": 1.0, "dynamics": "external",
        "turn_rate_limit": 0.1, "goal_reward": 2.0, "collision_reward": -1.0, "step_reward": -0.01,
        "wiggle_reward": -0.1, "wiggle_threshold": 0.1, "closeness": "legacy", "close_gap": 1.0,
        "close_reward": -0.2, "close_slope": 0.1, "max_observed": 1, "order": "closest_last",
        "sensing_horizon": 2.0, "camera_cell": 1.0, "map": "doorway", "map_cells": 50,
        "map_resolution": 0.05, "cases": generate_cases(2, seed=0), "generator": "circle",
        "circle_share": 0.8, "swap_share": 0.8, "start_gap": 2.0, "min_radius": 0.7,
        "max_radius": 0.3, "min_speed": 1.9, "max_speed": 0.6, "min_agents": 1,
        "noncoop_share": 0.5, "static_share": 0.5, "orca_share": 0.5, "orca_time_horizon": 0.5,
        "orca_radius_scale": 2.0, "orca_effort": 1.0, "orca_max_turn": 0.1,
    },
    "soccer": {
        "action_mode": "continuous", "goal_width": 2.0, "progress_reward": 1.0, "run_speed": 2.0,
        "kick_speed": 1.0, "radius": 1.0, "home": 9.0, "camera_cell": 1.0, "num_agents": 6,
        "zone_cost": 1.0,
    },
    "treasure_hunt": {"map": "small3", "refresh_rate": 2, "pickers": 1},
    "foraging": {
        "map": "hedges", "height": 5, "width": 5, "num_food": 3, "max_agent_level": 3, "sight": 1,
        "force_coop": True, "food_levels": "2024",
    },
    "matrix": {
        "map": "stags_repeated", "payoffs": [[1, 2], [3, 4]], "column_payoffs": [[1, 2], [3, 4]],
        "fixed_sides": True, "regrowth_prob": 0.9, "regrowth_delay": 1, "respawn_delay": 1,
        "freeze_steps": 1, "refill": False, "one_shot": True, "colour_mode": "fixed",
    },
    "kitchen": {
        "map": "coordination_ring", "cook_time": 3, "soup_reward": 5.0, "auto_cook": False,
        "subgoal_weight": 1.0, "random_start": True,
    },
    "warehouse": {
        "map": "pillars", "shelf_rows": 2, "shelf_columns": 5, "column_height": 3,
        "num_requests": 5, "sight": 2, "two_stage": True,
    },
}  # fmt: skip
# Under which random play meets the game's rules.
BUSY = {
    "cleanup": {"waste_threshold": 0.9},
    "treasure_hunt": {"map": ["*****", "*PTP*", "*P.P*", "*****"]},
    "matrix": {"map": ["aPb", "bPa", "aPb"]},
    "kitchen": {"map": ["XOXOXOX", "S1P2P3S", "XDXDXDX"], "cook_time": 1, "num_agents": 2},
}
EVERYWHERE = {
    "num_agents": 3,
    "max_cycles": 7,
    "colour_mode": "relative",
    "observation": Camera(2, 2, 3),
}
TEAMS = {"num_agents": 4, "num_teams": 2}
# What an option needs beside it before it matters.
SETTING = {
    "friendly_fire": TEAMS,
    "two_stage": {"map": ["xgx", "gxg"]},
    "team_reward": TEAMS,
    "continuous_turn": {"action_mode": "continuous"},
    "max_command_speed": {"action_mode": "command"},
    "turn_rate_limit": {"dynamics": "max_turn_rate"},
    "wiggle_reward": {"wiggle_threshold": 0.1},
    "wiggle_threshold": {"wiggle_reward": -0.1},
    "goal_reward": {"goal_radius": 2.0},
    **dict.fromkeys(["camera_cell", "colour_mode"], {"observation": Camera()}),  # noqa: RUF024
    **dict.fromkeys(["map_cells", "map_resolution"], {"map": "pillars"}),  # noqa: RUF024
    **{
        n: {"orca_share": 0.5}
        for n in CHANGES["collision_avoidance"]
        if n.startswith("orca_") and n != "orca_share"
    },
}
# These have tests of their own, or only one allowed value.
ELSEWHERE = {"roles", "num_teams", "bots", "fixed_roster", "initial_snake_length"}
ELSEWHERE |= {"collective_reward", "inequity_alpha", "inequity_beta"}
ELSEWHERE |= {
    "reward_smoothing",
    "svo_angle",
    "svo_weight",
    "svo_form",
    "legend",
    "end_prob",
    "save_reward",
}
ELSEWHERE |= {"lossy_map", "allow_missing_sites"}
REFUSED = {"soccer": {"dt", "map", "map_cells", "map_resolution"}}


def history(game, **options):
    batch = make_batch(game, 8, **plain(game) | BUSY.get(game, {}) | options)
    rng = np.random.default_rng(0)
    return [
        batch.reset(seed=0)[0],
        *(batch.step(batch.sample_actions(rng))[:4] for _ in range(150)),
    ]


@pytest.mark.parametrize(("game", "name"), [(g, n) for g in GAMES for n in EVERYWHERE | CHANGES[g]])
def test_it_changes_the_episodes(game, name):
    setting, value = SETTING.get(name, {}), (EVERYWHERE | CHANGES[game])[name]
    assert not same(history(game, **setting), history(game, **setting | {name: value}))


def test_every_option_is_tried_above(game):
    names = set(registry.find(game).options.names()) - ELSEWHERE - REFUSED.get(game, set())
    assert names == {*EVERYWHERE, *CHANGES[game]}


def test_a_misspelt_option_suggests_the_name(game):
    with pytest.raises(TypeError, match="Did you mean 'max_cycles'"):
        make(game, max_cylces=5)


@pytest.mark.parametrize("game", ["harvest", "cleanup"])
def test_inequity_aversion(game):
    options = {"map": room(5, 5), "inequity_alpha": 5.0, "inequity_beta": 0.05}
    env = staged(game, [at(2, 1), at(2, 3)], scene={"apples": [[1, 1]]}, **options)
    _, rewards, _, _, infos = step(env, 2, 4)
    assert rewards == pytest.approx([0.95, -5])
    assert [info["unshaped_reward"] for info in infos] == [1, 0]


@pytest.mark.parametrize("game", ["lasertag", "harvest", "cleanup"])
def test_as_many_agents_as_spawn_points(game):
    ten = room(4, 7, "*" if game == "lasertag" else "@")
    for count in (1, 2, 10):
        env = make(game, map=ten, num_agents=count)
        env.reset(seed=0)
        assert len(step(env, *[7] * count)[0]) == count
    with pytest.raises(ValueError, match=r"11 agents.*10 spawn"):
        make(game, map=ten, num_agents=11)


def test_a_time_out_lasts_as_the_rule_book_says():
    env = staged("harvest", [at(3, 1), at(1, 1)], map=room(5, 5), timeout_steps=25)
    results = [step(env, 7 if turn == 0 else 4, 4) for turn in range(25)]
    assert [result[4][1]["alive"] for result in results] == [False] * 24 + [True]
    assert {reward for result in results for reward in result[1]} == {0}
    assert results[3][0][1].any()
    assert same(results[3][0][1], results[9][0][1])


def test_an_apple_returns_after_the_refresh_rate_with_nobody_on_its_site():
    env = staged("harvest", [at(1, 0)], map=["A", "P"], refresh_rate=3)
    apples = []
    for action in (2, 4, 4, 4, 3, 4, 4):  # eat, stand on the site, then step back and wait
        step(env, action)
        apples.append(len(env.scene()["apples"]))
    assert apples == [0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(("neighbours", "regrows"), [(8, False), (12, True)])
def test_an_apple_two_cells_away(neighbours, regrows):
    options = {"map": ["A AP"], "regrowth_neighbours": neighbours, "regrowth_prob_1": 1.0}
    env = staged("harvest", [at(0, 3)], scene={"apples": [[0, 2]]}, **options)
    step(env, 4)
    assert ([0, 0] in env.scene()["apples"]) == regrows


@pytest.mark.parametrize(("mode", "share"), [("per_cell", 1 - 0.5**3), ("per_step", 0.5)])
def test_waste_modes(mode, share):
    batch = make_batch("cleanup", 4000, map=["RRRP"], num_agents=1, waste_mode=mode)
    batch.reset(seed=0)
    assert (batch.state()[..., 1] == 5).sum() / 4000 == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(
    ("options", "victim", "rewards", "is_tagged"),
    [
        ({}, 2, [1, 1, 0, 0], True),
        ({"team_reward": False}, 2, [1, 0, 0, 0], True),
        ({}, 1, [0] * 4, False),
        ({"friendly_fire": True}, 1, [0] * 4, True),
    ],
)
def test_teams_in_lasertag(options, victim, rewards, is_tagged):
    agents = [at(3, 1), at(3, 2), at(3, 3), at(2, 3)]
    agents[victim] = at(1, 1)
    env = staged("lasertag", agents, map=room(5, 5, "*"), num_teams=2, initial_hp=1, **options)
    result = step(env, 7, 0, 0, 0)
    assert (result[1], result[4][victim]["tagged_out"]) == (rewards, is_tagged)


def test_roles_have_their_own_names_actions_and_settings():
    roles = [Role("gun", actions=["noop", "fire"], damage=3), Role("wall", 2, initial_hp=5)]
    agents = [at(3, 1), at(3, 2), at(3, 3), at(2, 3), at(1, 1), at(1, 2)]
    env = staged("lasertag", agents, map=room(5, 5, "*"), roles=roles, num_teams=2)
    assert env.possible_agents == ["gun_0", "wall_0", "wall_1", "gun_1", "wall_2", "wall_3"]
    assert list(map(env.team_of, env.agents)) == [0, 0, 0, 1, 1, 1]
    assert [env.action_space(agent).n for agent in env.agents[:2]] == [2, 10]
    assert [info["hp"] for info in step(env, 1, 0, 0, 0, 0, 0)[4]] == [2, 5, 5, 2, 2, 5]
