"""The rules of collision avoidance that no trace covers."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from pz_gridworlds import Pool, Role, register, registry
from pz_gridworlds.collision_avoidance_v0 import Cases, generate_cases

from ..helpers import disc, make, make_batch, staged, step

GAME = "collision_avoidance"
STRAIGHT, STOP = 2, 9


def first(env):
    return env.scene()["agents"][0]


@pytest.mark.parametrize(("closeness", "reward"), [("corrected", -0.05), ("legacy", -0.15)])
def test_both_of_two_close_discs_are_penalised(closeness, reward):
    env = staged(GAME, [disc(0, 0, 0, 5), disc(1.1, 0, 1.1, 5)], closeness=closeness)
    assert step(env, STOP, STOP)[1] == pytest.approx([reward, reward])


def test_dt_can_change_between_steps():
    env = staged(GAME, [disc(0, 0, 9, 0)])
    step(env, STRAIGHT)
    env.set_options(dt=0.05)
    step(env, STRAIGHT)
    assert (first(env)["px"], first(env)["time_left"]) == pytest.approx((0.25, 17.6 - 0.25))


def test_an_arrival_that_touches_another_gets_the_goal():
    env = staged(GAME, [disc(0, 0, 0.3, 0), disc(1.1, 0, 9, 0)])
    _, rewards, terminated, *_ = step(env, STRAIGHT, STOP)
    assert (rewards, terminated) == ([1, -0.25], [True, True])


def test_a_time_out_truncates_and_is_final():
    env = staged(GAME, [disc(0, 0, 0.45, 0), disc(-2.1, 0, 9, 0)], fixed_roster=True)
    results = [step(env, STOP, STRAIGHT) for _ in range(6)]
    assert [agent["status"] for agent in env.scene()["agents"]] == ["timeout", "collision"]
    assert [result[1][0] for result in results] == [0] * 6
    assert results[-1][2:4] == [[False, True], [True, False]]


@pytest.mark.parametrize(("mode", "steps"), [("first", 1), ("learners", 4), ("all", 9)])
def test_end_modes(mode, steps):
    agents = [disc(0, 0, 0.3, 0), disc(0, 3, 0.9, 3), disc(0, 6, 1.9, 6)]
    env = staged(GAME, agents, end_mode=mode, bots={"agent_2": "noncoop"}, fixed_roster=True)
    for _ in range(steps):
        assert env.agents
        step(env, STRAIGHT, STRAIGHT)
    assert not env.agents


def test_external_dynamics():
    env = staged(GAME, [disc(0, 0, 0, 1)], dynamics="external")
    step(env, STRAIGHT)
    assert (first(env)["px"], first(env)["py"]) == (0, 0)
    env.set_agent("agent_0", px=-0.1, py=0.9)
    moved = [first(env)[key] for key in ("vx", "vy", "heading")]
    assert moved == pytest.approx([-0.5, 4.5, math.atan2(9, -1)])
    assert step(env, STOP)[1] == [1]


def test_each_role_has_its_own_action_mode():
    roles = [Role("a"), Role("b", actions="continuous"), Role("c", actions="command")]
    env = staged(GAME, [disc(0, y, 9, y) for y in (0, 3, 6)], roles=roles)
    step(env, 7, [0.5, 0.0], [math.pi / 6, 0.5])
    for agent in env.scene()["agents"]:
        assert (agent["vx"], agent["vy"]) == pytest.approx((0.25 * math.sqrt(3), 0.25))


@pytest.mark.parametrize("count", [2, 5, 100])
@pytest.mark.parametrize("generator", ["random", "circle", "swap"])
def test_generators(generator, count):
    for case in np.array(generate_cases(12, seed=0, num_agents=count, generator=generator).cases):
        starts, goals, speeds, radii = case[:, :2], case[:, 2:4], case[:, 4], case[:, 5]
        assert ((radii >= 0.2) & (radii <= 0.8) & (speeds >= 0.5) & (speeds <= 2)).all()
        for i, j in itertools.combinations(range(count), 2):
            nearest = min(math.dist(starts[i], starts[j]), math.dist(goals[i], goals[j]))
            assert nearest >= radii[i] + radii[j] + 0.2
        if generator == "circle":
            np.testing.assert_allclose(starts, -goals)
            assert np.hypot(*starts.T).min() >= count / 2
        if generator == "swap":
            np.testing.assert_allclose(starts[:2], goals[1::-1])
            assert 1.5 <= starts[1, 0] == -starts[0, 0] <= 3.5


def test_random_cases_conflict_and_speeds_are_the_larger_of_two_draws():
    cases = np.array(generate_cases(2000, seed=0, num_agents=2, generator="random").cases)
    assert cases[..., 4].mean() == pytest.approx(0.5 + 1.5 * 2 / 3, abs=0.02)
    starts, ways = cases[..., :2], cases[..., 2:4] - cases[..., :2]
    shares = np.linspace(0, 40, 2001)[:, None, None] * cases[..., 4] / np.linalg.norm(ways, axis=-1)
    paths = starts + shares.clip(0, 1)[..., None] * ways
    closest = np.linalg.norm(paths[:, :, 0] - paths[:, :, 1], axis=-1).min(axis=0)
    assert (closest < cases[..., 5].sum(axis=1) + 0.25).all()


def test_the_mixed_population():
    batch = make_batch(GAME, 6000, preset="mixed")
    batch.reset(seed=0)
    present = batch.state().reshape(6000, 4, -1)[..., 7] > 0
    assert np.bincount(present.sum(axis=1))[2:] / 6000 == pytest.approx([1 / 3] * 3, abs=0.03)
    assert batch.playing.any(axis=1).all()
    assert batch.playing.sum() / present.sum() == pytest.approx(0.9, abs=0.012)


def test_cases_are_saved_loaded_and_chosen_by_index(tmp_path):
    cases = generate_cases(5, seed=1, num_agents=3)
    cases.save(tmp_path / "cases.csv")
    assert Cases.load(tmp_path / "cases.csv") == cases == generate_cases(5, seed=1, num_agents=3)
    env = make(GAME, cases=tmp_path / "cases.csv")
    env.reset(options={"case": 3})
    keys = ("px", "py", "gx", "gy", "pref_speed", "radius")
    assert tuple(first(env)[key] for key in keys) == cases.cases[3][0]
    with pytest.raises(ValueError, match="between 0 and 4"):
        env.reset(options={"case": 5})


def test_each_reset_draws_one_of_several_wall_maps():
    options = {"map": Pool([["#."], [".#"]]), "num_agents": 1}
    rewards = {
        step(staged(GAME, [disc(-4, 0, -4, 5)], s, **options), STOP)[1][0] for s in range(12)
    }
    assert rewards == {0, -0.25}


def test_a_variant_may_put_a_bot_first():
    game = registry.find("collision_avoidance")
    variant = replace(game, name="reordered", bots={"first": game.bots["noncoop"], **game.bots})
    env = register(variant).parallel_env(num_agents=6, static_share=1.0)
    env.reset(seed=0)
    before = env.scene()["agents"]
    env.step(dict.fromkeys(env.agents, 9))  # stop
    assert [(d["px"], d["py"]) for d in env.scene()["agents"]] == [
        (d["px"], d["py"]) for d in before
    ]
