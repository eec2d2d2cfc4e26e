"""The kitchen against its rule book: traces of the original, random play, and bad input."""

import zlib

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Maze, Overhead, Pool, evaluate, kitchen_v0, registry

from ..helpers import assert_near_figure, at, load, make, make_batch, staged, step

MAPS = list(registry.find("kitchen").maps)


def check_observations(seen, entry):
    if "crc" in entry:
        assert zlib.crc32(np.array(seen).tobytes()) == entry["crc"]
    if "planes" in entry:
        cells = np.argwhere(seen[0]).tolist()
        found = [[*c, seen[0][*c]] for c in cells if not (10 <= c[2] <= 15 or c[2] == 25)]
        assert found == sorted(entry["planes"])


@pytest.mark.parametrize("case", load("kitchen/scenarios.json"), ids=lambda case: case["name"])
def test_scenario(case):
    cooks = [dict(cook) for cook in case["scene"]["agents"]]
    env = make("kitchen", num_agents=len(cooks), **case["options"])
    env.reset(seed=0)
    assert env.scene().items() >= case.get("reset", {}).items()
    check_observations([*env.reset(0, {"scene": case["scene"]})[0].values()], case)
    for entry in case["steps"]:
        seen, rewards, terminated, truncated, infos = step(env, *entry["actions"])
        for cook, changes in zip(cooks, entry.get("agents", ()), strict=False):
            cook |= changes
        wanted = {key: entry[key] for key in ("pots", "counters") if key in entry}
        assert env.scene().items() >= (wanted | {"agents": cooks}).items()
        assert rewards == pytest.approx(entry["rewards"])
        assert [info["subgoal_points"] for info in infos] == entry.get("points", [0] * len(cooks))
        assert ({*terminated}, {*truncated}) == ({False}, {entry.get("ended", False)})
        check_observations(seen, entry)


@pytest.mark.parametrize(
    ("layout", "score", "points"),
    list(
        zip(
            MAPS,
            [(1.4, 0.3), (0.2, 0.1), (0, 0.07), (0, 0.07), (0, 0.07)],
            [(8.32, 0.30), (5.16, 0.25), (5.19, 0.23), (3.16, 0.18), (0.54, 0.08)],
            strict=True,
        )
    ),
)
def test_random_play(layout, score, points):
    """Where the original served nothing, the error is that of one soup in its 300 episodes."""
    batch, rng = make_batch("kitchen", 1000, map=layout), np.random.default_rng(0)
    batch.reset(seed=0)
    totals = np.zeros((2, 1000))
    for _ in range(400):
        _, rewards, *_, infos = batch.step(batch.sample_actions(rng))
        totals += rewards[:, 0], infos["subgoal_points"].sum(axis=1)
    for samples, (mean, error) in zip(totals, (score, points), strict=True):
        assert_near_figure(samples, {"mean": mean, "se": error}, 4)


def test_three_cooks_stop_only_those_who_collide():
    layout = ["XXXPXXX", "O1.2.3D", "XXXSXXX"]
    env = make("kitchen", map=layout, num_agents=3)
    env.reset(seed=0)
    step(env, 2, 3, 3)
    assert [cook["col"] for cook in env.scene()["agents"]] == [1, 3, 4]


def test_a_random_start_keeps_each_cooks_side():
    batch = make_batch("kitchen", 300, map="forced_coordination", random_start=True)
    batch.reset(seed=0)
    for seat, col in enumerate((3, 1)):
        cooks = (batch.scene(world)["agents"][seat] for world in range(300))
        starts = {(cook["row"], cook["col"], cook["facing"]) for cook in cooks}
        assert (len(starts), {start[1] for start in starts}) == (12, {col})


def test_a_camera_tells_what_a_cook_holds():
    def pixel(holding):
        env = staged("kitchen", [at(2, 1, holding=holding)], observation=Overhead())
        return tuple(step(env, 2)[0][0][2, 2])

    items = ("nothing", "onion", "dish", "soup_1", "soup_2", "soup")
    assert len({pixel(item) for item in items}) == 6


@pytest.mark.parametrize("layout", MAPS)
@pytest.mark.parametrize("auto_cook", [True, False])
def test_chefs_serve_on_every_map(layout, auto_cook):
    report = evaluate("kitchen", "chef", opponents=[], episodes=20, map=layout, auto_cook=auto_cook)
    assert report["own_return"] >= 100


