"""Cameras on grids, against a slow version that knows only the scene and the map."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pz_gridworlds import Camera, Overhead, Vector, harvest_v0

from ..helpers import (
    FLOOR,
    OUTSIDE,
    WALL,
    at,
    examples,
    few,
    make,
    make_batch,
    plain,
    play,
    room,
    staged,
    step,
)
from ..invariants import STEPS

# The kinds of cell, as docs/sensors.md numbers them.
APPLE = FOOD = FACED = 3
KINDS = {"food": 3, "apples": 3, "waste": 5, "clean_beams": 8}
FIRST_AGENT = {"snake": 4, "lasertag": 5, "harvest": 9, "cleanup": 9}
MAPS = {
    "snake": room(19, 23, "*", "."),
    "lasertag": ["*" * 19, *["*P..*..P...*.P...P*", "*.......*.........*"] * 9, "*" * 19],
    "harvest": ["AAP @ PA AAAP  @AAAP", "A  P  AA @  AAA P  A"] * 9,
    "cleanup": ["HRP S PB", "RR@ SBBB", "RRP  PBB"] * 6,
}
QUARTER_TURNS = {"up": 0, "right": 1, "down": 2, "left": 3}


def slow_board(game, scene):
    letters = {"*": WALL, "@": WALL, "H": 4, "R": 4, "S": 6}
    board = np.array([[letters.get(letter, FLOOR) for letter in row] for row in MAPS[game]])
    for agent in scene["agents"] if game == "lasertag" else ():
        cell = tuple(np.add((agent["row"], agent["col"]), STEPS[agent["facing"]]))
        board[cell] = board[cell] or FACED
    for key, kind in (KINDS | {"beams": 4 if game == "lasertag" else 7}).items():
        for row, col in scene.get(key, ()):
            board[row, col] = max(board[row, col], kind)
    for index, agent in enumerate(scene["agents"]):
        for place, (row, col) in enumerate(agent.get("body", ())):
            board[row, col] = FIRST_AGENT[game] + 4 * index + (place == 0) + 2 * agent["boosting"]
        if agent.get("row") is not None:
            board[agent["row"], agent["col"]] = FIRST_AGENT[game] + index
    return board


def slow_view(board, agent, camera):
    shape = camera.in_front + camera.behind + 1, 2 * camera.side + 1
    if agent["facing"] is None:
        return np.full(shape, WALL)
    row, col = camera.at or (agent["body"][0] if "body" in agent else (agent["row"], agent["col"]))
    square = np.pad(board, 40, constant_values=OUTSIDE)[row : row + 81, col : col + 81]
    if camera.rotate and not camera.at:
        square = np.rot90(square, QUARTER_TURNS[agent["facing"]])
    return square[40 - camera.in_front : 41 + camera.behind, 40 - camera.side : 41 + camera.side]


reach = st.integers(0, 22)
cell = st.tuples(st.integers(0, 17), st.integers(0, 7))
cameras = st.builds(
    Camera, reach, reach, reach, st.booleans(), at=st.none() | cell, mode=st.just("symbolic")
)


@pytest.mark.parametrize("game", MAPS)
@examples(40)
@given(camera=cameras, seed=st.integers(0, 1000))
@few("snake", "harvest")
def test_views_agree_with_the_slow_version(game, camera, seed):
    sensors = {"camera": camera, "map": Overhead(mode="symbolic")}
    more = {"timeout_steps": 3} if game == "harvest" else {}
    env = make(game, map=MAPS[game], num_agents=7, observation=sensors, **more)
    observations, _ = env.reset(seed=seed)
    for turn in range(12):
        scene = env.scene()
        board = slow_board(game, scene)
        for name, agent in zip(env.possible_agents, scene["agents"], strict=True):
            seen = observations[name]
            np.testing.assert_equal(seen["camera"][..., 0], slow_view(board, agent, camera))
            np.testing.assert_equal(seen["map"][..., 0], board if agent["facing"] else WALL)
        observations = play(env, 1, seed + turn)[0][0]


@pytest.mark.parametrize("mode", ["rgb", "grey"])
@pytest.mark.parametrize(("game", "count"), [(g, 7) for g in MAPS] + [("lasertag", 36)])
def test_each_kind_has_one_colour_of_its_own(game, count, mode):
    sensors = {"kinds": Camera(mode="symbolic"), "pixels": Camera(mode=mode)}
    env = make(game, map=MAPS[game], num_agents=count, observation=sensors)
    env.reset(seed=0)
    views = [seen for result in play(env, 60) for seen in result[0].values()]
    pixels = np.concatenate([np.dstack([v["kinds"], v["pixels"]]) for v in views])
    pairs = np.unique(pixels.reshape(-1, pixels.shape[-1]), axis=0)
    assert len(set(pairs[:, 0])) == len(pairs) > count
    if game in ("harvest", "cleanup"):  # there, what is off the map looks like floor
        pairs = pairs[pairs[:, 0] != OUTSIDE]
    assert len(np.unique(pairs[:, 1:], axis=0)) == len(pairs)


@pytest.mark.parametrize("mode", ["rgb", "grey", "symbolic"])
@pytest.mark.parametrize(("scale", "stack"), [(1, 3), (3, 1), (6, 4), (2, 7)])
def test_scale_and_stack_through_restarts_and_time_outs(mode, scale, stack):
    sensors = {
        "plain": Camera(4, 1, 3, mode=mode),
        "big": Camera(4, 1, 3, mode=mode, scale=scale, stack=stack),
    }
    sensors |= {"vector": Vector(), "vectors": Vector(stack=stack)}
    batch = make_batch(
        "harvest", 3, map="garden", max_cycles=9, timeout_steps=3, observation=sensors
    )
    seen, _ = batch.reset(seed=0)
    rng, restarted, frames = np.random.default_rng(0), np.ones((3, 5), bool), {}
    for _ in range(30):
        for key in ("plain", "vector"):
            frames[key] = [*frames.get(key, [seen[key]] * stack)[1:], seen[key]]
            frames[key] = [frame.copy() for frame in frames[key]]
            for frame in frames[key]:
                frame[restarted] = seen[key][restarted]
        wanted = np.concatenate(frames["plain"], axis=-1).repeat(scale, 2).repeat(scale, 3)
        np.testing.assert_equal(seen["big"], wanted)
        np.testing.assert_equal(seen["vectors"], np.concatenate(frames["vector"], axis=-1))
        seen, *_, infos = batch.step(batch.sample_actions(rng))
        restarted = infos["world_done"][:, None] | ~infos["alive"]


@few("harvest")
def test_two_cameras_and_a_vector_stack_together(game):
    sensors = {"a": Camera(stack=4), "b": Camera(2, 2, 4, stack=4), "self": Vector(stack=4)}
    env = make(game, observation=sensors)
    env.reset(seed=0)
    numbers = make(game, observation=Vector(), **plain(game)).observation_space("agent_0").shape[0]
    for observations, *_ in play(env, 20):
        for agent, seen in observations.items():
            assert [v.shape for v in seen.values()] == [(15, 15, 12), (5, 9, 12), (4 * numbers,)]
            assert env.observation_space(agent).contains(seen)


@pytest.mark.parametrize(
    ("facing", "in_wide", "in_tall"),
    [
        ("up", (0, 5), (1, 2)),
        ("right", (1, 2), None),
        ("down", (4, 3), (5, 0)),
        ("left", (3, 6), None),
    ],
)
def test_an_apple_two_north_and_one_east(facing, in_wide, in_tall):
    sensors = {"wide": Camera(2, 2, 4, mode="symbolic"), "tall": Camera(3, 3, 1, mode="symbolic")}
    env = staged(
        "harvest",
        [at(5, 5, facing)],
        0,
        {"apples": [[3, 6]]},
        map=room(11, 11),
        observation=sensors,
    )
    wide, tall = (view[..., 0] for view in env.first_observations["agent_0"].values())
    assert (wide.shape, tall.shape) == ((5, 9), (7, 3))
    assert np.argwhere(wide == APPLE).tolist() == [list(in_wide)]
    assert np.argwhere(tall == APPLE).tolist() == ([list(in_tall)] if in_tall else [])


def test_relative_colours_tell_self_team_mate_and_other():
    options = {"map": room(3, 6), "num_teams": 2, "observation": Overhead(mode="symbolic")}
    env = staged("harvest", [at(1, col) for col in range(1, 5)], colour_mode="relative", **options)
    rows = [(seen[1, 1:5, 0] - 9).tolist() for seen in env.first_observations.values()]
    assert rows == [[0, 1, 2, 2], [1, 0, 2, 2], [2, 2, 0, 1], [2, 2, 1, 0]]


def test_random_colours_differ_between_agents_and_episodes():
    options = {"map": room(3, 6), "observation": Overhead(), "colour_mode": "random"}
    agents = [at(1, col) for col in range(1, 5)]
    rows = [
        staged("harvest", agents, s, **options).first_observations["agent_0"][1, 1:5]
        for s in range(9)
    ]
    assert all(len(np.unique(row, axis=0)) == 4 for row in rows)
    assert len(np.unique([row[0] for row in rows], axis=0)) > 3


def test_the_padding_value():
    env = staged("lasertag", [at(1, 1)], observation=Camera(3, 0, 0, padding_value=127))
    assert env.first_observations["agent_0"][:2].ravel().tolist() == [127] * 6


def test_the_vectors_of_grid_games():
    env = staged("lasertag", [at(1, 3, "left", hp=1)], max_cycles=10, observation=Vector())
    assert step(env, 0)[0][0] == pytest.approx([1 / 9, 3 / 9, 0, 1, 0, 0, 0.1, 0.5])
    env = staged("snake", [{"body": [[5, 10], [5, 9], [5, 8], [5, 7]]}], observation=Vector())
    assert env.first_observations["agent_0"] == pytest.approx([0.2, 0.4, 0, 0, 0, 1, 0, 4 / 625, 1])


def test_last_actions_and_who_is_in_view():
    sensors = {"actions": harvest_v0.LastActions(), "near": harvest_v0.InView(3, 1, 2, stack=2)}
    env = make(
        "harvest", map="garden", observation=sensors | {"view": Camera(3, 1, 2, mode="symbolic")}
    )
    before, _ = env.reset(seed=0)
    assert before["agent_0"]["actions"].tolist() == [4] * 4
    for actions in np.random.default_rng(0).integers(8, size=(50, 5)):
        now = step(env, *actions)[0]
        for seat, seen in enumerate(now):
            others = np.delete(range(5), seat)
            assert seen["actions"].tolist() == actions[others].tolist()
            assert seen["near"][4:].tolist() == np.isin(9 + others, seen["view"]).tolist()
            assert seen["near"][:4].tolist() == before[f"agent_{seat}"]["near"][4:].tolist()
        before = dict(zip(env.agents, now, strict=True))
