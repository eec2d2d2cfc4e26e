"""The sensors of collision avoidance, against slow versions written from the rule book."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pz_gridworlds import Camera, Laser, Occupancy, Overhead, Vector

from ..helpers import disc, make, play, staged

GAME = "collision_avoidance"
WALLS = np.kron(np.random.default_rng(0).random((16, 16)) < 0.06, np.ones((10, 10), bool))
IMAGE = np.where(WALLS, 0, 255).astype(np.uint8)
GOAL, FIRST_AGENT = 3, 4


def positions(seeds=6, **options):
    """Each agent's observation and record, with everyone's, a few steps into some episodes."""
    env = make(GAME, num_agents=7, fixed_roster=True, **options)
    for seed in range(seeds):
        env.reset(seed=seed)
        observations, discs = play(env, 4, seed)[-1][0], env.scene()["agents"]
        yield from (
            (seen, own, discs) for seen, own in zip(observations.values(), discs, strict=True)
        )


def vectors(d):
    return (complex(d[x], d[y]) for x, y in (("px", "py"), ("gx", "gy"), ("vx", "vy")))


def time_to_impact(offset, velocity, radii):
    if abs(offset) <= radii:
        return 0
    terms = [
        abs(velocity) ** 2,
        2 * (offset * velocity.conjugate()).real,
        abs(offset) ** 2 - radii**2,
    ]
    return min((t.real for t in np.roots(terms) if t.imag == 0 and t.real > 0), default=math.inf)


@pytest.mark.parametrize("order", ["closest_first", "closest_last", "time_to_impact"])
@pytest.mark.parametrize(("rows", "horizon"), [(6, math.inf), (2, math.inf), (3, 6.0), (9, 4.0)])
def test_neighbours(order, rows, horizon):
    for seen, own, discs in positions(20, order=order, max_observed=rows, sensing_horizon=horizon):
        here, goal, velocity = vectors(own)
        to_ego, found = abs(goal - here) / (goal - here), []
        for other in discs:
            there, _, moving = vectors(other)
            if other is not own and abs(there - here) <= horizon:
                radii, p, v = (
                    own["radius"] + other["radius"],
                    (there - here) * to_ego,
                    moving * to_ego,
                )
                time = (
                    time_to_impact(there - here, moving - velocity, radii) if "time" in order else 0
                )
                row = [p.real, p.imag, v.real, v.imag, other["radius"], radii, abs(p) - radii]
                found.append((time, round(row[6], 2), p.imag, row))
        kept = sorted(found)[:rows]
        if order != "closest_first":
            kept.sort(key=lambda entry: (-entry[0], -entry[1], entry[2]))
        bearing = np.angle(np.exp(1j * own["heading"]) * to_ego)
        wanted = [1, len(kept), abs(goal - here), bearing, own["pref_speed"], own["radius"]]
        wanted += [number for *_, row in kept for number in row] + [0] * 7 * (rows - len(kept))
        assert seen == pytest.approx(wanted, abs=1e-4)


def cell_of(x, y):
    return math.floor(80 - y / 0.1), math.floor(80 + x / 0.1)


def covered(d):
    row, col = cell_of(d["px"], d["py"])
    rows, cols = np.indices((160, 160))
    inside = (rows - row) ** 2 + (cols - col) ** 2 < (d["radius"] / 0.1) ** 2
    return inside & (0 <= row < 160 and 0 <= col < 160)


def test_the_laser_and_the_occupancy_grid():
    sensors = {"laser": Laser(beams=33), "grid": Occupancy()}
    for seen, own, discs in positions(map=IMAGE, observation=sensors):
        occupied = np.logical_or.reduce([WALLS, *map(covered, discs)])
        top, left = np.add(cell_of(own["px"] - 2.5, own["py"] + 2.5), 400)
        np.testing.assert_equal(
            seen["grid"], np.pad(occupied, 400)[top : top + 50, left : left + 50]
        )

        blocked, ranges = np.pad(occupied & ~covered(own), 400), []
        for angle in own["heading"] + np.linspace(-math.pi / 2, math.pi / 2, 33):
            ray = [(0.1 * k * math.cos(angle), 0.1 * k * math.sin(angle)) for k in range(60)]
            cells = (cell_of(own["px"] + x, own["py"] + y) for x, y in ray)
            ranges.append(
                next((0.1 * k for k, (r, c) in enumerate(cells) if blocked[r + 400, c + 400]), 6)
            )
        assert seen["laser"][0] == pytest.approx(ranges, abs=1e-5)


def test_the_newest_scan_comes_first():
    env = make(GAME, observation=Laser(beams=16), map="pillars", fixed_roster=True)
    scans = [env.reset(seed=0)[0]["agent_0"]] + [result[0]["agent_0"] for result in play(env, 3)]
    np.testing.assert_equal(scans[0], [scans[0][0]] * 3)
    np.testing.assert_equal(scans[3], [scans[3][0], scans[2][0], scans[1][0]])
    assert (scans[3][0] != scans[3][2]).any()


@pytest.mark.parametrize("rotate", [True, False])
def test_the_camera(rotate):
    camera = Camera(9, 4, 6, rotate, mode="symbolic")
    for seen, own, discs in positions(map=IMAGE, observation=camera):
        rows, cols = np.indices((14, 13))
        up = np.exp(1j * own["heading"]) if rotate else 1j
        centres = next(vectors(own)) + 0.4 * up * (9 - rows - 1j * (cols - 6))
        cells = np.array([cell_of(c.real, c.imag) for c in centres.ravel()]) + 400
        wanted = np.pad(WALLS, 400)[tuple(cells.T)].reshape(14, 13).astype(int)
        for index, other in enumerate(discs):
            offset = (centres - next(vectors(other))) / up
            holds_its_centre = np.maximum(abs(offset.real), abs(offset.imag)) < 0.2
            wanted[(abs(offset) < other["radius"]) | holds_its_centre] = FIRST_AGENT + index
        is_goal = seen[..., 0] == GOAL
        assert is_goal.sum() <= 1
        np.testing.assert_equal(seen[..., 0][~is_goal], wanted[~is_goal])


def test_where_cameras_show_the_goal():
    sensors = {"near": Camera(mode="symbolic"), "map": Overhead(mode="symbolic"), "self": Vector()}
    agents = [disc(0.2, 0.2, 2.2, 1.0, heading=0.0), disc(-5.0, 0.2, -5.0, -7.0, heading=0.0)]
    near, far = staged(GAME, agents, observation=sensors).first_observations.values()
    assert np.argwhere(near["near"][..., 0] == GOAL).tolist() == [[2, 5]]  # 2 m ahead, 0.8 m left
    assert np.argwhere(far["near"][..., 0] == GOAL).tolist() == [[7, 14]]  # on the right border
    assert np.argwhere(near["map"][..., 0] == GOAL).tolist() == [[17, 25]]


def plain_scans(scene, walls, size, laser, grid):
    """Every sample of every beam, and every cell, straight from the manual."""
    side = len(walls)

    def cell(x, y):
        return np.floor(side / 2 - y / size).astype(int), np.floor(side / 2 + x / size).astype(int)

    def within(cells, rows, cols):
        is_on = (rows >= 0) & (rows < side) & (cols >= 0) & (cols < side)
        return is_on & cells[rows.clip(0, side - 1), cols.clip(0, side - 1)]

    shapes, indices = [], np.indices(walls.shape)
    for each in scene["agents"]:
        row, col = cell(each["px"], each["py"])
        inside = (indices[0] - row) ** 2 + (indices[1] - col) ** 2 < (each["radius"] / size) ** 2
        shapes.append(inside & (0 <= row < side and 0 <= col < side))
    occupied = np.logical_or.reduce([walls, *shapes])
    along = np.arange(math.ceil(laser.max_range / laser.sample_step - 1e-9)) * laser.sample_step
    for own, shape in zip(scene["agents"], shapes, strict=True):
        fan = laser.field_of_view * (np.arange(laser.beams) / (laser.beams - 1) - 0.5)
        cos, sin = (np.array([[f(own["heading"] + a)] for a in fan]) for f in (math.cos, math.sin))
        hits = within(occupied & ~shape, *cell(own["px"] + along * cos, own["py"] + along * sin))
        ranges = np.where(hits.any(axis=1), along[hits.argmax(axis=1)], laser.max_range)
        half = grid.cells * size / 2
        corner = np.reshape(cell(own["px"] - half, own["py"] + half), (2, 1, 1))
        yield ranges.astype(np.float32), within(occupied, *(corner + np.indices([grid.cells] * 2)))


@pytest.mark.filterwarnings("ignore:.*map")
@given(
    seed=st.integers(0, 2**32),
    size=st.sampled_from([0.05, 0.1, 0.37]),
    density=st.sampled_from([0, 0.001, 0.02]),
    view=st.sampled_from([0, 1, math.pi, 2 * math.pi]),
    sample_step=st.sampled_from([0.03, 0.1, 0.7]),
)
def test_the_scanners_equal_plain_ones_on_random_scenes(seed, size, density, view, sample_step):
    rng, side = np.random.default_rng(seed), 61
    walls = rng.random((side, side)) < density
    laser = Laser(int(rng.integers(2, 200)), view, rng.uniform(0.5, 8), sample_step, stack=1)
    grid = Occupancy(int(rng.integers(2, 80)))
    options = {"map": walls if walls.any() else None, "map_cells": side, "map_resolution": size}
    env = make(GAME, num_agents=6, observation={"laser": laser, "grid": grid}, **options)
    places = rng.uniform(-0.6, 0.6, (6, 2)) * side * size
    discs = [
        {"px": x, "py": y, "gx": 99, "gy": 99, "heading": rng.uniform(-4, 4), "radius": radius}
        for (x, y), radius in zip(places, rng.choice([0.01, 0.3, 0.5, 1.1], 6), strict=True)
    ]
    seen = env.reset(0, {"scene": {"agents": discs}})[0].values()
    for own, wanted in zip(seen, plain_scans(env.scene(), walls, size, laser, grid), strict=True):
        np.testing.assert_equal((own["laser"][0], own["grid"]), wanted)