@pytest.mark.parametrize("layout", ["cramped_room", "counter_circuit"])
def test_a_chef_cooks_beside_somebody_who_stands_still(layout):
    still = {"agent_1": lambda _: 4}
    report = evaluate("kitchen", "chef", opponents=[], episodes=10, map=layout, bots=still)
    assert report["own_return"] >= 60


def test_a_layout_pasted_from_the_original_loads():
    pasted = """XXPXX
                O  2O
                X1  X
                XDXSX"""
    first, second = (make("kitchen", map=m).reset()[0]["agent_0"] for m in (pasted, "cramped_room"))
    assert (first == second).all()
    make("kitchen", map=Pool(["coordination_ring", "forced_coordination"])).reset()


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (["XXPXX", "O..2O", ".1..X", "XDXSX"], "Row 2 .*floor on the border"),
        (["XXPXX", "O..2O", "X1..X", "XXXSX"], r"supply of dishes \(D\)"),
        (["XXPXX", "O..3O", "X1..X", "XDXSX"], "has 1, 3"),
        (["XXPXX", "O..1O", "X1..X", "XDXSX"], "has 1, 1"),
        (["XXPXX", "O...O", "X...X", "XDXSX"], "2 agents do not fit on a map with 0"),
        (["XXPXX", "T..2O", "X1..X", "XDXSX"], "no tomatoes"),
        ("WWPWW\nOA AO\nW   W\nWBWXW", "JaxMARL"),
        ('{\n"grid": """XXPXX\nO  2O\nX1  X\nXDXSX""",\n}', "only the grid's rows"),
        ("XXPXX\nO 2O\nX1  X\nXDXSX", "line 2 has 4 cells"),
        (Maze(), "needs a pot"),
        (np.ones((4, 4)), "needs a pot"),
    ],
)
def test_a_bad_map_is_refused(layout, message):
    with pytest.raises(ValueError, match=message):
        kitchen_v0.parallel_env(map=layout)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"agents": [at(0, 0), {}]}, "where nobody can stand"),
        ({"agents": [{"holding": "pot"}, {}]}, "holding of agent_0"),
        ({"pots": [[0, 1, 1, 0]]}, "where none is"),
        ({"pots": [[0, 2, 1, 0]] * 2}, "twice"),
        ({"pots": [[0, 2, 4, 0]]}, "onions in a pot"),
        ({"pots": [[0, 2, 3, 21]]}, "has cooked"),
        ({"pots": [[0, 2, 0, 1]]}, "no onions"),
        ({"counters": [[0, 2, "dish"]]}, "where none is"),
        ({"counters": [[0, 0, "dish"]] * 2}, "twice"),
        ({"counters": [[0, 0, "nothing"]]}, "item on a counter"),
        ({"cells": {"pot": [[1, 1]]}}, "cannot place 'pot'"),
    ],
)
def test_a_bad_scene_is_refused(scene, message):
    with pytest.raises(ValueError, match=message):
        make("kitchen").reset(options={"scene": scene})


def test_shaping_adds_to_the_subgoals_and_the_unshaped_reward_has_neither():
    cooks = [at(2, 3, "down", holding="soup"), at(1, 2, holding="onion")]
    env = staged("kitchen", cooks, subgoal_weight=2, inequity_alpha=0.5)
    _, rewards, *_, infos = step(env, 5, 5)
    assert (rewards, [info["unshaped_reward"] for info in infos]) == ([20 - 3, 26], [20, 20])


def test_a_mask_hides_only_what_no_earlier_seat_can_change():
    cooks = [at(2, 1, "left"), at(1, 3, "right", holding="dish")]
    masks = staged("kitchen", cooks, observation=ActionMask()).first_observations.values()
    assert [mask.tolist() for mask in masks] == [[1, 1, 1, 0, 1, 1], [1, 1, 0, 1, 1, 0]]


def test_the_state_has_each_pots_onions_and_time():
    env = staged("kitchen", [at(2, 1)], scene={"pots": [[0, 2, 3, 7]]})
    assert np.argwhere(env.state()[..., -2:]).tolist() == [[0, 2, 0], [0, 2, 1]]
    assert env.state()[0, 2, -2:].tolist() == [3, 7]
