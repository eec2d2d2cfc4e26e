"""Stacks, the global state and the search, each against a plain calculation."""

from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pz_gridworlds import Camera, Maze, Overhead, engine
from pz_gridworlds.engine.runtime.simulation import simulation_of

from ..helpers import examples, make, make_batch, play


@pytest.mark.parametrize(("mode", "stack"), [("rgb", 4), ("rgb", 3), ("grey", 5), ("rgb", 9)])
@examples(10)
@given(seed=st.integers(0, 999), reach=st.tuples(*[st.integers(0, 9)] * 3), scale=st.integers(1, 2))
def test_a_stack_is_the_last_frames_side_by_side(mode, stack, seed, reach, scale):
    sensors = {f"{n}": Camera(*reach, mode=mode, scale=scale, stack=n) for n in (1, stack)}
    env = make("harvest", observation=sensors, colour_mode="random", max_cycles=12)
    for _ in range(2):
        seen = [env.reset(seed)[0], *(result[0] for result in play(env, 12, seed))]
        frames = deque([seen[0]["agent_1"]["1"]] * stack, stack)
        for each in seen:
            frames.append(each["agent_1"]["1"])
            np.testing.assert_equal(each["agent_1"][f"{stack}"], np.concatenate(frames, axis=2))


@examples(25)
@given(seed=st.integers(0, 999), height=st.integers(7, 20), width=st.integers(7, 50))
def test_the_state_shows_the_scene(seed, height, width):
    maze = Maze(height, width, apple_patches=3)
    options = {"num_agents": 4, "timeout_steps": 3, "observation": Overhead(mode="symbolic")}
    batch, rng = make_batch("harvest", 3, map=maze, **options), np.random.default_rng(seed)
    batch.reset(seed)
    for _ in range(10):
        seen, *_, infos = batch.step(batch.sample_actions(rng))
    for world, state in enumerate(batch.state()):
        scene, wanted = batch.scene(world), np.zeros((height, width, 4), np.uint8)
        wanted[..., 1] = np.array([list(row) for row in scene["map"]]) == "@"
        for row, col in scene["apples"]:
            wanted[row, col, 1] = 3
        for agent in (agent for agent in scene["agents"] if not agent["away"]):
            wanted[agent["row"], agent["col"], 2] = 1 + engine.DIRECTIONS.index(agent["facing"])
        np.testing.assert_equal(state[..., 1:], wanted[..., 1:])
        for view in seen[world][infos["alive"][world]]:
            np.testing.assert_equal(state[..., :1], view)


@given(seed=st.integers(0, 999), limit=st.integers(1, 150), rarity=st.integers(2, 200))
def test_the_search_is_breadth_first(seed, limit, rarity):
    env = make("lasertag", map=Maze(11, 13))
    env.reset(seed)
    w = simulation_of(env).worlds[0]
    start, first = w.agents[0].cell, engine.below(SimpleNamespace(stream=w.stream), 4)

    def plain():
        ways, queue = {start: None}, deque([start])
        while queue and len(ways) < limit:
            here = queue.popleft()
            for direction in ((first + quarter) % 4 for quarter in range(4)):
                cell = engine.neighbour(w, here, direction)
                if cell not in ways and engine.is_walkable(w, None, cell):
                    ways[cell] = direction if here == start else ways[here]
                    queue.append(cell)
                    if cell % rarity == 0:
                        return ways[cell], len(ways)
        return engine.UNDECIDED, len(ways)

    found = engine.search(
        w, None, start, lambda w, _, c: c % rarity == 0, engine.is_walkable, limit
    )
    assert found == plain()
