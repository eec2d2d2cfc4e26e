"""The searches on bitboards, against the breadth-first search that defines them."""

from enum import IntEnum

import numpy as np
import pytest

from pz_gridworlds import Vector, engine
from pz_gridworlds.engine import Info, Kind, Span, kernel
from pz_gridworlds.environments.batch import BatchEnv
from pz_gridworlds.environments.parallel import GameEnv

GOAL, ROCK, MUD = 3, 4, 5
FIGURES = ("way", "plain_way", "room", "plain_room", "picky_way", "plain_picky_way")


class Walker(engine.GridAgent):
    way: Info[int]
    plain_way: Info[int]
    room: Info[int]
    plain_room: Info[int]
    picky_way: Info[int]
    plain_picky_way: Info[int]


class Field(engine.GridWorld):
    agents: Span[Walker]


@kernel
def is_goal(w, agent, cell):
    return w.ground[cell] == GOAL


@kernel
def can_cross(w, agent, kind):
    return kind != (MUD, engine.FLOOR, GOAL)[agent.index]


@kernel
def can_enter(w, agent, cell):
    return engine.is_walkable(w, agent, cell) and can_cross(w, agent, w.ground[cell])


@kernel
def never(w, agent, cell):
    return False


@kernel
def reset(w):
    for agent in w.agents:
        engine.place(w, agent, engine.pick(w, w.cells, engine.is_free))
        agent.facing = engine.UP


@kernel
def step(w):
    goals, obstacles = engine.random(w) ** 4, engine.uniform(w, 0, 0.5)
    for cell in w.cells:
        plain = MUD if engine.chance(w, 0.3) else engine.FLOOR
        w.ground[cell] = GOAL if engine.chance(w, goals) else plain
        if engine.occupant(w, cell) == engine.NOBODY and engine.chance(w, obstacles):
            w.ground[cell] = ROCK if engine.chance(w, 0.5) else engine.WALL
    for agent in w.agents:
        stream, limit = w.stream, 1 + engine.below(w, len(w.cells))
        w.stream = stream
        agent.way = engine.way_to_kind(w, agent, GOAL)
        w.stream = stream
        agent.plain_way = engine.way_to(w, agent, is_goal)
        agent.room = engine.room_at(w, agent.cell, limit)
        found = engine.search(w, agent, agent.cell, never, engine.is_walkable, len(w.cells))[1]
        agent.plain_room = min(found, limit)
        agent.facing = engine.below(w, 4)
        agent.picky_way = engine.way_over(w, agent, GOAL, can_cross, agent.facing)
        agent.plain_picky_way = engine.way_ahead(w, agent, is_goal, can_enter)


GAME = engine.GridGame(
    name="floods",
    summary="A new field in each step",
    options=engine.GridOptions,
    world=Field,
    actions=IntEnum("Action", ["STAY", "REST"], start=0),
    reset=reset,
    step=step,
    observation=Vector(),
    maps={"field": ["PPP", "P.."]},
    look=engine.Look(
        kinds=(
            *engine.basic_kinds(),
            Kind("goal", (0, 200, 0), letter="g"),
            Kind("rock", (90, 90, 90), letter="r", blocks=True),
            Kind("mud", (90, 60, 0), letter="m"),
        )
    ),
)


def options_for(height, width):
    return GAME.make_options(num_agents=3, map=["P" * width] * height)


def assert_agree(steps):
    way, plain_way, room, plain_room, picky_way, plain_picky_way = (
        np.array([each[k] for each in steps]) for k in FIGURES
    )
    np.testing.assert_equal(way, plain_way)
    np.testing.assert_equal(room, plain_room)
    np.testing.assert_equal(picky_way, plain_picky_way)
    assert {*picky_way.flat} == {engine.UNDECIDED, *range(4)}
    assert {*way.flat} == {engine.UNDECIDED, *range(4)}


# With its margin, a map has (height + 4) * (width + 2) + 2 cells. Bitboards take 64 to 1,024 of
# them, and rows of up to 63. These sizes lie on either side of each limit.
@pytest.mark.parametrize(
    "size", [(2, 8), (3, 7), (5, 12), (12, 61), (12, 62), (69, 12), (70, 12), (21, 21)], ids=str
)
def test_compiled(size):
    batch = BatchEnv(GAME, options_for(*size), num_worlds=32)
    batch.reset(seed=0)
    assert_agree([batch.step(batch.sample_actions(0))[-1] for _ in range(20)])


def test_interpreted():
    env = GameEnv(GAME, options_for(6, 13), compiled=False)
    env.reset(seed=0)
    steps = [env.step(dict.fromkeys(env.agents, 0))[-1] for _ in range(40)]
    assert_agree([infos for each in steps for infos in each.values()])
