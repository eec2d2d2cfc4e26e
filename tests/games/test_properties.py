"""Any options, map, scene and actions either play a legal game or raise a clear error."""

import json

import numba
import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from pz_gridworlds import Camera, Maze
from pz_gridworlds.engine.runtime.simulation import simulation_of

from .. import invariants
from ..helpers import GAMES, crowded, examples, make, plain, play, room, staged

chance = st.sampled_from([0.0, 0.01, 0.5, 1.0])
reach = st.integers(0, 20)
mazes = st.builds(Maze, st.integers(5, 14), st.integers(5, 14), density=chance, complexity=chance)


@st.composite
def maps(draw, letters, wall=None):
    height, width = draw(st.integers(1, 7)), draw(st.integers(1, 7))
    rows = [draw(st.text(letters, min_size=width, max_size=width)) for _ in range(height)]
    edge = [wall * (width + 2)] if wall else []
    return edge + [f"{wall or ''}{row}{wall or ''}" for row in rows] + edge


COMMONS = {
    "timeout_steps": st.integers(0, 4),
    "beam_length": st.integers(1, 30),
    "side_lanes": st.integers(0, 1),
    "collective_reward": st.booleans(),
    "inequity_alpha": chance,
}
OPTIONS = {
    "snake": {
        "map": maps("......*", "*")
        | st.builds(room, *[st.integers(5, 14)] * 2, *map(st.just, "*.")),
        "boost_cost_prob": chance,
        "food_on_death_prob": chance,
        "food_rate": chance,
        "food_mode": st.sampled_from(["random_rate", "only_one"]),
        "respawn_mode": st.sampled_from(["any", "all"]),
    },
    "lasertag": {
        "map": maps("..PPP*", "*") | mazes,
        "initial_hp": st.integers(1, 3),
        "damage": st.integers(0, 4),
        "friendly_fire": st.booleans(),
    },
    "harvest": COMMONS
    | {
        "map": maps(" PPPAA@") | mazes,
        "refresh_rate": st.integers(0, 3),
        "regrowth_neighbours": st.sampled_from([8, 12]),
        "regrowth_prob_0": chance,
    },
    "cleanup": COMMONS
    | {
        "map": maps(" PPPPBHRS@"),
        "waste_threshold": chance,
        "apple_prob": chance,
        "waste_prob": chance,
    },
    "collision_avoidance": {
        "map": st.sampled_from(["pillars", ["#"]]),
        "dt": st.sampled_from([0.001, 0.2, 100.0]),
        "action_mode": st.sampled_from(["discrete", "continuous", "command"]),
        "generator": st.sampled_from(["random", "circle", "swap"]),
        "max_radius": st.sampled_from([0.2, 5.0]),
        "order": st.sampled_from(["closest_last", "time_to_impact"]),
        "max_observed": st.integers(0, 8),
        "sensing_horizon": st.floats(0, 10),
        "end_mode": st.sampled_from(["all", "first"]),
        "min_agents": st.integers(0, 2),
        "orca_share": chance,
    },
    "soccer": {
        "action_mode": st.sampled_from(["continuous", "discrete"]),
        "goal_width": st.sampled_from([2.0, 9.0]),
        "run_speed": st.sampled_from([1.0, 8.0]),
        "kick_speed": st.sampled_from([0.0, 20.0]),
        "radius": st.sampled_from([0.4, 1.0]),
    },
    "treasure_hunt": {
        "map": maps("..PPPT*", "*") | mazes,
        "refresh_rate": st.integers(1, 3),
        "pickers": st.integers(1, 3),
    },
    "foraging": {
        "map": maps("....#") | mazes,
        "num_food": st.integers(1, 9),
        "max_agent_level": st.sampled_from([1, 1000]),
        "sight": st.integers(1, 9),
        "force_coop": st.booleans(),
    },
    "matrix": {
        "map": maps(".PPPab?@") | mazes,
        "payoffs": st.just(np.eye(3)),
        "fixed_sides": st.booleans(),
        "freeze_steps": st.integers(0, 2),
        "respawn_delay": st.integers(0, 2),
        "regrowth_delay": st.integers(0, 2),
        "regrowth_prob": chance,
        "one_shot": st.booleans(),
    },
    "kitchen": {
        "map": st.sampled_from([["XOXOXOXPX", "S123456.D", "XDXPXDXSX"], "forced_coordination"]),
        "cook_time": st.sampled_from([1, 255]),
        "auto_cook": st.booleans(),
        "random_start": st.booleans(),
    },
    "warehouse": {
        "map": maps("..xxxg#") | st.just(["xxxx", "xxxx", "g..g"]),
        "num_requests": st.integers(1, 7),
        "sight": st.integers(1, 5),
        "two_stage": st.booleans(),
    },
}
EVERYWHERE = {
    "observation": st.builds(Camera, reach, reach, reach, st.booleans()),
    "colour_mode": st.sampled_from(["random", "relative"]),
    "num_teams": st.integers(1, 2),
    "max_cycles": st.integers(1, 30),
    "fixed_roster": st.booleans(),
}


