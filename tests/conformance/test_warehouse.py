"""The warehouse against its rule book: traces of the original, random play, and bad input."""

import zlib
from collections import Counter

import numpy as np
import pytest

from pz_gridworlds import Maze, evaluate

from ..helpers import assert_near_figure, at, load, make, make_batch, staged, step

OPEN = ["....", "....", "....", "xxxg"]


def check_observations(seen, entry):
    if "crc" in entry:
        assert zlib.crc32(np.array(seen, np.uint8).tobytes()) == entry["crc"]
    np.testing.assert_equal(seen, entry.get("observations", seen))


@pytest.mark.parametrize("case", load("warehouse/scenarios.json"), ids=lambda case: case["name"])
def test_scenario(case):
    robots = [dict(robot) for robot in case["scene"]["agents"]]
    env = make("warehouse", **{"num_agents": len(robots)} | case["options"])
    env.reset(seed=0)
    assert env.scene().items() >= case.get("reset", {}).items()
    check_observations([*env.reset(0, {"scene": case["scene"]})[0].values()], case)
    for entry in case["steps"]:
        seen, rewards, terminated, truncated, _ = step(env, *entry["actions"])
        for robot, changes in zip(robots, entry.get("agents", ()), strict=False):
            robot |= changes
        scene, wanted = env.scene(), {k: entry[k] for k in ("shelves", "requests") if k in entry}
        assert scene.items() >= (wanted | {"agents": robots}).items()
        assert rewards == pytest.approx(entry["rewards"])
        assert ({*terminated}, {*truncated}) == ({False}, {entry.get("ended", False)})
        assert all(cell in scene["requests"] for cell in entry.get("kept", ()))
        assert entry.get("gone") not in scene["requests"]
        check_observations(seen, entry)


@pytest.mark.parametrize(
    ("preset", "figures"),
    [
        ("tiny-2ag", [(0.04, 0.02), (14.9, 0.8), (134.9, 1.6)]),
        ("tiny-4ag", [(0.07, 0.03), (32.8, 1.4), (262.9, 3.1)]),
    ],
)
def test_random_play(preset, figures):
    batch = make_batch("warehouse", 1000, preset=preset, autoreset=False)
    places, rng = batch.reset(seed=0)[0][..., :2], np.random.default_rng(0)
    totals = np.zeros((3, 1000))
    for _ in range(500):
        seen, *_, infos = batch.step(batch.sample_actions(rng))
        moved, places = (seen[..., :2] != places).any(axis=2), seen[..., :2]
        totals += np.sum([infos["delivered"], infos["lifted"], moved], axis=2)
    for samples, (mean, error) in zip(totals, figures, strict=True):
        assert_near_figure(samples, {"mean": mean, "se": error}, 4)


@pytest.mark.parametrize(
    ("robots", "moves"),
    [
        ([at(0, 0, "right"), at(0, 2, "left")], [True, False]),
        ([at(0, 0, "right"), at(0, 2, "left"), at(0, 3, "left")], [False, True, True]),
        ([at(0, 0, "right"), at(0, 1, "left"), at(1, 0, "up")], [False] * 3),
        (
            [at(0, 2, "left"), at(0, 0, "right"), at(0, 1, "down"), at(1, 1, "left"), at(1, 0)],
            [False, True, True, True, True],
        ),
    ],
    ids=["tie", "queue", "swap", "ring"],
)
def test_who_moves(robots, moves):
    env = staged("warehouse", robots, map=OPEN, num_requests=1)
    step(env, *[1] * len(robots))
    after = env.scene()["agents"]
    assert [not old.items() <= new.items() for old, new in zip(robots, after, strict=True)] == moves


def test_a_new_request_is_uniform_over_the_other_shelves_carried_ones_too():
    robots = [at(2, 3, "down", loaded=True), at(0, 0, loaded=True)]
    scene = {"agents": robots, "shelves": [[2, 3], [0, 0], [3, 1]], "requests": [[2, 3]]}
    batch = make_batch("warehouse", 400, map=OPEN, num_requests=1)
    batch.reset(0, {"scene": scene})
    assert batch.step(np.tile([1, 0], (400, 1)))[1].sum(axis=0).tolist() == [400, 0]
    drawn = Counter(tuple(batch.scene(world)["requests"][0]) for world in range(400))
    assert drawn == pytest.approx({(0, 0): 200, (3, 1): 200}, abs=40)


@pytest.mark.parametrize("preset", ["tiny-2ag", "tiny-4ag", "small-4ag"])
def test_couriers_deliver(preset):
    assert evaluate("warehouse", "courier", preset=preset, episodes=10)["total_return"] > 25


def test_a_layout_pasted_from_the_original_loads():
    env = make("warehouse", map="\n    X.....X\n    X . . . . . X\n    ...gg..\n    ")
    env.reset(seed=0)
    assert env.scene()["shelves"] == [[0, 0], [0, 6], [1, 0], [1, 6]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": ["xxx."]}, "needs a goal"),
        ({"map": ["x..g"]}, "two or more bays"),
        ({"map": ["xxPg"]}, "letters 'P'"),
        ({"map": "xxx\n.g\n"}, "line 2 has 2 cells"),
        ({"map": Maze()}, "needs a goal"),
        ({"map": ["xx#g"], "num_agents": 4, "num_requests": 1}, "4 agents do not fit on 3"),
        ({"shelf_columns": 2}, "must be odd"),
        ({"shelf_columns": 1}, "two or more bays"),
        ({"shelf_rows": 500}, "at most 512"),
        ({"num_requests": 0}, "num_requests must be"),
        ({"num_requests": 32}, "fewer requests than the 32 shelves"),
        ({"num_agents": 32}, "by default is num_agents"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make("warehouse", **options)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"shelves": [[3, 0], [3, 1]]}, "must have 3 entries"),
        ({"requests": []}, "must have 1 entries"),
        ({"shelves": [[3, 0], [3, 1], [3, 1]]}, "twice"),
        ({"requests": [[0, 0]]}, "where no shelf is"),
        ({"agents": [at(0, 0, loaded=True), {}]}, "no shelf on its cell"),
        ({"shelves": [[3, 0], [3, 1], [0, 0]]}, "no bay"),
    ],
)
def test_a_bad_scene_is_refused(scene, message):
    with pytest.raises(ValueError, match=message):
        make("warehouse", map=OPEN, num_requests=1).reset(options={"scene": scene})
