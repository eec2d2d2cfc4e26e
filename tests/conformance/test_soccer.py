"""Soccer against its rule book's figures, and its symmetry."""

import math

import numpy as np
import pytest

from pz_gridworlds import Rays, Role, check_game, registry
from pz_gridworlds.evaluation.episodes import Trial
from pz_gridworlds.policies import Bot

from ..helpers import EXHAUSTIVE, assert_near_figure, make, make_batch, step

DISCRETE, TWOS, ODD = (
    {"action_mode": "discrete"},
    {"preset": "twos"},
    {"preset": "strikers_vs_goalie"},
)


@pytest.mark.parametrize(
    ("options", "bots", "figures"),
    [
        ({}, ("random", "random"), [(12.1, 0.3), (11.7, 0.3), (878.8, 2.6)]),
        (DISCRETE, ("random", "random"), [(27.8, 0.4), (27.5, 0.4), (686.1, 3.5)]),
        ({}, ("chaser", "random"), [(98.5, 0.1), (1.4, 0.1), (59.8, 0.5)]),
        ({}, ("positional", "random"), [(99.0, 0.1), (1.0, 0.1), (48.1, 0.3)]),
        ({}, ("positional", "chaser"), [(84.4, 0.4), (15.5, 0.4), (98.9, 0.7)]),
        ({}, ("chaser", "chaser"), [(50.7, 0.5), (49.3, 0.5), (88.7, 0.7)]),
        ({}, ("positional", "positional"), [(50.1, 0.5), (48.9, 0.5), (225.7, 1.9)]),
        (DISCRETE, ("positional", "positional"), [(50.1, 0.5), (48.9, 0.5), (225.7, 1.9)]),
        (TWOS, ("positional", "positional"), [(49.2, 0.5), (49.7, 0.5), (216.7, 2.0)]),
        (ODD, ("positional", "positional"), [(75.8, 0.4), (23.4, 0.4), (202.9, 2.0)]),
    ],
)
@EXHAUSTIVE
def test_reference_figures(options, bots, figures):
    game = registry.find("soccer")
    trial = Trial(game, game.make_options(**options), episodes=1000, seed=0)
    totals = trial.play([Bot(bots[team]) for team in trial.roster.teams])
    goals = totals["return"][:, 0]
    found = 100 * (goals > 0), 100 * (goals < 0), totals["steps"][:, 0]
    for samples, (mean, error) in zip(found, figures, strict=True):
        assert_near_figure(samples, {"mean": mean, "se": error}, 4)


def half_turned(disc):
    return {key: value + math.pi if key == "heading" else -value for key, value in disc.items()}


def swapped(by_seat):
    return [*by_seat[4:], *by_seat[:4]]


@pytest.mark.parametrize("seed", range(5))
def test_a_scene_turned_by_half_a_circle_plays_the_same(seed):
    env, twin = make("soccer", progress_reward=1), make("soccer", progress_reward=1)
    env.reset(seed)
    scene, rng = env.scene(), np.random.default_rng(seed)
    turned = {
        "agents": swapped([*map(half_turned, scene["agents"])]),
        "ball": half_turned(scene["ball"]),
    }
    twin.reset(options={"scene": turned})
    moved = 0
    for _ in range(100):
        actions = list(rng.uniform([0.5, -1, -0.3, -1], [1, 1, 0.3, 1], (8, 4)))
        ours, theirs = step(env, *actions), step(twin, *swapped(actions))
        for part in range(4):
            np.testing.assert_allclose(ours[part], swapped(theirs[part]), atol=1e-4)
        moved += abs(ours[1][0])
        if not env.agents:
            break
    assert moved > 0


def test_rays_are_present_and_finite_in_a_soak():
    tiny = [Role("gnat", 6, radius=0.4, run_speed=10, kick_speed=20)]
    for options in ({}, {"roles": tiny, "goal_width": 2}):
        batch, rng = make_batch("soccer", 32, max_cycles=300, **options), np.random.default_rng(0)
        batch.reset(seed=0)
        for turn in range(1000):
            seen, *_, infos = batch.step(batch.sample_actions(rng))
            numbers = np.concatenate(
                [a.reshape(-1, 113) for a in (*seen.values(), *infos["final_obs"].values())]
            )
            rays = numbers[:, :98].reshape(-1, 14, 7)
            assert (np.abs(numbers) < 2).all()
            assert ((rays[..., :6].sum(axis=2) == 1) | (rays[..., 6] == 1)).all()
            if turn % 100 == 0:
                batch.check_consistency()


