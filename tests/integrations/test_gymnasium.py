import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from pz_gridworlds import Camera, Role, Vector
from pz_gridworlds.integrations.gymnasium import vector_env

from ..helpers import few, make, make_batch, play, same
from .reference import assert_same_step, episodes, options_for

pytestmark = few("snake", "collision_avoidance")


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_env_plays_the_plain_episodes(game, mode):
    venv = vector_env(make_batch(game, 3, **options_for(game)), mode)
    count = venv.num_envs // 3
    own, others = slice(count), np.zeros(2 * count, int)
    seen, _ = venv.reset(seed=5)
    assert venv.metadata["autoreset_mode"] is mode
    for first, steps in episodes(game):
        np.testing.assert_equal(seen[own], np.array(first))
        for actions, *wanted in steps:
            seen, rewards, terminated, truncated, infos = venv.step([*actions, *others])
            assert venv.observation_space.contains(seen)
            ended, last = terminated | truncated, seen[own]
            if mode is AutoresetMode.SAME_STEP and ended[0]:
                last = list(infos["final_obs"][own])
                assert same([infos["_final_obs"], infos["final_info"]["_alive"]], [ended] * 2)
            assert_same_step([last, rewards[own], terminated[own], truncated[own]], *wanted)
            if mode is AutoresetMode.DISABLED and ended.any():
                seen, _ = venv.reset(options={"reset_mask": ended})
        if mode is AutoresetMode.NEXT_STEP:
            seen, *rest, _ = venv.step([*actions, *others])
            assert not np.any([each[own] for each in rest])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
def test_episode_statistics(mode):
    venv = RecordEpisodeStatistics(vector_env(make_batch("harvest", 2, max_cycles=4), mode))
    venv.reset(seed=0)
    results = [venv.step(np.full(10, 7)) for _ in range(4)]
    assert same(results[-1][4]["episode"]["r"], sum(result[1] for result in results))
    assert results[-1][4]["episode"]["l"].tolist() == [4] * 10


def test_without_autoreset_finished_worlds_must_be_reset_whole():
    venv = vector_env(make_batch("lasertag", 2, max_cycles=1), "Disabled")
    venv.reset(seed=0)
    venv.step([0] * 4)
    with pytest.raises(RuntimeError, match="reset_mask"):
        venv.step([0] * 4)
    with pytest.raises(ValueError, match="all the agents of a world"):
        venv.reset(options={"reset_mask": np.array([True, False, True, True])})


def test_roles_share_a_vector_env_only_if_their_spaces_agree():
    roles, sensors = [Role("a", initial_hp=5), Role("b")], {"view": Camera(), "self": Vector()}
    venv = vector_env(make_batch("lasertag", 2, roles=roles, num_teams=2, observation=sensors))
    assert venv.observation_space.contains(venv.reset(seed=0)[0])
    assert venv.step([0] * 8)[4]["hp"].tolist() == [5, 2] * 4
    with pytest.raises(ValueError, match="Give the roles equal spaces"):
        vector_env(make_batch("lasertag", preset="squads"))


def test_gymnasiums_checker(game):
    check_env(
        gymnasium.make(f"pz_gridworlds/{game}-v0", render_mode="rgb_array").unwrapped,
        skip_render_check=True,
    )


def test_the_single_agent_env_is_the_parallel_one_with_bots():
    env = gymnasium.make(
        "pz_gridworlds/lasertag-v0", agent="agent_1", opponent="sentry", max_cycles=50
    )
    plain = make("lasertag", bots={"agent_0": "sentry"}, max_cycles=50)
    assert same(env.reset(seed=3)[0], plain.reset(seed=3)[0]["agent_1"])
    env.action_space.seed(0)
    for wanted in play(plain, 50):
        assert same(env.step(env.action_space.sample()), [each["agent_1"] for each in wanted])


def test_classic_snake_ends_at_the_wall():
    env = gymnasium.make("pz_gridworlds/snake-v0", num_agents=1, boost=False, food_mode="only_one")
    env.reset(seed=0)
    steps = next(count for count in range(1, 30) if env.step(0)[2])
    assert (env.action_space.n, steps < 24) == (4, True)


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_each_slot_has_a_frame_of_its_world(mode):
    venv = vector_env(make_batch("harvest", 2, render_mode=mode))
    venv.reset(seed=0)
    frames = venv.render()
    assert [same(frames[0], frame) for frame in frames] == [True] * 5 + [False] * 5


def test_a_step_limit_that_is_set_on_an_adapter_holds():
    single = gymnasium.make("pz_gridworlds/harvest-v0").unwrapped
    venv = vector_env(make_batch("harvest", 1))
    for env in (single, venv):
        env.max_cycles = 1
        env.reset(seed=0)
        assert np.all(env.step(env.action_space.sample())[3])


def test_all_agents_as_one_environment_play_the_plain_episodes(game):
    env = gymnasium.make(f"pz_gridworlds/{game}-v0", agent="all", **options_for(game))
    assert env.unwrapped.n_agents == len(env.observation_space) == len(env.action_space)
    for number, (first, steps) in enumerate(episodes(game)):
        np.testing.assert_equal(list(env.reset(seed=None if number else 5)[0]), list(first))
        for count, (actions, seen, rewards, _, truncated) in enumerate(steps, 1):
            observations, earned, has_ended, is_cut_short, info = env.step(actions)
            assert env.observation_space.contains(observations)
            np.testing.assert_equal(list(observations), list(seen))
            assert (earned, info) == (list(rewards), {})
            is_last = count == len(steps)
            assert (has_ended, is_cut_short) == (is_last and not any(truncated), any(truncated))


def test_all_agents_get_the_last_reward_so_that_perfect_foraging_earns_1():
    env = gymnasium.make(
        "pz_gridworlds/foraging-v0", agent="all", height=4, width=4, max_cycles=9999
    )
    env.reset(seed=0)
    env.action_space.seed(0)
    earned, has_ended = [], False
    while not has_ended:
        _, rewards, has_ended, *_ = env.step(np.array(env.action_space.sample()))
        earned.append(sum(rewards))
    assert sum(earned) == pytest.approx(1)
    assert earned[-1] > 0


def test_all_agents_need_an_action_each_and_leave_no_seat_for_an_opponent():
    env = gymnasium.make("pz_gridworlds:pz_gridworlds/foraging-v0", agent="all")
    env.reset(seed=0)
    with pytest.raises((TypeError, ValueError), match="one for each agent"):
        env.step([0])
    with pytest.raises(TypeError, match="no seat for an opponent"):
        gymnasium.make("pz_gridworlds/foraging-v0", agent="all", opponent="random")
