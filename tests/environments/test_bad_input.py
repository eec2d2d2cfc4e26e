"""Bad input raises at once, names its cause, and leaves the world as it was."""

import copy
import math

import numpy as np
import pytest

from pz_gridworlds import Camera, Laser, Maze, Overhead, Pool, Role, Vector

from ..helpers import at, disc, few, make, make_batch, module, plain, play, same

BAD_ACTIONS = [99, -1, 2**70, 1.0, 1.5, math.nan, "2", None, True, [1], np.array([1, 2])]


def assert_unchanged(env, attempt, match):
    twin = copy.deepcopy(env)
    with pytest.raises((TypeError, ValueError), match=match):
        attempt()
    assert env.scene() == twin.scene()
    assert same(play(env, 10), play(twin, 10))


@pytest.mark.parametrize("action", BAD_ACTIONS, ids=repr)
@few("snake", "soccer")
def test_a_bad_action(game, action):
    env = make(game, **plain(game))
    env.reset(seed=0)
    actions = dict.fromkeys(env.agents, 2) | {"agent_1": action}
    assert_unchanged(env, lambda: env.step(actions), "action of agent_1")


@few("snake", "soccer")
def test_a_missing_action_or_an_unknown_agent(game):
    env = make(game, **plain(game))
    env.reset(seed=0)
    assert_unchanged(env, lambda: env.step({"agent_0": 2}), "agent_1 is missing")
    env.reset(seed=0)
    assert_unchanged(env, lambda: env.step(dict.fromkeys([*env.agents, "ghost"], 2)), "ghost")
    env.reset(seed=0)
    assert_unchanged(env, lambda: env.step([2, 2]), "must be a dict")


@pytest.mark.parametrize(
    "action", [[0, math.nan], [math.inf, 0], [0], 1, ["a", "b"], [[0], 1]], ids=repr
)
def test_a_bad_continuous_action(action):
    env = make("collision_avoidance", action_mode="continuous")
    env.reset(seed=0)
    actions = dict.fromkeys(env.agents, (0, 0)) | {"agent_2": action}
    assert_unchanged(env, lambda: env.step(actions), "agent_2")


def test_continuous_actions_are_clipped():
    scenes = []
    for action in ([7.0, 1e30], [1.0, 1.0]):
        env = make("collision_avoidance", action_mode="continuous", num_agents=1)
        env.reset(seed=0)
        env.step({"agent_0": np.array(action)})
        scenes.append(env.scene())
    assert scenes[0] == scenes[1]


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, ">i8"])
@pytest.mark.parametrize("value", [-1, 99])
@few("snake", "soccer")
def test_a_bad_action_in_a_batch(game, value, dtype):
    batch = make_batch(game, **plain(game))
    batch.reset(seed=0)
    twin, good = copy.deepcopy(batch), batch.sample_actions(0)
    actions = good.astype(dtype)
    actions[3, 1] = value
    with pytest.raises(ValueError, match="agent_1 in world 3"):
        batch.step(actions)
    with pytest.raises(TypeError, match="whole numbers"):
        batch.step(good.astype(float))
    with pytest.raises(ValueError, match="shaped"):
        batch.step(good[:2])
    assert same(batch.step(np.asfortranarray(good.astype(dtype))), twin.step(good))


@few("snake", "soccer")
def test_anything_before_reset(game):
    for env in (make(game, render_mode="ansi"), module(game).env(), make_batch(game)):
        with pytest.raises(RuntimeError, match=r"reset\(\)"):
            env.step({"agent_0": 0})
    env = make(game, render_mode="ansi")
    for call in (env.scene, env.state, env.render):
        with pytest.raises(RuntimeError, match=r"reset\(\)"):
            call()