def test_the_engines_rays_see_what_its_own_do():
    sensors = {"own": make("soccer").game.observation, "fan": Rays(11, 2 * math.pi / 3, 20)}
    env = make("soccer", observation=sensors)
    for seed in range(20):
        for seen in env.reset(seed)[0].values():
            np.testing.assert_allclose(seen["fan"].ravel(), seen["own"][:77], atol=1e-5)


def test_what_a_scene_leaves_out_is_as_at_reset():
    env = make("soccer", **ODD)
    env.reset(0, {"scene": {"agents": [{"x": 1}, {"heading": 1e9}, {}], "ball": {"vx": 3}}})
    first, second, goalie = env.scene()["agents"]
    assert (first["x"], second["heading"]) == (1, math.remainder(1e9, math.tau))
    assert (12.5 <= goalie["x"] <= 14.5, env.scene()["ball"]["x"]) == (True, 0)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"agents": [{"x": 15.2, "y": 0}, {}, {}]}, "striker_0 in a wall"),
        ({"agents": [{}, {"x": 14.9, "y": 6.9}, {}]}, "striker_1 in a wall"),
        ({"agents": [{}, {}, {"x": 1e300}]}, "goalie_0 in a wall"),
        ({"agents": [{"vx": 8, "vy": 8}, {}, {}]}, "speed of striker_0"),
        ({"agents": [{"heading": math.inf}, {}, {}]}, "heading of striker_0"),
        ({"ball": {"y": 7.6}}, "off the pitch"),
        ({"ball": {"vx": 20.1}}, "speed of the ball"),
        ({"ball": {"px": 0}}, "px"),
    ],
)
def test_a_bad_scene_is_refused(scene, message):
    with pytest.raises(ValueError, match=message):
        make("soccer", **ODD).reset(options={"scene": scene})


@pytest.mark.parametrize(
    "options",
    [{"num_teams": 3}, {"num_agents": 6}, {"dt": 0.2}, {"map": ["#"]}, {"goal_width": 10}],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make("soccer", **options)


@pytest.mark.parametrize("options", [{}, DISCRETE, ODD])
def test_it_passes_the_checks_of_any_game(options):
    check_game("soccer", steps=30, **options)


def test_each_adapter_takes_it():
    for library in ("stable_baselines3", "torchrl", "ray"):
        pytest.importorskip(library, reason="needs the extras")
    from torchrl.envs.utils import check_env_specs

    from pz_gridworlds.integrations import gymnasium, rllib, sb3, supersuit, torchrl

    plain, actions = make("soccer"), np.random.default_rng(0).uniform(-1, 1, (8, 4))
    plain.reset(seed=3)
    wanted = step(plain, *actions)[0]
    vectors = [adapt(make_batch("soccer", 1)) for adapt in (gymnasium.vector_env, sb3.vec_env)]
    vectors.append(supersuit.vector_env(make("soccer", fixed_roster=True), 1))
    for vector in vectors:
        if hasattr(vector, "env_method"):
            vector.seed(3)
            vector.reset()
        else:
            vector.reset(seed=3)
        np.testing.assert_allclose(vector.step(actions)[0], wanted, atol=1e-6)
    env = rllib.RLlibEnv(make("soccer"))
    env.reset(seed=3)
    np.testing.assert_equal(
        [*env.step(dict(zip(env.agents, actions, strict=True)))[0].values()], wanted
    )
    check_env_specs(torchrl.wrap(make("soccer")))


def rewards_of_roles(places, ball, kicker=None, **options):
    """One step of a striker and a goalie in each team, who stand still and face along +x."""
    env = make("soccer", **TWOS, **options)
    agents = [{"x": x, "y": y, "heading": 0.0} for x, y in places]
    env.reset(0, {"scene": {"agents": agents, "ball": ball}})
    return step(env, *([0, 0, 0, seat == kicker] for seat in range(4)))[1]


def test_a_player_pays_for_each_metre_outside_its_zone():
    places = [(-2.5, 0), (-8.5, 5.25), (-3, 6.5), (13, 0)]
    rewards = rewards_of_roles(places, {"x": 5.0, "y": 0.0}, zone_cost=0.5)
    assert rewards == pytest.approx([-0.5 * 2, -0.5 * (2 + 1), -0.5 * 1, 0])


@pytest.mark.parametrize(("vx", "vy", "paid"), [(-8, 0, 3), (-8, 15, 0), (-1, 0, 0)])
def test_only_a_kick_that_stops_a_shot_on_target_is_a_save(vx, vy, paid):
    places, ball = [(0, 0), (-13, 0), (5, 0), (13, 0)], {"x": -11.5, "y": 0.0, "vx": vx, "vy": vy}
    assert rewards_of_roles(places, ball, kicker=1, save_reward=3) == [0, paid, 0, 0]
