"""Treasure hunt against its rule book."""

from collections import Counter

import pytest

from pz_gridworlds import evaluate, treasure_hunt_v0

from ..helpers import at, make, staged, step

YARD = ["*******", "*P...P*", "*..T..*", "*P...P*", "*******"]


@pytest.mark.parametrize(
    ("name", "figures"),
    [("small2", (9, 9, 4, 4, 0)), ("small3", (9, 16, 7, 4, 11)), ("small4", (14, 22, 14, 6, 20))],
)
def test_the_maps_have_the_published_figures(name, figures):
    rows = treasure_hunt_v0.GAME.maps[name]
    inner = Counter("".join(row[1:-1] for row in rows[1:-1]))
    assert (len(rows), len(rows[0]), inner["T"], inner["P"], inner["*"]) == figures
    plants = [(r, c) for r, row in enumerate(rows) for c, letter in enumerate(row) if letter == "T"]
    close = sum(
        a < b and max(abs(a[0] - b[0]), abs(a[1] - b[1])) <= 2 for a in plants for b in plants
    )
    assert close == {"small2": 4, "small3": 1, "small4": 0}[name]


@pytest.mark.parametrize("rate", [1, 253, 300])
def test_a_plant_can_be_picked_again_one_step_after_its_wait(rate):
    env = staged("treasure_hunt", [at(2, 2), at(2, 4)], map=YARD, refresh_rate=rate)
    paid = [turn for turn in range(2 * rate + 3) if step(env, 7, 7)[1] == [1, 1]]
    assert paid == [0, rate + 1, 2 * rate + 2]


@pytest.mark.parametrize(("pickers", "reward"), [(1, 1), (2, 1), (3, 0)])
def test_pickers(pickers, reward):
    env = staged("treasure_hunt", [at(2, 2), at(2, 4), at(1, 1)], map=YARD, pickers=pickers)
    assert step(env, 7, 7, 7)[1] == [reward] * 3


def test_following_works_half_of_the_time():
    env, followed = make("treasure_hunt", map=YARD), 0
    for seed in range(400):
        env.reset(seed, {"scene": {"agents": [at(1, 1, "right"), at(1, 2, "right")]}})
        step(env, 3, 3)
        followed += env.scene()["agents"][0]["col"] == 2
    assert 160 < followed < 240


def test_gatherers_come_close_to_what_the_smallest_map_can_yield():
    assert (
        140
        < evaluate("treasure_hunt", "gatherer", opponents=[], episodes=10)["total_return"]
        <= 160
    )


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"plants": [[1, 2]]}, "no T"),
        ({"agents": [at(2, 3), {}]}, "agent_0 on a ripe plant"),
        ({"rested": [-1]}, "rested"),
    ],
)
def test_a_bad_scene_is_refused(scene, message):
    with pytest.raises(ValueError, match=message):
        make("treasure_hunt", map=YARD).reset(options={"scene": scene})