def test_a_bad_action_raises_in_its_own_turn():
    env = module("harvest").env()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="agent_0"):
        env.step(8)
    assert env.agent_selection == "agent_0"


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("snake", {"food_rat": 0.1}, "Did you mean 'food_rate'"),
        ("snake", {"food_rate": 1.5}, "food_rate must be between 0 and 1"),
        ("snake", {"food_rate": math.nan}, "food_rate"),
        ("snake", {"boost": 1}, "True or False"),
        ("snake", {"height": 25.0}, "whole number"),
        ("snake", {"height": 513}, "512"),
        ("snake", {"respawn_mode": "none"}, "any, all"),
        ("snake", {"height": 5, "width": 5, "num_agents": 2}, "no room for so many snakes"),
        ("snake", {"map": "pillars", "height": 9}, "the map's is 25"),
        ("snake", {"num_agents": 64, "height": 99, "width": 99}, "63"),
        ("snake", {"render_mode": "window"}, "human, rgb_array, ansi"),
        ("lasertag", {"num_agents": 5}, "5 agents .* 4 spawn points"),
        ("lasertag", {"num_agents": 0}, "num_agents"),
        ("lasertag", {"map": "smal2"}, "Did you mean 'small2'"),
        ("lasertag", {"map": Pool(["small2", "small3"])}, "one size"),
        (
            "lasertag",
            {"map": Maze(apple_patches=2)},
            "no sites, so its mazes take no apple_patches",
        ),
        ("lasertag", {"preset": "squad"}, "squads"),
        ("lasertag", {"num_agents": 3, "num_teams": 2}, "equal teams"),
        ("lasertag", {"bots": {"agent_1": "hunt"}}, "hunter, dodger, sentry, random"),
        ("lasertag", {"bots": {"agent_7": "hunter"}}, "agent_0, agent_1"),
        ("lasertag", {"bots": {"agent_0": "hunter", "agent_1": "hunter"}}, "every seat"),
        ("lasertag", {"roles": [Role("a", friendly_fire=True)]}, "friendly_fire"),
        ("lasertag", {"roles": [Role("a", actions=["fly"])]}, "fly"),
        ("lasertag", {"roles": [Role("a"), Role("a")]}, "name of its own"),
        ("lasertag", {"roles": [Role("a", 2)], "num_agents": 3}, "2 agents"),
        ("harvest", {"max_cycles": 0}, "max_cycles"),
        ("harvest", {"num_agents": 1, "inequity_alpha": 5}, "two or more"),
        ("harvest", {"observation": "rgb"}, "must be a sensor"),
        ("harvest", {"observation": {"a": {"b": Vector()}}}, "flat dict"),
        ("harvest", {"observation": Laser()}, "only in games on the plane"),
        ("harvest", {"observation": Camera(at=(16, 0))}, "row must be between 0 and 15"),
        ("harvest", {"observation": Camera(256, 256, 256, scale=8)}, "4096"),
        ("harvest", {"map": 5}, "map must be"),
        ("collision_avoidance", {"dt": 0}, "dt"),
        ("collision_avoidance", {"num_agents": 241}, "240"),
        ("collision_avoidance", {"min_radius": 2}, "max_radius"),
        ("collision_avoidance", {"cases": "nowhere.csv"}, "no case file"),
    ],
)
def test_a_bad_option(game, options, message):
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        make(game, **options).reset()


def test_a_batch_past_the_memory_limit_is_refused_before_it_is_made():
    with pytest.raises(ValueError, match="8 GiB"):
        make_batch("harvest", 10**12)
    with pytest.raises(ValueError, match="8 GiB"):
        make_batch("harvest", 4096, observation=Overhead(scale=64))


@pytest.mark.parametrize("seed", [-1, 1.5, "7"])
def test_a_bad_seed(seed):
    with pytest.raises((TypeError, ValueError), match="seed"):
        make("snake").reset(seed=seed)


def snake(*body, **more):
    return {"body": list(body), **more}


@pytest.mark.parametrize(
    ("game", "scene", "message"),
    [
        ("snake", {"agents": [{}]}, "2 entries, not 1"),
        ("snake", {"agents": [{}, snake([1, 1], [1, 2], [1, 4])]}, "agent_1 has a gap"),
        ("snake", {"agents": [{}, snake([1, 1], [1, 2])]}, "3 or more"),
        ("snake", {"agents": [{}, snake([1, 1], [1, 2], [1, 1])]}, "crosses itself"),
        ("snake", {"agents": [{}, snake([1, 1], [1, 2], [1, 3], facing="right")]}, "neck"),
        ("snake", {"agents": [snake(), snake()]}, "left to play"),
        ("snake", {"food": [[0, 0]]}, "on the wall"),
        ("snake", {"food": [[3, 3], [3, 3]]}, "holds food"),
        ("snake", {"fod": []}, "Did you mean 'food'"),
        ("lasertag", {"agents": [at(1, 1), at(1, 1)]}, "agent_1 .* occupied"),
        ("lasertag", {"agents": [at(1, 1), at(9, 1)]}, "row of agent_1"),
        ("lasertag", {"agents": [at(1, 1, "north"), {}]}, "down, left, up, right"),
        ("lasertag", {"agents": [at(1, 1, hp=0), {}]}, "hp of agent_0"),
        ("lasertag", {"agents": [{"row": 1}, {}]}, "column of agent_0"),
        ("lasertag", {"agents": "ab"}, "must be a list"),
        ("harvest", {"waste": []}, "waste"),
        ("harvest", {"agents": [at(1, 1, away=3), {}]}, "is away"),
        ("cleanup", {"waste": [[1, 8]]}, "not river"),
        ("collision_avoidance", {"agents": [disc(0, 0, 1, math.nan), {}]}, "gy of agent_0"),
        ("collision_avoidance", {"agents": [disc(0, 0, 1, 1, radius=0), {}]}, "radius"),
        ("collision_avoidance", {"agents": [{"px": 1}, {}]}, "both px and py"),
        ("collision_avoidance", {"agents": [{"status": "lost"}, {}]}, "status"),
        ("collision_avoidance", {"case": 0}, "cases="),
    ],
)
def test_an_impossible_scene(game, scene, message):
    env = make(game, num_agents=2, observation=Vector(stack=3))
    env.reset(seed=0)
    play(env, 2)
    assert_unchanged(env, lambda: env.reset(seed=5, options={"scene": scene}), message)


def test_a_bad_change_of_options():
    env = make("harvest")
    env.reset(seed=0)
    assert_unchanged(env, lambda: env.set_options(hit_fine=1, num_agents=3), "cannot change")
    assert_unchanged(env, lambda: env.set_options(hit_fines=1), "Did you mean 'hit_fine'")
    assert env.options.hit_fine == 50
