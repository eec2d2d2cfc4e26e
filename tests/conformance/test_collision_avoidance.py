"""Collision avoidance against runs of gym-collision-avoidance."""

import csv
import math

import numpy as np
import pytest

from pz_gridworlds import Laser, Role, Vector

from ..helpers import EXHAUSTIVE, load, make_batch, public_data, staged, step

TRACES = load("collision_avoidance/traces.json")["traces"]
TOLERANCE = 1e-5
OWN = (
    "is_learning",
    "num_other_agents",
    "dist_to_goal",
    "heading_ego_frame",
    "pref_speed",
    "radius",
)
NUMBERS = ("px", "py", "gx", "gy", "pref_speed", "radius", "heading")
BOTS = ("noncoop", "static")


def stage(trace):
    settings = dict(trace["settings"])
    settings["closeness"] = settings.pop("close_reward")
    for name in ("sensing_horizon", "wiggle_threshold"):
        settings[name] = settings[name] or math.inf
    if rectangles := settings.pop("walls"):
        settings["map"] = np.full((160, 160), 255, np.uint8)
        for top, bottom, left, right in rectangles:
            settings["map"][top:bottom, left:right] = 0
    sensors = {"vector": Vector()} | ({"laser": Laser()} if settings.pop("laser") else {})
    roles, bots = [], {}
    for name, agent in zip("abcdefghij", trace["agents"], strict=False):
        is_bot = agent["policy"] in BOTS
        actions = None if is_bot else agent["policy"]
        roles.append(Role(name, actions=actions, dynamics=agent["dynamics"]))
        bots |= {f"{name}_0": agent["policy"]} if is_bot else {}
    agents = [{key: agent[key] for key in NUMBERS} for agent in trace["agents"]]
    options = {"roles": roles, "bots": bots, "observation": sensors, "fixed_roster": True}
    return staged("collision_avoidance", agents, **options, **settings)


def assert_observed(seen, wanted):
    flat = [wanted[name] for name in OWN] + np.ravel(wanted["other_agents_states"]).tolist()
    np.testing.assert_allclose(seen["vector"], flat, atol=TOLERANCE)
    if "laser" in seen:
        np.testing.assert_allclose(seen["laser"][0], wanted["laser_first_hit"], atol=TOLERANCE)


def as_action(action):
    if isinstance(action, dict):
        return np.array([2 * action["turn"] - 1, 2 * action["speed"] - 1])
    return action


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace["name"])
def test_trace(trace):
    env = stage(trace)
    seats = [seat for seat, agent in enumerate(trace["agents"]) if agent["policy"] not in BOTS]
    for seat, seen in zip(seats, env.first_observations.values(), strict=True):
        assert_observed(seen, trace["initial_observations"][seat])
    for entry in trace["steps"]:
        was_active = [agent["status"] == "active" for agent in env.scene()["agents"]]
        observations, rewards, *_ = step(env, *(as_action(entry["actions"][s]) for s in seats))
        agents = env.scene()["agents"]
        for name, keys in [
            ("positions", "px py"),
            ("velocities", "vx vy"),
            ("headings", "heading"),
        ]:
            found = np.squeeze([[agent[key] for key in keys.split()] for agent in agents])
            np.testing.assert_allclose(found, entry[name], atol=TOLERANCE)
        assert [agent["status"] for agent in agents] == entry["status"]
        assert (not env.agents) == entry["episode_over"]
        for seat, seen, reward in zip(seats, observations, rewards, strict=True):
            assert_observed(seen, entry["observations"][seat])
            wanted = entry["rewards"][seat] if was_active[seat] else 0
            assert reward == pytest.approx(wanted, abs=TOLERANCE)


@pytest.mark.parametrize("count", [2, 4, 10])
@EXHAUSTIVE
def test_driving_straight_through_the_public_cases(count):
    options = {"cases": public_data(f"cases_{count}.csv"), "closeness": "legacy"}
    options |= {"preset": "evaluation", "action_mode": "command", "autoreset": False}
    batch = make_batch("collision_avoidance", 500, **options)
    observations, _ = batch.reset(seed=0, options={"case": list(range(500))})
    steps, returns = np.zeros((2, 500, count))
    while batch.playing.any():
        steps += batch.playing
        commands = np.stack([-observations[..., 3], observations[..., 4]], axis=-1)
        observations, rewards, *_ = batch.step(commands)
        returns += rewards

    scenes = [batch.scene(case)["agents"] for case in range(500)]
    with public_data(f"outcomes_noncoop_{count}.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 500 * count
    for row in rows:
        case, seat = int(row["case"]), int(row["agent"])
        agent = scenes[case][seat]
        assert (agent["status"], steps[case, seat]) == (row["outcome"], int(row["steps"]))
        wanted = [float(row[name]) for name in ("final_x", "final_y", "return")]
        assert [agent["px"], agent["py"], returns[case, seat]] == pytest.approx(wanted, abs=1e-4)
