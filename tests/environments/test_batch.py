"""`batch_env`: its arrays, its endings and its restarts."""

from dataclasses import replace

import numpy as np
import pytest

from pz_gridworlds import Camera, Role, Vector, snake_v0
from pz_gridworlds.environments.factories import Factories

from ..helpers import few, make_batch, one_array, plain, same

CRASH_AT_ONCE = {"body": [[1, 3], [2, 3], [3, 3]], "facing": "up"}
FAR_FROM_WALLS = {"body": [[20, 9], [21, 9], [22, 9]], "facing": "up"}


def test_shapes_and_types(game):
    batch = make_batch(game, 6, **one_array(game))
    observations, infos = batch.reset(seed=0)
    assert infos == {}
    assert observations.shape == (6, batch.num_agents, *batch.single_observation_space.shape)
    observations, rewards, terminated, truncated, infos = batch.step(batch.sample_actions(0))
    assert (rewards.dtype, terminated.dtype, truncated.dtype) == (np.float32, bool, bool)
    assert rewards.shape == terminated.shape == infos["alive"].shape == (6, batch.num_agents)
    assert infos["final_obs"].shape == (infos["world_done"].sum(), *observations.shape[1:])
    assert all(batch.state_space.contains(state) for state in batch.state())


def test_a_flag_is_set_once_and_then_the_seat_is_silent():
    batch = make_batch("snake", 2, num_agents=2, respawn_mode="all", max_cycles=3)
    batch.reset(seed=0, options={"scene": {"agents": [CRASH_AT_ONCE, FAR_FROM_WALLS], "food": []}})
    steps = [batch.step(np.full((2, 2), 2)) for _ in range(3)]
    assert [step[1][0, 0] for step in steps] == [-1, 0, 0]
    assert [step[2][0].tolist() for step in steps] == [[True, False]] + [[False, False]] * 2
    assert [step[3][0].tolist() for step in steps] == [[False, False]] * 2 + [[False, True]]
    assert [step[4]["alive"][0, 0] for step in steps] == [False] * 3
    assert [step[4]["world_done"][0] for step in steps] == [False, False, True]


def step_and_pay_everyone(w):
    snake_v0.rules.step(w)
    for snake in w.agents:
        snake.reward += 10
        snake.bonus += 5


def test_rules_cannot_pay_an_agent_after_its_last_step():
    generous = replace(snake_v0.GAME, name="generous", step=step_and_pay_everyone)
    batch = Factories(generous).batch_env(1, num_agents=2, respawn_mode="all")
    batch.reset(seed=0, options={"scene": {"agents": [CRASH_AT_ONCE, FAR_FROM_WALLS], "food": []}})
    assert [batch.step(np.full((1, 2), 2))[1].tolist() for _ in range(2)] == [[[14, 15]], [[0, 15]]]


def test_finished_agents_actions_are_not_checked():
    batch = make_batch("snake", 1, num_agents=2, respawn_mode="all")
    batch.reset(options={"scene": {"agents": [CRASH_AT_ONCE, FAR_FROM_WALLS]}})
    batch.step([[2, 2]])
    batch.step([[-5, 2]])
    assert batch.scene()["agents"][1]["body"][0] == [18, 9]


@pytest.mark.parametrize("threads", [1, 3])
@few("snake", "collision_avoidance")
def test_final_obs_are_those_of_a_batch_that_does_not_restart(game, threads):
    options = {
        "observation": {"view": Camera(3, 3, 3, stack=2), "self": Vector()},
        "max_cycles": 12,
        **plain(game),
    }
    restarting = make_batch(game, 9, num_threads=threads, **options)
    manual = make_batch(game, 9, autoreset=False, **options)
    assert same(restarting.reset(seed=1), manual.reset(seed=1))
    rng, endings = np.random.default_rng(0), 0
    for _ in range(40):
        actions = manual.sample_actions(rng)
        observations, *results, infos = restarting.step(actions)
        last, *manual_results, manual_infos = manual.step(actions)
        done = manual_infos["world_done"]
        assert same(results, manual_results)
        assert same(infos["final_obs"], {name: array[done] for name, array in last.items()})
        assert same(observations, manual.reset(options={"reset_mask": done})[0])
        endings += done.sum()
    assert endings >= 27


def test_a_finished_world_stands_still_until_it_is_reset():
    batch = make_batch("harvest", 2, autoreset=False, max_cycles=1)
    batch.reset(seed=0)
    last = batch.step(batch.sample_actions(0))[0]
    observations, rewards, terminated, truncated, infos = batch.step(batch.sample_actions(1))
    assert same(observations, last)
    assert not np.any([rewards, terminated, truncated, infos["alive"]])


@few("snake", "collision_avoidance")
def test_observations_can_go_into_the_callers_buffer(game):
    own, fresh = (make_batch(game, **one_array(game)) for _ in range(2))
    buffer = np.zeros_like(fresh.reset(seed=0)[0])
    own.reset(seed=0, out=buffer)
    actions = own.sample_actions(0)
    assert own.step(actions, out=buffer)[0] is buffer
    assert same(buffer, fresh.step(actions)[0])
    for unfit in (buffer[:2], buffer.astype(np.int8), buffer[::-1], buffer.tolist()):
        with pytest.raises(ValueError, match="contiguous"):
            own.step(actions, out=unfit)


def test_roles_give_dicts_of_arrays():
    roles = [Role("seer", 2, Camera(2, 2, 2)), Role("mole", 1, Vector(), ["stay", "forward"])]
    batch = make_batch("harvest", 3, roles=roles, num_teams=2, bots={"seer_1": "greedy"})
    assert batch.agent_names == {
        "seer": ["seer_0", "seer_2", "seer_3"],
        "mole": ["mole_0", "mole_1"],
    }
    batch.reset(seed=0)
    observations, rewards, *_, infos = batch.step(batch.sample_actions(0))
    assert {role: array.shape for role, array in observations.items()} == {
        "seer": (3, 3, 5, 5, 3),
        "mole": (3, 2, 7),
    }
    assert rewards["mole"].shape == infos["alive"]["mole"].shape == (3, 2)
    with pytest.raises(ValueError, match="nothing for the role 'mole'"):
        batch.step({"seer": np.zeros((3, 3), int)})


def test_each_world_can_have_its_own_scene():
    batch = make_batch("snake", 2, num_agents=1)
    batch.reset(options={"scene": [{"agents": [CRASH_AT_ONCE]}, {"agents": [FAR_FROM_WALLS]}]})
    assert batch.step([[2], [2]])[4]["world_done"].tolist() == [True, False]


@pytest.mark.parametrize("threads", [1, 2])
def test_states_are_those_of_a_batch_that_does_not_restart(game, threads):
    options = {"max_cycles": 9} | ({"respawn_mode": "all", "width": 9} if game == "snake" else {})
    batch = make_batch(game, 6, num_threads=threads, return_state=True, **options)
    manual = make_batch(game, 6, autoreset=False, **options)
    manual.reset(seed=0)
    assert same(batch.reset(seed=0)[1]["state"], manual.state())
    for turn in range(30):
        if turn == 4:  # from now on, they end at different times
            for each in (batch, manual):
                each.reset(options={"reset_mask": np.arange(6) % 2 == 1})
        actions = batch.sample_actions(turn)
        infos, done = batch.step(actions)[4], manual.step(actions)[4]["world_done"]
        assert same(infos["final_state"], manual.state()[done])
        manual.reset(options={"reset_mask": done})
        assert same(infos["state"], manual.state())
