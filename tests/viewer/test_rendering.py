"""Pictures, without a window."""

import os
import pickle

import numpy as np
import pygame
import pytest
from pettingzoo.test import render_test

from pz_gridworlds import Camera, Laser, Occupancy, Overhead, Vector
from pz_gridworlds.engine.definition.look import agent_colour
from pz_gridworlds.viewer import Trajectories

from ..helpers import (
    ROOT,
    at,
    by_chance,
    disc,
    few,
    make,
    make_batch,
    module,
    play,
    python,
    room,
    same,
    staged,
    step,
)

HEADLESS = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "SDL_VIDEODRIVER"}


def count(picture, colour):
    return (picture == colour).all(axis=-1).sum()


@few("lasertag")
def test_pettingzoos_render_test(game, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    render_test(lambda render_mode: module(game).env(render_mode=render_mode))


def test_frames_differ_and_open_no_window():
    code = """
import pygame
from tests.helpers import GAMES, make, play
for game in GAMES:
    env = make(game, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    play(env, 3)
    board = slice(0, -260)
    assert (before[:, board] != env.render()[:, board]).any() and before.std() > 20
print(pygame.display.get_init())
"""
    assert python(code, cwd=ROOT, env=HEADLESS).endswith("False")


@few("harvest")
def test_rendering_never_changes_an_episode(game):
    sensors = {"view": Camera(stack=2), "self": Vector(stack=2)}
    watched, plain = (make(game, observation=sensors, render_mode=m) for m in ("rgb_array", None))
    for env in (watched, plain):
        env.reset(seed=0)
    for turn in range(15):
        watched.render()
        assert same(play(watched, 1, turn), play(plain, 1, turn))
    assert same(pickle.loads(pickle.dumps(watched)).scene(), plain.scene())


def test_every_agent_is_drawn_in_its_colour(game):
    env = make(game, render_mode="rgb_array")
    env.reset(seed=0)
    board = env.render()[:, :-260]
    assert all(count(board, agent_colour(env.team_of(agent))) > 30 for agent in env.agents)


def test_the_panel_shows_what_the_agent_observes():
    env = make("harvest", render_mode="rgb_array")
    seen, panel = env.reset(seed=0)[0]["agent_0"], env.render()[:, -250:]
    enlarged = seen.repeat(15, 0).repeat(15, 1)
    corners = np.argwhere((panel[:-225, :-224] == seen[0, 0]).all(axis=-1))
    assert any(same(panel[r : r + 225, c : c + 225], enlarged) for r, c in corners)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("snake", {"height": 400, "width": 512, "num_agents": 60}),
        ("harvest", {"map": ["P" * 512], "observation": Overhead(mode="symbolic")}),
        (
            "harvest",
            {"map": room(3, 3), "num_agents": 1, "observation": Camera(0, 0, 0, mode="grey")},
        ),
        ("harvest", {"observation": {str(k): Vector() for k in range(60)}}),
        ("lasertag", {"preset": "squads"}),
        (
            "collision_avoidance",
            {"map": "pillars", "observation": {"a": Laser(), "b": Occupancy()}},
        ),
        ("collision_avoidance", {"num_agents": 100, "min_agents": 50}),
    ],
)
def test_unusual_games_can_be_drawn(game, options):
    env = make(game, render_mode="rgb_array", **options)
    env.reset(seed=0)
    first = env.render()
    play(env, 3)
    assert env.render().shape == first.shape
    assert count(first, agent_colour(0)) > 0


def test_a_far_flung_disc_beside_walls_can_be_drawn():
    agents = [disc(9000, -9000, 0, 0, radius=0.001), disc(0, 0, 1, 1, radius=100)]
    env = staged("collision_avoidance", agents, map="pillars", render_mode="rgb_array")
    assert count(env.render(), agent_colour(1)) > 0


def test_tiles(game):
    batch = make_batch(game, 6, render_mode="rgb_array", **by_chance(game))
    batch.reset(seed=0)
    picture = batch.render(rows=2, cols=3)[8:, 8:]
    tiles = [tile for row in np.split(picture, 2) for tile in np.split(row, 3, axis=1)]
    assert len({tile.tobytes() for tile in tiles}) == 6
    assert batch.render(rows=1).shape[1] > 2 * batch.render(rows=1).shape[0]
    with pytest.raises(ValueError, match="rows"):
        batch.render(rows=0)


