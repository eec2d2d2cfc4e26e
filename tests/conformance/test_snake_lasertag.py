"""Snake and LaserTag against runs of their original implementation."""

from collections import Counter

import numpy as np
import pytest

from pz_gridworlds import Camera, Maze

from ..helpers import (
    EXHAUSTIVE,
    FLOOR,
    OUTSIDE,
    WALL,
    assert_near_figure,
    load,
    make_batch,
    staged,
    step,
)

SCENARIOS = load("snake_lasertag/scenarios.json")["scenarios"]
REFERENCE = load("snake_lasertag/reference.json")
STANDARD_ERRORS = 4


def scenarios_of(game):
    chosen = [scenario for scenario in SCENARIOS if scenario["game"] == game]
    return pytest.mark.parametrize("scenario", chosen, ids=[s["name"] for s in chosen])


def snakes(listed):
    return [{"body": snake["body"], "facing": snake["heading"]} for snake in listed]


def snake_kinds(scenario):
    """The original's colours, as our kinds of cell."""
    grey = (scenario["view"]["padding_value"],) * 3
    kinds = {(255, 255, 255): FLOOR, (0, 0, 0): WALL, grey: OUTSIDE, (255, 0, 0): 3}
    for agent, base in enumerate(scenario["start"]["colours"]):
        for pose, (top, bottom) in enumerate([(1, 3), (2, 3), (1, 2), (1, 1)]):
            kinds[tuple(value * top // bottom for value in base)] = 4 + 4 * agent + pose
    return kinds


def lasertag_kinds(scenario):
    grey = (scenario["view"]["padding_value"],) * 3
    kinds = {(0, 0, 0): FLOOR, (127, 127, 127): WALL, grey: OUTSIDE, (127, 127, 31): 4}
    for glow in (0, 31, 62):
        kinds.setdefault((glow,) * 3, 3)
        kinds |= {(192 + glow, glow, glow): 5, (glow, glow, 192 + glow): 6}
    return kinds


def assert_views(observations, expected, kinds):
    for seen, view in zip(observations, expected, strict=True):
        assert seen[..., 0].tolist() == [[kinds[tuple(pixel)] for pixel in row] for row in view]


@scenarios_of("snake")
@pytest.mark.parametrize("seed", range(3))
def test_snake_scenario(scenario, seed):
    start, view = scenario["start"], scenario.get("view", {"height": 5, "width": 5})
    rows, cols = view["height"] // 2, view["width"] // 2
    camera = Camera(rows, rows, cols, rotate=False, mode="symbolic")
    options = scenario["options"] | {"observation": camera}
    env = staged("snake", snakes(start["snakes"]), seed, {"food": start["food"]}, **options)
    for entry in scenario["steps"]:
        expect = entry["expect"]
        observations, rewards, terminated, _, infos = step(env, *entry["action_ids"])
        scene, infos = env.scene(), [info or Counter() for info in infos]
        found = [{"body": snake["body"], "facing": snake["facing"]} for snake in scene["agents"]]
        assert found == snakes(expect["snakes"])
        assert scene["food"] == expect["food"]
        assert [reward or 0 for reward in rewards] == expect["rewards"]
        assert [bool(flag) for flag in terminated] == expect["died"]
        causes = [
            "wall" if info["wall_collision"] else "snake" if info["snake_collision"] else None
            for info in infos
        ]
        assert causes == expect["death_cause"]
        assert [info["food_eaten"] for info in infos] == expect["food_eaten"]
        assert (not env.agents) == expect["episode_over"]
        if "views" in expect:
            assert_views(observations, expect["views"], snake_kinds(scenario))


@scenarios_of("lasertag")
@pytest.mark.parametrize("seed", range(3))
def test_lasertag_scenario(scenario, seed):
    def players(listed):
        return [{key: player[key] for key in ("row", "col", "facing", "hp")} for player in listed]

    start, view = scenario["start"], scenario.get("view", {})
    reach = {key: view[key] for key in ("in_front", "behind", "side") if key in view}
    options = {"map": start["map"], "observation": Camera(**reach, mode="symbolic")}
    env = staged("lasertag", players(start["agents"]), seed, **scenario["options"], **options)
    for entry in scenario["steps"]:
        expect = entry["expect"]
        observations, rewards, _, _, infos = step(env, *entry["action_ids"])
        scene = env.scene()
        for found, wanted in zip(scene["agents"], players(expect["agents"]), strict=True):
            assert found == wanted | {"facing": wanted["facing"] or found["facing"]}
        assert rewards == expect["rewards"]
        assert [info["tagged_out"] for info in infos] == expect["tagged_out"]
        assert [info["landed_hit"] for info in infos] == expect["landed_hit"]
        assert scene["beams"] == expect["beam_cells"]
        if "views" in expect:
            assert_views(observations, expect["views"], lasertag_kinds(scenario))


def test_snake_under_random_play():
    reference, runs = REFERENCE["snake"], 400
    tiny = Camera(0, 0, 0, mode="symbolic")
    batch = make_batch("snake", runs, observation=tiny, **reference["options"])
    batch.reset(seed=1)
    rng, totals = np.random.default_rng(1), Counter()
    alive = np.ones((runs, 4), bool)
    for _ in range(reference["steps_per_run"]):
        _, rewards, _, _, infos = batch.step(batch.sample_actions(rng))
        died = infos["wall_collision"] | infos["snake_collision"]
        survivors = alive & ~died
        counts = {
            "steps": alive,
            "deaths": died,
            "walls": infos["wall_collision"],
            "eaten": infos["food_eaten"],
            "boosts": infos["boosted"],
            "reward": rewards,
            "food": batch.state()[..., 1].reshape(runs, -1) == 3,
            "length": infos["length"] * survivors,
            "living": survivors,
        }
        totals.update({name: values.sum(axis=1, dtype=float) for name, values in counts.items()})
        alive = infos["alive"] | infos["world_done"][:, None]

    thousands = totals["steps"] / 1000
    for figure, samples, per in [
        ("mean_lifetime_steps", totals["steps"], totals["deaths"]),
        ("food_per_1000_agent_steps", totals["eaten"], thousands),
        ("wall_share_of_deaths", totals["walls"], totals["deaths"]),
        ("boosts_per_1000_agent_steps", totals["boosts"], thousands),
        ("reward_per_1000_agent_steps", totals["reward"], thousands),
        ("mean_food_on_board", totals["food"] / reference["steps_per_run"], None),
        ("mean_length_of_living", totals["length"], totals["living"]),
    ]:
        assert_near_figure(samples, reference["corrected"][figure], STANDARD_ERRORS, per)


@pytest.mark.parametrize("probe", REFERENCE["lasertag"]["probes"], ids=lambda probe: probe["name"])
def test_lasertag_under_random_play(probe):
    options = REFERENCE["lasertag"]["options"] | {"observation": Camera(0, 0, 0, mode="symbolic")}
    batch = make_batch("lasertag", 1500, map=probe["map"], **options)
    batch.reset(seed=2)
    rng, tags, hits = np.random.default_rng(2), 0, 0
    for _ in range(1000):
        _, rewards, _, _, infos = batch.step(batch.sample_actions(rng))
        tags, hits = tags + rewards.sum(axis=1), hits + infos["landed_hit"].sum(axis=1)
    assert_near_figure(tags, probe["tags_per_1000_steps"], STANDARD_ERRORS)
    assert_near_figure(hits, probe["hits_per_1000_steps"], STANDARD_ERRORS)


def is_connected(floor):
    reached = np.zeros_like(floor)
    reached[1, 1] = True
    while True:
        around = [np.roll(reached, shift, axis) for shift in (-1, 1) for axis in (0, 1)]
        grown = floor & np.logical_or.reduce([reached, *around])
        if (grown == reached).all():
            return (reached == floor).all()
        reached = grown


@pytest.mark.parametrize("case", REFERENCE["mazes"]["cases"], ids=lambda case: str(case["width"]))
@EXHAUSTIVE
def test_random_mazes(case):
    keys = ("height", "width", "complexity", "density", "num_respawns")
    batch = make_batch("lasertag", case["mazes"], map=Maze(**{key: case[key] for key in keys}))
    batch.reset(seed=3)
    mazes = np.array([[list(row) for row in batch.scene(k)["map"]] for k in range(case["mazes"])])
    walls = (mazes == "*")[:, 1:-1, 1:-1].sum(axis=(1, 2))
    assert_near_figure(walls, case["interior_wall_cells"], STANDARD_ERRORS)
    for maze in mazes:
        assert is_connected(maze != "*")
        spawns = np.argwhere(maze == "P")
        apart = np.abs(spawns[:, None] - spawns).max(axis=-1)
        assert len(spawns) == case["num_respawns"]
        assert (apart + 3 * np.eye(len(spawns)) > 2).all()
