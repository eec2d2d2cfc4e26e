"""A scene keeps whatever a game adds to its worlds, without being asked."""

import json
from dataclasses import replace

import pytest

from pz_gridworlds import register
from pz_gridworlds.engine import GridGame

from ..helpers import at, step
from .games import written

LEFT, UP, RIGHT = 1, 2, 3


def reloaded(factories, env):
    twin = factories.parallel_env()
    twin.reset(seed=99, options={"scene": json.loads(json.dumps(env.scene()))})
    return twin


def started(factories):
    env = factories.parallel_env()
    env.reset(seed=0, options={"scene": {"agents": [at(1, 1), at(2, 3)]}})
    return env


def test_fields_survive_though_reset_sets_them(tmp_path):
    game = written(
        tmp_path,
        agent=["keys: Info[int]", "mood: Literal['calm', 'cross']", "bag: Span[float]"],
        world=["turns: int", "bag: IntList"],
        reset=["agent.keys = 10", "w.bag.append(agent.index)"],
        step=[
            "agent.keys += 1",
            "agent.mood = 'cross'",
            "agent.bag[1] += 0.5",
            "w.turns += 1",
            "w.bag[0] += 1",
        ],
    )
    env = started(game)
    step(env, UP, RIGHT)
    twin = reloaded(game, env)
    assert [info["keys"] for info in step(twin, UP, RIGHT)[4]] == [12, 12]
    scene = twin.scene()
    assert scene["agents"][0] == at(1, 1, keys=12, mood="cross", bag=[0, 1, 0])
    assert (scene["turns"], scene["bag"]) == (4, [4, 1])


def test_kinds_without_a_key_and_broken_walls_survive(tmp_path):
    game = written(
        tmp_path,
        reset="w.ground[pick(w, w.cells, is_free)] = DOOR",
        step=[
            "w.ground[agent.cell] = FLOOR",
            "w.ground[cell_at(w, 0, 1)] = FLOOR",
            "mark(w, cell_at(w, 2, 1), FLASH)",
        ],
    )
    env = started(game)
    step(env, RIGHT, RIGHT)  # onto the key
    assert env.scene()["cells"]["floor"] == [[0, 1], [1, 2]]
    assert reloaded(game, env).state().tolist() == env.state().tolist()


def test_an_agent_that_has_left_stays_away(tmp_path):
    game = written(
        tmp_path, step="if agent.index and agent.on_board: terminate(agent); remove(w, agent)"
    )
    env = started(game)
    step(env, UP, UP)
    twin = reloaded(game, env)
    assert (twin.agents, twin.scene()) == (["agent_0"], env.scene())


def test_a_game_that_saves_a_field_itself_must_say_so(tmp_path):
    class Worded(GridGame):
        def scene(self, w, options):
            return super().scene(w, options) | {"turns": f"{w.turns} so far"}

    plain = written(tmp_path, world="turns: int", step="w.turns += 1").parallel_env().game
    game = register(
        Worded(**{k: v for k, v in vars(replace(plain, name="worded")).items() if k != "letters"})
    )
    env = started(game)
    with pytest.raises(TypeError, match=r"'turns'.*declare that class with managed=True"):
        env.scene()


@pytest.mark.parametrize("hook", ["state", "scene_fields", "options_over", "always_ends"])
def test_a_hook_that_is_no_longer_called_is_refused(tmp_path, hook):
    plain = written(tmp_path).parallel_env().game
    fields = {name: value for name, value in vars(plain).items() if name != "letters"}
    with pytest.raises(TypeError, match=rf"Old\.{hook} is no longer used"):
        type("Old", (GridGame,), {hook: lambda *_: None})(**fields)


@pytest.mark.parametrize("name", ["device", "algorithm", "reward", "scenario", "seed"])
def test_an_option_named_like_one_of_our_keywords_is_refused(tmp_path, name):
    with pytest.raises(RuntimeError, match=f"Options.{name}: that is a keyword"):
        written(tmp_path, options=f"{name}: int = 0")


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"agents": [{"keys": 4}, {}]}, r"keys of agent_0 must be between 0 and 3"),
        ({"agents": [{}, {"wide": 256}]}, "between 0 and 255"),
        ({"agents": [{"keys": 1.5}, {}]}, "whole number"),
        ({"bag": [1, 2, 3, 4]}, "length of bag"),
        ({"cells": {"key": [[9, 9]]}}, "row of key"),
        ({"cells": {"kye": []}}, "Did you mean 'key'"),
        ({"endings": ["won", None]}, "Unknown ending"),
    ],
)
def test_a_bad_value_is_refused(tmp_path, scene, message):
    fields = ["keys: Annotated[int, Range(0, 3)]", "wide: Byte"]
    env = written(tmp_path, agent=fields, world="bag: IntList").parallel_env()
    with pytest.raises((TypeError, ValueError), match=message):
        env.reset(options={"scene": scene})
