"""Blocking ground, carried things, claimed letters and sensors, in a game of a user's own."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pytest
from gymnasium import spaces

from pz_gridworlds import Overhead, check_game, engine, register

from ..helpers import EXHAUSTIVE, at, step

POND, PARCEL = 3, 4


class Yard(engine.GridWorld):
    agents: engine.Span[engine.Carrier]


def reset(w):
    for agent in w.agents:
        if not agent.on_board:
            engine.place(w, agent, engine.pick(w, w.cells, engine.is_free))
        agent.facing = engine.UP


def walk_and_gather(w):
    for agent in w.agents:
        engine.move(w, agent, agent.action)
        if w.ground[agent.cell] == PARCEL and agent.holding == engine.NOTHING:
            agent.holding, w.ground[agent.cell] = PARCEL, engine.FLOOR


class YardGame(engine.GridGame):
    uses_spawn_points = False


KINDS = (
    engine.Kind("pond", (0, 0, 200), letter="P", blocks=True),
    engine.Kind(
        "parcel", (200, 0, 0), letter="o", carried=True, drawing=(engine.Block((9, 8, 7)),)
    ),
)
GAME = YardGame(
    name="yard",
    world=Yard,
    actions=IntEnum("Way", ["DOWN", "LEFT", "UP", "RIGHT"], start=0),
    reset=reset,
    step=walk_and_gather,
    observation=Overhead(mode="symbolic"),
    maps={"row": ["P.o.."]},
    look=engine.Look((*engine.basic_kinds(), *KINDS)),
)


def yard(**options):
    env = register(GAME).parallel_env(num_agents=1, **options)
    env.reset(0, {"scene": {"agents": [at(0, 1)]}})
    return env


def test_ground_blocks_and_a_carried_thing_shows_in_cameras_scenes_and_pictures():
    env = yard(render_mode="rgb_array")
    seen = [
        step(env, way)[0][0].ravel().tolist() for way in (engine.LEFT, engine.RIGHT, engine.RIGHT)
    ]
    assert seen == [[POND, 5, PARCEL, 0, 0], [POND, 0, 6, 0, 0], [POND, 0, 0, 6, 0]]
    assert env.scene()["agents"] == [at(0, 3, holding="parcel")]
    assert (env.render() == (9, 8, 7)).all(axis=2).sum() > 1000
    assert env.reset(0, {"scene": env.scene()})[0]["agent_0"].ravel().tolist() == seen[-1]
    with pytest.raises(ValueError, match="where nobody can stand"):
        env.reset(0, {"scene": {"agents": [at(0, 0)]}})


@EXHAUSTIVE
def test_it_passes_the_checks():
    check_game(GAME, steps=30)


def read_column(w, agent, sensor, out):
    engine.fill(out, 0)
    out[len(out) - 1] = engine.row_col(w, agent.cell)[1]


@pytest.mark.parametrize(
    "kind",
    [np.int16, *(pytest.param(t, marks=EXHAUSTIVE) for t in (np.bool_, np.int64, np.float64))],
)
def test_a_sensor_may_have_any_shape_and_type(kind, tmp_path):
    @dataclass(frozen=True)
    class Column(engine.NumberSensor):
        dtype = kind

        def frame_space(self, game, options):
            return spaces.Box(0, 1 if kind is np.bool_ else 2, (1, 2, 2, 3), kind)

        def reading(self, game):
            return engine.kernel(read_column)

    env = yard(observation=Column(stack=2), render_mode="rgb_array")
    seen = [step(env, engine.RIGHT)[0][0] for _ in range(2)]
    assert (seen[0].shape, seen[0].dtype) == ((2, 2, 2, 3), kind)
    assert env.observation_space("agent_0").contains(seen[1])
    assert np.array_equal([s[:, -1, -1, -1] for s in seen], np.array([[1, 2], [2, 2]], kind))
    env.render()
    training = pytest.importorskip("pz_gridworlds.training.runs", reason="needs the train extra")
    recipe = {"worlds": 4, "hidden": 4}
    assert training.train(GAME, 10, tmp_path, observation=Column(), recipe=recipe)["steps"] > 10