def test_environments_outlive_each_other_and_pygames_quit(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    envs = [make("lasertag", render_mode=mode) for mode in ("human", "human", "rgb_array")]
    for env in envs:
        env.reset(seed=0)
    before = envs[2].render()
    envs[0].close()
    assert pygame.display.get_init()
    pygame.quit()
    assert len(play(envs[1], 2)) == 2
    assert same(envs[2].render(), before)
    envs[1].close()


def test_ansi():
    env = make("lasertag", map=["****", "*P.*", "****"], num_agents=1, render_mode="ansi")
    env.reset(options={"scene": {"agents": [{"row": 1, "col": 1, "facing": "up"}]}})
    assert env.render() == "####\n#0.#\n####\n\n. floor  # wall\n0: at 1 1, facing up, health 100%"


@pytest.mark.parametrize(
    ("game", "agents", "scene", "lines"),
    [
        (
            "kitchen",
            [at(1, 1, "left", holding="dish"), {}],
            {},
            ["0: at 1 1, facing left, holding dish"],
        ),
        (
            "foraging",
            [{"row": 0, "col": 1, "level": 2}],
            {"food": [[3, 4, 1]]},
            [". floor  o food", "food at 3 4: 1", "0: at 0 1, level 2"],
        ),
        (
            "matrix",
            [at(1, 1, inventory=[7, 1]), {}],
            {},
            ["0: at 1 1, facing up, 7 of resource 0, 1 of resource 1"],
        ),
    ],
)
def test_ansi_has_loads_and_levels(game, agents, scene, lines):
    text = staged(game, agents, scene=scene, render_mode="ansi").render()
    assert {*lines} <= {*text.splitlines()}


@pytest.mark.parametrize(
    ("style", "places", "labels"),
    [("discs", [0, 0.4, 0.8, 1.2, 1.6, 2.0], ["0.0", "1.5", "2.0"]), ("dots", [2.0], ["2.0"])],
)
def test_trajectory_plots(style, places, labels):
    env = staged("collision_avoidance", [disc(0, 0, 2.15, 0)], dt=0.1, map="pillars")
    paths = Trajectories(env, style)
    paths.add()
    while env.agents:
        step(env, 2)
        paths.add()
    (axes,) = paths.figure().axes
    assert [patch.center[0] for patch in axes.patches] == pytest.approx(places)
    assert {patch.radius for patch in axes.patches} == {0.5}
    assert [text.get_text() for text in axes.texts] == labels
    assert (len(axes.images), axes.get_aspect()) == (1, 1)


def test_a_plot_of_soccer_shows_the_whole_pitch_and_the_balls_path():
    env = make("soccer")
    paths = Trajectories(env)
    with pytest.raises(RuntimeError, match="nothing to plot"):
        paths.figure()
    env.reset(seed=0)
    paths.add()
    (axes,) = paths.figure().axes
    assert (axes.get_xlim(), axes.get_ylim()) == ((-16, 16), (-8, 8))
    ball = env.scene()["ball"]
    (dashed,) = (line for line in axes.lines if line.get_linestyle() == "--")
    assert dashed.get_xydata().tolist() == [pytest.approx([ball["x"], ball["y"]])]


def test_what_a_player_of_the_matrix_has_gathered_is_drawn_beside_it():
    def board(inventory):
        agents = [at(2, 2, "down", inventory=inventory), at(1, 5)]
        hall = ["@@@@@@@", "@P...P@", "@.....@", "@.....@", "@@@@@@@"]
        return staged("matrix", agents, map=hall, render_mode="rgb_array").render()[:, :-260]

    rows, cols = np.nonzero((board([7, 1]) != board([8, 1])).any(axis=-1))
    assert 0 < max(np.ptp(rows), np.ptp(cols)) < 30  # one digit


def test_plain_pygame_is_named_with_its_repair():
    code = """
import pygame, pytest
del pygame.IS_CE
from pz_gridworlds import harvest_v0
env = harvest_v0.parallel_env(render_mode="rgb_array")
env.reset()
print(pytest.raises(ImportError, env.render).value)
"""
    assert "pip install --force-reinstall pygame-ce" in python(code)
