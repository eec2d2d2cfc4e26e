"""PettingZoo's own checks, with warnings as errors."""

import copy
from functools import partial
from types import SimpleNamespace

import pettingzoo
import pytest
from pettingzoo import test as official

from pz_gridworlds import Camera, Overhead, Vector

from ..helpers import few, make, module, plain, play, same

SEVERAL_SENSORS = {"near": Camera(3, 1, 2), "far": Camera(6, 6, 6, mode="grey"), "self": Vector()}


@pytest.mark.parametrize(
    "observation",
    [None, pytest.param(SEVERAL_SENSORS, marks=few("harvest"))],
    ids=["default", "several"],
)
@pytest.mark.parametrize(
    "fixed_roster", [False, pytest.param(True, marks=few("snake", "collision_avoidance"))]
)
def test_api(game, observation, fixed_roster):
    options = {"observation": observation, "fixed_roster": fixed_roster, "max_cycles": 150}
    official.api_test(module(game).env(**options), num_cycles=300)
    official.parallel_api_test(make(game, **options), num_cycles=300)


def test_api_of_the_four_role_preset():
    official.parallel_api_test(make("lasertag", preset="squads"), num_cycles=100)
    with pytest.warns(UserWarning, match="different (observation|action) space") as caught:
        official.api_test(module("lasertag").env(preset="squads", max_cycles=50), num_cycles=100)
    assert all("different" in str(warning.message) for warning in caught)


def test_api_of_continuous_actions_and_mixed_populations():
    for options in ({"action_mode": "continuous"}, {"action_mode": "command"}):
        official.api_test(module("collision_avoidance").env(**options), num_cycles=200)
    mixed = make("collision_avoidance", preset="mixed", fixed_roster=True)
    official.parallel_api_test(mixed, num_cycles=200)


@few("harvest", "collision_avoidance")
def test_seeds(game):
    official.seed_test(module(game).env, num_cycles=100)
    official.parallel_seed_test(module(game).parallel_env, num_cycles=100)


def test_state(game):
    official.state_test(module(game).env(), make(game), num_cycles=50)


@few("harvest", "collision_avoidance")
def test_max_cycles(game):
    # It plays unseeded, and needs the episode to last: here, nobody can finish early.
    options = {"fixed_roster": True} | (
        {"min_speed": 0.01, "max_speed": 0.01} if game == "collision_avoidance" else {}
    )
    factories = {
        name: partial(getattr(module(game), name), **options) for name in ("env", "parallel_env")
    }
    official.max_cycles_test(SimpleNamespace(**factories))


def test_the_registry_makes_each_form(game):
    made = pettingzoo.make("parallel", f"pz_gridworlds/{game}-v0", max_cycles=7)
    direct = make(game, max_cycles=7)
    assert same(made.reset(seed=1), direct.reset(seed=1))
    assert same(play(made, 9), play(direct, 9))
    assert isinstance(pettingzoo.make("aec", f"pz_gridworlds/{game}-v0"), pettingzoo.AECEnv)


@few("harvest", "collision_avoidance")
def test_turns_play_the_parallel_game(game):
    turns, parallel = (
        module(game).env(max_cycles=20, **plain(game)),
        make(game, max_cycles=20, **plain(game)),
    )
    turns.reset(seed=3)
    parallel.reset(seed=3)
    for _ in turns.agent_iter():
        *_, terminated, truncated, _ = turns.last()
        turns.step(None if terminated or truncated else 2)
    while parallel.agents:
        parallel.step(dict.fromkeys(parallel.agents, 2))
    assert turns.scene() == parallel.scene()


@few("harvest", "collision_avoidance")
def test_results_are_never_touched_again(game):
    env = make(game, observation={"map": Overhead(stack=2), "self": Vector()})
    first = env.reset(seed=0), play(env, 1)
    kept = copy.deepcopy(first)
    play(env, 20, seed=1)
    env.reset()
    assert same(first, kept)


def test_infos_are_empty_at_reset_and_flat_numbers_after(game):
    env = make(game)
    assert env.reset(seed=0)[1] == {agent: {} for agent in env.possible_agents}
    for *_, infos in play(env, 30):
        for info in infos.values():
            assert "alive" in info
            assert all(type(value) in (bool, int, float) for value in info.values())


def test_after_the_end_only_an_empty_step_is_allowed(game):
    env = make(game, max_cycles=2)
    env.reset(seed=0)
    play(env, 5)
    assert env.step({}) == ({}, {}, {}, {}, {})
    with pytest.raises(RuntimeError, match="over"):
        env.step({"agent_0": 0})


@few("harvest", "collision_avoidance", "soccer")
def test_every_sensor_stays_inside_finite_bounds(game):
    sensors = {"self": Vector(), "near": Camera(mode="symbolic"), "map": Overhead(mode="grey")}
    for name in ("LastActions", "InView", "Laser", "Occupancy"):
        sensors |= {name: getattr(module(game), name)()} if hasattr(module(game), name) else {}
    env = make(game, observation=sensors)
    space = env.observation_space(env.possible_agents[0])
    assert all(box.is_bounded() for box in space.values())
    env.reset(seed=0)
    assert all(space.contains(seen) for result in play(env, 60) for seen in result[0].values())
