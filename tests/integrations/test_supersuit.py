import numpy as np
import pytest
from pettingzoo.utils import wrappers

from pz_gridworlds import Camera, Vector

from ..helpers import EXHAUSTIVE, few, make, module, plain, play, python, same, staged, step
from .reference import assert_same_step, episodes, options_for

pytest.importorskip("supersuit", reason="is not installed on every platform")

import supersuit

from pz_gridworlds.integrations.supersuit import preprocess, vector_env

pytestmark = few("snake", "collision_avoidance")


@pytest.mark.parametrize(
    ("size", "grey", "stack", "channels"), [(42, False, 4, 12), (84, True, 4, 4), (7, True, 1, 1)]
)
def test_preprocess(game, size, grey, stack, channels):
    env = preprocess(make(game, **options_for(game) | {"observation": Camera()}), size, grey, stack)
    first = env.reset(seed=0)[0]["agent_0"]
    kept = first.copy()
    for observations, *_ in play(env, 12):
        assert all(env.observation_space(a).contains(seen) for a, seen in observations.items())
    assert first.shape == (size, size, channels)
    assert same(first, kept)


def test_preprocess_equals_the_engines_scale_and_stack():
    theirs, ours = (
        preprocess(make("harvest"), 45),
        make("harvest", observation=Camera(scale=3, stack=4)),
    )
    assert same(theirs.reset(seed=0), ours.reset(seed=0))
    assert same(play(theirs, 20), play(ours, 20))


@pytest.mark.parametrize("observation", [Vector(), {"view": Camera()}, Camera(stack=2)])
def test_preprocess_refuses_what_supersuit_cannot_take(observation):
    with pytest.raises(ValueError, match="observation=Camera"):
        preprocess(make("collision_avoidance", observation=observation))


@pytest.mark.parametrize(
    "wrap",
    [
        supersuit.agent_indicator_v0,
        supersuit.black_death_v3,
        lambda env: supersuit.frame_stack_v1(supersuit.color_reduction_v0(env, "full")),
        wrappers.BlackDeathParallelV4,
    ],
)
def test_wrappers_play_to_the_end(game, wrap):
    env = wrap(make(game, **options_for(game) | {"observation": Camera()}))
    env.reset(seed=0)
    assert 0 < len(play(env, 20)) <= 13


def test_pettingzoos_turn_wrappers(game):
    env = wrappers.OrderEnforcingWrapper(
        wrappers.AssertOutOfBoundsWrapper(module(game).env(max_cycles=3, **plain(game)))
    )
    env.reset(seed=0)
    for _ in env.agent_iter(100):
        env.step(None if any(env.last()[2:4]) else 0)
    assert not env.agents


def vectorised(game, copies, workers=0, **options):
    single = supersuit.pettingzoo_env_to_vec_env_v1(make(game, fixed_roster=True, **options))
    return supersuit.concat_vec_envs_v1(single, copies, num_cpus=workers)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("workers", [0, 2])
def test_vector_conversion_plays_the_plain_episodes(game, workers):
    venv = vectorised(game, 2, workers, **options_for(game))
    seen, kept = venv.reset(seed=5)[0], []
    for first, steps in episodes(game):
        own = slice(len(first))
        np.testing.assert_equal(seen[own], np.array(first))
        for actions, *wanted in steps:
            seen, *rest, infos = venv.step(np.tile(actions, 2))
            last = [
                info.get("terminal_observation", s) for info, s in zip(infos, seen, strict=True)
            ]
            kept.append(([last[own], *(each[own] for each in rest)], wanted))
    venv.close()
    for found, wanted in kept:
        assert_same_step(found, *wanted)


def test_copies_differ_and_a_seed_repeats_them():
    def histories(seed):
        venv = vectorised("harvest", 3)
        venv.reset(seed=seed)
        frames = np.array([venv.step(np.full(15, 2))[0] for _ in range(50)])
        return [frames[:, 5 * copy : 5 * copy + 5].tobytes() for copy in range(3)]

    assert len(set(histories(None))) == 3
    assert histories(1) == histories(1)


def test_padding_a_dead_snake_leaves_the_ending_alone():
    snakes = [
        {"body": [[row, col], [row, col - 1], [row, col - 2]]}
        for row, col in ((2, 21), (6, 4), (10, 4), (14, 4))
    ]
    options = {"respawn_mode": "all", "max_cycles": 10, "food_rate": 0.0, "fixed_roster": True}
    env = staged("snake", snakes, scene={"food": []}, **options)
    results = [step(env, 3, 3, 3, 3) for _ in range(10)]
    assert not env.agents
    assert [result[1][0] for result in results] == [0, 0, -1] + [0] * 7
    assert results[-1][2:4] == [[True, False, False, False], [False, True, True, True]]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=EXHAUSTIVE)])
def test_copies_of_a_seeded_environment_differ_in_our_vector(workers):
    def starts():
        env = make("collision_avoidance", fixed_roster=True)
        env.reset(seed=0)
        venv = vector_env(env, 8, seed=1, num_cpus=workers)
        seen = [venv.reset()[0][::4].copy() for _ in range(10)]
        venv.close()
        return [case.tobytes() for case in np.concatenate(seen)]

    assert len(set(starts())) == 80
    assert starts() == starts()


def test_the_stock_recipe_makes_no_twins_of_a_seeded_environment():
    env = make("collision_avoidance", fixed_roster=True)
    env.reset(seed=0)
    venv = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 8)
    assert len({first.tobytes() for first in venv.reset()[0][::4]}) == 8


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("workers", [0, 2])
def test_in_our_vector_each_copy_has_the_next_seed(workers):
    env = make("collision_avoidance", fixed_roster=True)
    venv = vector_env(env, 5, num_cpus=workers)
    found = venv.reset(seed=3)[0][::4]
    venv.close()
    np.testing.assert_equal(found, np.array([env.reset(3 + k)[0]["agent_0"] for k in range(5)]))


def test_an_empty_seat_names_the_way_out():
    env = make("collision_avoidance", min_agents=1)
    seen = next(seen for seed in range(20) if len(seen := env.reset(seed)[0]) < 4)
    with pytest.raises(KeyError, match="fixed_roster=True"):
        seen["agent_3"]
    with pytest.raises(ValueError, match="fixed_roster=True"):
        vector_env(supersuit.black_death_v3(env), 2)


def test_a_scaled_vector_suits_wrappers_that_read_the_bounds():
    plain = make("collision_avoidance").reset(seed=0)[0]["agent_0"]
    env = make("collision_avoidance", observation=Vector(scaled=True))
    sizes = [1, 3, 20, np.pi, 2, 1] + [20, 20, 2, 2, 1, 2, 20] * 3
    np.testing.assert_allclose(env.reset(seed=0)[0]["agent_0"], plain / sizes, rtol=1e-6)
    marked = supersuit.agent_indicator_v0(env).reset(seed=0)[0]["agent_1"]
    assert marked[-4:].tolist() == [0, 1, 0, 0]


def test_without_supersuit_the_message_says_what_to_do():
    code = """
import sys, pytest
sys.modules["supersuit"] = None
import pz_gridworlds.integrations as adapters
print(pytest.raises(ModuleNotFoundError, getattr, adapters, "supersuit").value)
"""
    assert "pip install supersuit" in python(code)
