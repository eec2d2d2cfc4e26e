"""The real window on a virtual screen, with real key presses."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pygame
import pytest
from PIL import ImageGrab

from pz_gridworlds.policies import resolve
from pz_gridworlds.policies.match import Match
from pz_gridworlds.registry import find
from pz_gridworlds.viewer import Replay
from pz_gridworlds.viewer.play import Play, people
from pz_gridworlds.viewer.playback import Playback

from ..helpers import wait_until
from .test_recording import record
from .test_rendering import HEADLESS

# Keys, and the action number that the game's page gives for each.
COMMONS = {"Up": 2, "Down": 3, "Left": 6, "Right": 5, "comma": 0, "period": 1, "space": 7}
ORDERS = {
    "snake": {"Up": 2, "Left": 1, "Down": 0, "Right": 3},
    "lasertag": {"Up": 3, "Down": 4, "Left": 2, "Right": 1, "comma": 6, "period": 5, "space": 7},
    "harvest": COMMONS,
    "cleanup": COMMONS | {"Return": 8},
    "collision_avoidance": {"Up": 2, "Down": 6, "Left": 10, "Right": 8},
}


@pytest.fixture(scope="module")
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("driving a real window needs Xvfb and xdotool")
    line = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "1280x900x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@contextmanager
def window(display, *arguments):
    """Gives a function that runs xdotool. At the end, Esc must close the program cleanly."""
    env = HEADLESS | {"DISPLAY": display}

    def xdotool(*words):
        line = ["xdotool", *map(str, words)]
        return subprocess.run(line, env=env, capture_output=True, text=True).stdout.strip()

    line = [sys.executable, "-m", "pz_gridworlds", *map(str, arguments)]
    with subprocess.Popen(line, env=env, stderr=subprocess.PIPE, text=True) as program:
        try:
            search = ("search", "--onlyvisible", "--pid", program.pid)
            wait_until(lambda: program.poll() or xdotool(*search), 60)
            time.sleep(0.5)  # SDL may replace its first window when it starts to draw
            assert program.poll() is None, program.stderr.read()
            xdotool.window = found = wait_until(lambda: xdotool(*search))
            xdotool("windowmove", found, 0, 0, "mousemove", 50, 50, "windowfocus", "--sync", found)
            time.sleep(0.5)
            yield xdotool
            xdotool("key", "Escape")
            assert program.wait(30) == 0, program.stderr.read()
        finally:
            program.kill()


def frames(path):
    return [json.loads(line) for line in path.read_text().split("\n")[1:-1]]


def actions(path, agent):
    return [frame["actions"][agent] for frame in frames(path) if frame["step"]]


def test_the_agent_does_as_told(display, tmp_path, game):
    path = tmp_path / "played.jsonl"
    with window(
        display, "play", game, "--seat", "agent_1", "--seed", 0, "--record", path
    ) as xdotool:
        xdotool("key", "n")  # one step, which leaves it paused
        for key in ORDERS[game]:
            xdotool("key", key, "n")
    assert actions(path, "agent_1")[1:] == list(ORDERS[game].values())


def test_two_people_with_quick_taps_and_held_keys_in_real_time(display, tmp_path):
    path = tmp_path / "played.jsonl"
    with window(display, "play", "lasertag", "--players", 2, "--record", path) as xdotool:
        xdotool("key", "--delay", 0, "Left", "f", "Right", "q", "space")
        wait_until(lambda: len(frames(path)) > 6)
        xdotool("keydown", "w")
        wait_until(lambda: actions(path, "agent_1")[-3:] == [3, 3, 3])
        xdotool("keyup", "w")
    assert [action for action in actions(path, "agent_0") if action] == [2, 1, 7]
    assert [action for action in actions(path, "agent_1") if action][:3] == [7, 6, 3]


def test_speed_restart_first_person_and_resizing(display, tmp_path):
    path = tmp_path / "played.jsonl"

    def changes_the_screen(*words):
        before = np.asarray(ImageGrab.grab(xdisplay=display))
        xdotool(*words)
        return wait_until(
            lambda: (np.asarray(ImageGrab.grab(xdisplay=display)) != before).mean() > 0.02, 20
        )

    with window(display, "play", "harvest", "--set", "max_cycles=40", "--record", path) as xdotool:
        xdotool("key", "equal", "equal", "equal", "Up")
        wait_until(lambda: len(frames(path)) == 41)
        assert changes_the_screen("key", "r")
        assert changes_the_screen("key", "v")
        assert changes_the_screen("windowsize", xdotool.window, 700, 800)
        assert changes_the_screen("windowsize", xdotool.window, 200, 100)
    assert [frame["step"] for frame in frames(path)] == [*range(41), 0]
    with window(display, "replay", path) as xdotool:
        xdotool("key", "Home")
        assert changes_the_screen("key", "End")


def press(theatre, *keys, release=True):
    for kind in (pygame.KEYDOWN, pygame.KEYUP)[: 1 + release]:
        for key in keys:
            theatre.handle(pygame.Event(kind, key=key), (800, 600))


@pytest.fixture
def seated(monkeypatch):
    monkeypatch.setitem(os.environ, "SDL_VIDEODRIVER", "dummy")
    pygame.display.init()

    def seat(name, **options):
        game = find(name)
        chosen = game.make_options(**options)
        others = [resolve(game, None)] * (chosen.num_agents - 1)
        return Play(Match(game, chosen, [*people(1), *others], seed=0))

    return seat


def test_a_snake_goes_on_by_itself_and_boosts_the_way_it_faces(seated):
    play = seated("snake")
    facing = play.sim.agents["facing"][0, 0]
    play.advance()
    assert play.sim.agents["action"][0, 0] == facing
    press(play, pygame.K_SPACE)
    play.advance()
    assert play.sim.agents["action"][0, 0] == 4 + facing


def test_a_chord_steers_a_continuous_disc(seated):
    play = seated("collision_avoidance", action_mode="continuous")
    press(play, pygame.K_UP, pygame.K_LEFT, release=False)
    for _ in range(3):
        play.advance()
    assert play.sim.controls[0, 0].tolist() == [0.5, 1]


def test_the_close_button_ends_the_loop(seated):
    play = seated("lasertag")
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_n))
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE))
    play.run()
    assert play.sim.worlds[0].time == 1


def test_seeking_gives_the_picture_that_watching_would(tmp_path):
    record(tmp_path / "a.jsonl", "collision_avoidance")
    watched, sought = (Playback(Replay(tmp_path / "a.jsonl")) for _ in range(2))
    for _ in range(9):
        watched.advance()
    press(sought, pygame.K_END, pygame.K_HOME)
    sought.seek(9)
    first, second = (
        pygame.image.tobytes(each.picture.frame(), "RGB") for each in (watched, sought)
    )
    assert first == second