def assert_plays_legally(game, env, seed, steps=30):
    for turn in range(steps):
        if not env.agents:
            env.reset()
        ((observations, rewards, *_),) = play(env, 1, seed + turn)
        assert all(env.observation_space(a).contains(seen) for a, seen in observations.items())
        assert np.isfinite(list(rewards.values())).all()
        invariants.check(game, env.scene(), env.state(), env.options)
        env.check_consistency()
        if game == "lasertag" and not env.options.num_teams:
            assert set(rewards.values()) <= {0, 1}


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="bounds checking is switched off")
def test_bounds_checking_is_on_in_these_tests():
    env = make("harvest")
    env.reset(seed=0)
    simulation_of(env).agents["cell"] = 10**6
    with pytest.raises(IndexError):
        play(env, 1)


@pytest.mark.parametrize("game", GAMES)
@examples(120)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_any_options(game, data, seed):
    required = {"num_agents": st.integers(1, 6)}
    required |= {"allow_missing_sites": st.just(True)} if game == "matrix" else {}
    options = data.draw(st.fixed_dictionaries(required, optional=EVERYWHERE | OPTIONS[game]))
    try:
        env = make(game, **plain(game) | options)
        env.reset(seed=seed)
    except ValueError:
        reject()  # so that Hypothesis complains if no options are ever accepted
    assert_plays_legally(game, env, seed)


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 40)
    | st.integers()
    | st.floats()
    | st.sampled_from(["up", "goal", "absent", ""]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["row", "px"]), inner)
    ),
    max_leaves=6,
)


def places(data):
    """Every container in a scene, with each of its keys."""
    for key in data if isinstance(data, dict) else range(len(data[:5])):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


@pytest.mark.parametrize("game", GAMES)
@examples(200)
@given(data=st.data())
def test_any_scene(game, data):
    env = make(game, colour_mode="random")
    env.reset(seed=0)
    play(env, 3)
    before, scene = env.scene(), env.scene()
    for _ in range(data.draw(st.integers(1, 2))):
        spots = list(places(scene))
        container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        container[key] = data.draw(junk)
    try:
        env.reset(options={"scene": scene})
    except (ValueError, TypeError):
        assert env.scene() == before
        return
    json.dumps(env.scene(), allow_nan=False)
    env.check_consistency()
    for observations, *_ in play(env, 10):
        assert all(env.observation_space(a).contains(seen) for a, seen in observations.items())


@pytest.mark.parametrize("game", GAMES)
def test_the_bots_keep_the_invariants_too(game):
    bots = list(make(game).game.all_bots)
    env = make(
        game,
        **crowded(game),
        bots={f"agent_{k + 1}": bot for k, bot in enumerate(bots[:3])},
    )
    env.reset(seed=0)
    assert_plays_legally(game, env, 0, steps=300)


@pytest.mark.parametrize("game", ["lasertag", "harvest", "cleanup"])
def test_a_board_with_no_free_cell(game):
    options = {"timeout_steps": 3} if game != "lasertag" else {}
    env = make(game, map=room(4, 4, "*" if game == "lasertag" else "@"), num_agents=4, **options)
    env.reset(seed=0)
    assert_plays_legally(game, env, 0, steps=200)


@pytest.mark.parametrize("food_mode", ["only_one", "random_rate"])
def test_a_snake_that_fills_the_board(food_mode):
    ring = [[1, 1], [1, 2], [1, 3], [1, 4], [2, 4], [2, 3], [2, 2], [3, 2], [3, 3], [3, 4], [4, 4]]
    ring += [[4, 3], [4, 2], [4, 1], [3, 1], [2, 1]]
    options = {"height": 6, "width": 6, "food_mode": food_mode, "food_rate": 1.0}
    env = staged("snake", [{"body": ring[14::-1]}], scene={"food": [ring[15]]}, **options)
    for turn in range(15, 60):
        step = tuple(np.subtract(ring[turn % 16], ring[(turn - 1) % 16]))
        _, rewards, *_ = env.step({"agent_0": list(invariants.STEPS.values()).index(step)})
        assert rewards["agent_0"] == (turn == 15)
        assert (len(env.scene()["agents"][0]["body"]), env.scene()["food"]) == (16, [])
