"""`ActionMask`, and the names of actions."""

import copy

import numpy as np
import pytest
from pettingzoo.test import api_test

from pz_gridworlds import ActionMask, Camera, Role

from ..helpers import at, few, make, module, plain, play, room, staged

MASKED = {"observation": {"observation": Camera(), "action_mask": ActionMask()}}
NOOK = ["*****", "*P.T*", "*..P*", "*****"]
CRAMPED = {
    "snake": {"height": 9, "width": 9, "food_rate": 0.05},
    "lasertag": {"map": "small2"},
    "harvest": {"map": ["@@@@@", "@P@P@", "@A A@", "@@@@@"], "timeout_steps": 3},
    "cleanup": {"map": ["@@@@@", "@P@P@", "@H B@", "@@@@@"]},
}


def masked(env):
    mask = env.first_observations["agent_0"]["action_mask"]
    assert mask.dtype == np.int8
    return [name for name, bit in zip(env.action_names("agent_0"), mask, strict=True) if not bit]


@pytest.mark.parametrize(
    ("game", "agent", "options", "names"),
    [
        ("lasertag", at(1, 1), {}, ["forward", "step_left", "fire"]),
        ("harvest", at(1, 1), {"map": room(4, 3)}, ["step_left", "step_right", "forward"]),
        ("cleanup", at(1, 1), {"map": room(4, 3)}, ["step_left", "step_right", "forward", "clean"]),
        ("snake", {"body": [[2, 2], [3, 2], [4, 2]]}, {}, ["down", "boost_down", "boost_up"]),
        ("snake", {"body": [[2, 2], [3, 2], [4, 2], [5, 2]]}, {}, ["down"]),
        ("treasure_hunt", at(1, 1), {"map": NOOK}, ["forward", "step_left", "harvest"]),
        ("treasure_hunt", at(1, 2), {"map": NOOK}, ["forward", "step_right"]),
    ],
)
def test_positions_worked_out_by_hand(game, agent, options, names):
    assert masked(staged(game, [agent], **options, **MASKED)) == names


@pytest.mark.parametrize("game", CRAMPED)
def test_a_masked_action_does_what_waiting_does(game):
    env, tried = make(game, num_agents=2, **CRAMPED[game], **MASKED), 0
    env.reset(seed=0)

    def after(action):
        twin = copy.deepcopy(env)
        actions = {agent: waiting(agent) for agent in env.agents} | {"agent_0": action}
        return twin.step(actions)[1], twin.scene()

    def waiting(agent):
        facing = env.scene()["agents"][int(agent[-1])]["facing"] or "down"
        return env.action_names(agent).index(env.game.keys.get("idle", facing))

    for turn in range(15):
        if not env.agents:
            env.reset()
        mask = play(env, 1, turn)[0][0]["agent_0"]["action_mask"]
        if env.agents:
            assert mask[waiting("agent_0")]
            for action in np.flatnonzero(mask == 0):
                assert after(action) == after(waiting("agent_0"))
                tried += 1
    assert tried > 5


def test_off_the_board_only_waiting_is_left_and_a_role_has_its_own_order():
    roles = [
        Role("agent", actions=["fire", "stay", "forward"]),
        Role("other", actions=["fire", "forward"]),
    ]
    away = {"row": None, "col": None, "away": 5}
    env = staged("harvest", [away, away], roles=roles, **MASKED)
    assert masked(env) == ["fire", "forward"]
    assert env.first_observations["other_0"]["action_mask"].tolist() == [1, 0]


@few("foraging")
def test_pettingzoo_samples_from_it(game):
    env = module(game).env(**MASKED, **plain(game), max_cycles=20, render_mode="rgb_array")
    api_test(env, 20)
    assert env.render().any()


def test_continuous_actions_have_names_but_no_mask():
    assert make("collision_avoidance", action_mode="command").action_names("agent_0") == [
        "turn",
        "speed",
    ]
    with pytest.raises(ValueError, match="needs discrete actions"):
        make("collision_avoidance", action_mode="command", **MASKED)
