"""What a seed decides, and that copies of an environment are independent twins."""

import copy
import json
import os
import pickle

import numpy as np
import pytest

from pz_gridworlds import Camera, Maze, Vector

from ..helpers import by_chance, few, make, make_batch, module, one_array, play, python, same

STACKS = {"view": Camera(3, 3, 3, stack=3), "self": Vector(stack=2)}


def history(batch, seed, steps=60, worlds=slice(None)):
    """Every world gets the actions that it would in a batch of any size."""
    rng = np.random.default_rng(0)
    found = [batch.reset(seed=seed)[0][worlds]]
    for _ in range(steps):
        actions = rng.integers(batch.single_action_space.n, size=(64, batch.num_agents))
        *arrays, infos = batch.step(actions[: batch.num_worlds])
        found += [array[worlds] for array in (*arrays, infos["alive"], infos["world_done"])]
    return found


def test_a_world_does_not_depend_on_batch_size_or_threads(game):
    small = history(make_batch(game, 3, max_cycles=25, **one_array(game)), 9)
    for worlds, threads in [(7, 1), (7, 2), (64, 5)]:
        large = make_batch(game, worlds, num_threads=threads, max_cycles=25, **one_array(game))
        assert same(history(large, 9, worlds=slice(3)), small)


def test_a_batch_large_enough_to_be_stepped_in_parts():
    large, small = (make_batch("harvest", worlds, max_cycles=3) for worlds in (700, 1))
    threaded = make_batch("harvest", 700, max_cycles=3, num_threads=2)
    for batch in (large, small, threaded):
        batch.reset(seed=0)
    for _ in range(3):
        actions = large.sample_actions()
        result = large.step(actions)
        assert same(result, threaded.step(actions))
        assert same(result[0][:1], small.step(actions[:1])[0])
    assert len(result[4]["final_obs"]) == 700


def test_world_zero_is_the_single_environment_through_several_episodes(game):
    env, batch = (each(game, max_cycles=15, **one_array(game)) for each in (make, make_batch))
    observations, batched = env.reset(seed=4)[0], batch.reset(seed=4)[0]
    rng = np.random.default_rng(0)
    for _ in range(70):
        for agent in env.agents:
            assert same(observations[agent], batched[0, env.possible_agents.index(agent)])
        actions = batch.sample_actions(rng)
        batched, *arrays, infos = batch.step(actions)
        observations, *dicts, _ = env.step(dict(zip(env.possible_agents, actions[0], strict=True)))
        for by_agent, array in zip(dicts, arrays, strict=True):
            wanted = [by_agent.get(agent, 0) for agent in env.possible_agents]
            assert array[0].tolist() == pytest.approx(wanted)
        assert infos["world_done"][0] == (not env.agents)
        if not env.agents:
            for agent, seen in observations.items():
                assert same(seen, infos["final_obs"][0, env.possible_agents.index(agent)])
            observations, _ = env.reset()


def test_neighbouring_seeds_share_no_world(game):
    batch, states = make_batch(game, 32, **by_chance(game)), []
    for seed in (5, 6):
        batch.reset(seed=seed)
        runs = []
        for _ in range(40):  # LaserTag has few starts, and then plays on its own stream
            batch.reset()
            runs.append(batch.state().reshape(32, -1))
        states += [row.tobytes() for row in np.hstack(runs)]
    assert len(set(states)) == 64


@few("lasertag")
def test_a_seed_replays_on_a_used_environment_and_in_another_process(game):
    options = {"map": Maze(11, 11, num_respawns=5)} if game in ("lasertag", "harvest") else {}
    new, used = make(game, **options), make(game, **options)
    used.reset(seed=1)
    play(used, 37)
    assert same(new.reset(seed=7), used.reset(seed=7))
    assert same(play(new, 10), play(used, 10))
    elsewhere = python(
        "import json; from pz_gridworlds import Maze; from tests.helpers import make, play\n"
        f"env = make({game!r}, **{options}); env.reset(seed=7); play(env, 10)\n"
        "print(json.dumps(env.scene()))"
    )
    assert json.loads(elsewhere) == new.scene()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@few("harvest", "collision_avoidance")
def test_a_copy_made_mid_episode_is_an_independent_twin(game, clone):
    env = make(game, observation=STACKS, colour_mode="random")
    env.reset(seed=2)
    play(env, 4)
    twin, before = clone(env), env.scene()
    future = play(twin, 40, seed=1)
    assert env.scene() == before
    assert same(play(env, 40, seed=1), future)

    batch = make_batch(game, observation=STACKS, max_cycles=9, num_threads=2)
    batch.reset(seed=2)
    actions = batch.sample_actions(0)
    batch.step(actions)
    twin = clone(batch)
    assert same([twin.step(actions) for _ in range(20)], [batch.step(actions) for _ in range(20)])


@pytest.mark.parametrize("form", ["parallel_env", "env"])
def test_a_pickle_has_later_episodes_of_its_own_and_a_deep_copy_has_not(form):
    def next_scene(env, seed=None):
        env.reset(seed=seed)
        return json.dumps(env.scene()), env.np_random.random()

    env = getattr(module("collision_avoidance"), form)()
    env.reset(seed=0)
    pickled = pickle.dumps(env)
    first, second, third = (pickle.loads(pickled) for _ in range(3))
    copies = copy.deepcopy([env, first])
    scenes = [next_scene(each) for each in (env, first, second)]
    assert [len(set(part)) for part in zip(*scenes, strict=True)] == [3, 3]
    assert [next_scene(each) for each in copies] == scenes[:2]
    assert [next_scene(third, 7), next_scene(third)] == [next_scene(env, 7), next_scene(env)]


def test_copies_made_before_a_reset_play_different_episodes():
    twins = [copy.deepcopy(make("snake")) for _ in range(2)]
    assert not same(*(twin.reset() for twin in twins))


@few("snake", "lasertag", "harvest")
def test_colours_never_change_an_episode(game):
    found = []
    for mode in ("fixed", "random", "relative"):
        env = make(game, colour_mode=mode)
        env.reset(seed=0)
        found.append([result[1:] for result in play(env, 200)] + [env.state()])
    assert same(found[0], found[1])
    assert same(found[0], found[2])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_survive_a_fork():
    code = """
import os
from tests.helpers import make_batch
batch = make_batch("lasertag", 8, num_threads=2)
batch.reset(seed=0)
if (child := os.fork()) == 0:
    os._exit(batch.step(batch.sample_actions())[0].shape[0])
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert python(code, timeout=120) == "8"
