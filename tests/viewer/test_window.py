"""The real window on a virtual screen, with real key presses."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pygame
import pytest
from PIL import ImageGrab

from pz_gridworlds.viewer import Replay
from pz_gridworlds.viewer.loading import load_and_run
from pz_gridworlds.viewer.play import Play
from pz_gridworlds.viewer.playback import Playback

from ..helpers import EXHAUSTIVE, GAMES, few, plain, wait_until
from ..rooms.helpers import room_of
from .test_recording import record
from .test_rendering import HEADLESS

# Keys, and the action number that the game's page gives for each.
COMMONS = {"Up": 2, "Down": 3, "Left": 6, "Right": 5, "comma": 0, "period": 1, "space": 7}
ORDERS = {
    "treasure_hunt": {"Up": 3, "Left": 2, "comma": 6, "space": 7},
    "foraging": {"Up": 1, "Left": 3, "Down": 2, "space": 5},
    "matrix": {"Up": 1, "Left": 5, "period": 4, "space": 7},
    "kitchen": {"Up": 0, "Left": 3, "Down": 1, "Right": 2, "space": 5},
    "warehouse": {"Up": 1, "Left": 2, "Right": 3, "space": 4},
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


def screen(display):
    """The window, wherever it lies on the black screen."""
    whole = ImageGrab.grab(xdisplay=display)
    return whole.crop(whole.getbbox())


def drawn(interactive, size=None):
    surface = pygame.Surface(size or interactive.size)
    interactive.draw(surface)
    return surface


def wait_for_picture(display, surface):
    pixels = pygame.image.tobytes(surface, "RGB")
    wait_until(lambda: screen(display).tobytes() == pixels)


@contextmanager
def window(display, *arguments):
    """Gives a function that runs xdotool. At the end, Esc must close the program cleanly."""
    env = HEADLESS | {"DISPLAY": display}

    def xdotool(*words):
        line = ["xdotool", *map(str, words)]
        return subprocess.run(line, env=env, capture_output=True, text=True).stdout.strip()

    wait_until(lambda: not screen(display).getbbox())  # the last window has gone
    line = [sys.executable, "-m", "pz_gridworlds", *map(str, arguments)]
    with subprocess.Popen(line, env=env, stderr=subprocess.PIPE, text=True) as program:
        try:
            # SDL may replace its first window when it starts to draw, so wait for a picture.
            wait_until(lambda: program.poll() is not None or screen(display).getbbox(), 120)
            assert program.poll() is None, program.stderr.read()
            xdotool.program = program
            xdotool.window = found = xdotool("search", "--onlyvisible", "--pid", program.pid)
            xdotool("windowmove", found, 0, 0, "mousemove", 50, 50, "windowfocus", "--sync", found)
            yield xdotool
            xdotool("key", "Escape")
            assert program.wait(30) == 0, program.stderr.read()
        finally:
            program.kill()


def frames(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[1:-1]]


def actions(path, agent):
    return [frame["actions"][agent] for frame in frames(path) if frame["step"]]


@pytest.mark.parametrize("game", [game for game in GAMES if not plain(game)])
@few("snake", "cleanup")
def test_the_agent_does_as_told(display, tmp_path, game):
    path = tmp_path / "played.jsonl"
    flags = "--seat", "agent_1", "--seed", 0, "--record", path, "--relative-keys"
    with window(display, "play", game, *flags) as xdotool:
        wait_until(lambda: path.exists() and frames(path), 120)  # it may have had to compile
        xdotool("key", "n")  # one step, which leaves it paused
        for key in ORDERS[game]:
            xdotool("key", key, "n")
    assert actions(path, "agent_1")[1:] == list(ORDERS[game].values())


@EXHAUSTIVE
def test_a_footballer_does_as_told(display, tmp_path):
    path = tmp_path / "played.jsonl"
    with window(display, "play", "soccer", "--relative-keys", "--record", path) as xdotool:
        xdotool("key", "n", "Up", "n", "comma", "n", "space", "n")
    assert actions(path, "striker_0")[1:] == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]


@EXHAUSTIVE
def test_two_people_with_quick_taps_and_held_keys_in_real_time(display, tmp_path):
    path = tmp_path / "played.jsonl"
    with window(
        display, "play", "lasertag", "--players", 2, "--relative-keys", "--record", path
    ) as xdotool:
        wait_until(lambda: path.exists() and frames(path))  # the game has loaded
        xdotool.program.send_signal(signal.SIGSTOP)  # so that all taps fall between two ticks
        xdotool("key", "Up", "f", "Left", "q", "space")  # the first only says that it is ready
        xdotool.program.send_signal(signal.SIGCONT)
        wait_until(lambda: len(frames(path)) > 6)
        xdotool("keydown", "w")
        wait_until(lambda: actions(path, "agent_1")[-3:] == [3, 3, 3])
        xdotool("keyup", "w")
    assert [action for action in actions(path, "agent_0") if action] == [2, 7]
    assert [action for action in actions(path, "agent_1") if action][:3] == [7, 6, 3]


def test_speed_restart_first_person_and_resizing(display, tmp_path, seated):
    """The screen must come to show, pixel for pixel, what the same match draws off screen."""
    path, twin = tmp_path / "played.jsonl", seated("harvest", max_cycles=40)
    line = ("play", "harvest", "--set", "max_cycles=40", "--seed", 0, "--record", path)
    with window(display, *line) as xdotool:
        xdotool("key", "equal", "equal", "equal", "p")
        for _ in range(40):
            twin.advance()
        wait_for_picture(display, drawn(twin))

        xdotool("key", "r")
        twin.restart()
        wait_for_picture(display, drawn(twin))

        xdotool("key", "v")
        twin.renderer.first_person = True
        wait_for_picture(display, drawn(twin))

        xdotool("key", "o")
        twin.renderer.shows_sensors = True
        wait_for_picture(display, drawn(twin))

        xdotool("windowmove", xdotool.window, 0, 0, "windowsize", xdotool.window, 700, 800)
        wait_for_picture(display, drawn(twin, (700, 800)))

        xdotool("windowsize", xdotool.window, 200, 100)
        wait_for_picture(display, pygame.transform.smoothscale(drawn(twin), (200, 100)))
    assert [frame["step"] for frame in frames(path)] == [*range(41), 0]


def test_a_replay_seeks_to_its_first_and_last_frames(display, tmp_path):
    record(path := tmp_path / "a.jsonl", "harvest")
    twin = Playback(replay := Replay(path))
    twin.clock.paused = True
    with window(display, "replay", path) as xdotool:
        for key, position in (("End", len(replay) - 1), ("Home", 0)):
            xdotool("key", key)
            twin.seek(position)
            wait_for_picture(display, drawn(twin))


def press(interactive, *keys, release=True):
    for kind in (pygame.KEYDOWN, pygame.KEYUP)[: 1 + release]:
        for key in keys:
            interactive.handle(pygame.Event(kind, key=key), (800, 600))


@pytest.fixture
def seated(monkeypatch):
    monkeypatch.setitem(os.environ, "SDL_VIDEODRIVER", "dummy")
    pygame.display.init()

    def seat(name, **options):
        return Play(room_of(name, **options))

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
    play = seated("collision_avoidance", action_mode="continuous", relative_keys=True)
    press(play, pygame.K_UP, pygame.K_LEFT, release=False)
    for _ in range(3):
        play.advance()
    assert play.sim.controls_as_chosen[0, 0].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("keys", "notice"),
    [("=", "2 x speed"), ("--", "0.25 x speed"), ("=-", ""), ("======", "16 x speed")],
)
def test_plus_and_minus_double_and_halve_the_speed(seated, keys, notice):
    play = seated("lasertag")
    for key in keys + "p":
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=ord(key)))
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE))
    play.run()
    assert play.notice() == notice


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
        pygame.image.tobytes(each.renderer.frame(), "RGB") for each in (watched, sought)
    )
    assert first == second


def test_a_game_of_turns_waits_for_a_key(seated):
    play = seated("foraging")
    press(play, pygame.K_UP, release=False)
    assert play.tick(0) == 1
    play.advance()
    assert play.tick(60) == 0


def test_watching_goes_on_to_the_next_episode_and_counts_the_teams_wins(seated):
    play = seated("soccer", players=0, policies=["positional"] * 4 + ["idle"] * 4)
    for _ in range(2):
        while not play.is_over:
            play.advance()
        assert play.notice().startswith("Blue wins")
        play.tick(3)
    assert (play.sim.worlds[0].time, play.room.scores.wins) == (0, [2, 0])


def test_the_window_marks_the_person_and_a_reward_and_scores_the_group(seated):
    def pixels(colour):
        return (pygame.surfarray.array3d(play.renderer.frame()) == colour).all(axis=2).sum()

    play, yellow, green = seated("kitchen"), (255, 214, 64), (0, 122, 88)
    cooks = [{"row": 2, "col": 3, "facing": "down", "holding": "soup"}, {}]
    play.sim.reset(0, scenes=[{"agents": cooks}])
    assert (pixels(yellow) > 200, pixels(green)) == (True, 0)
    press(play, pygame.K_SPACE, release=False)
    play.advance()
    assert (pixels(green) > 200, play.room.scores.verdict()) == (True, "Together: 20")
    for _ in range(8):
        play.advance()
    assert (pixels(green), play.sim.agents["action"][0, 0]) == (0, 4)  # Space has not repeated


def test_keys_with_opposite_effects_have_other_hints(seated):
    (hints,) = seated("soccer").hints()
    assert len({meaning for _, meaning in hints}) == len(hints)


def test_nothing_covers_the_board_at_the_end(seated):
    play = seated("kitchen", max_cycles=1)
    play.advance()
    whole, board = drawn(play), pygame.image.tobytes(play.renderer.frame(), "RGB")
    assert play.notice().startswith("Together: 0")
    assert board in pygame.image.tobytes(whole, "RGB")


def test_the_first_person_has_the_games_art_as_far_as_the_agent_sees(seated):
    def red(first_person):
        play = seated("harvest", map=["PA" + " " * 8 + "AAA"], num_agents=1)
        play.renderer.first_person, play.renderer.people = first_person, {}
        return (pygame.surfarray.array3d(drawn(play)) == (214, 48, 48)).all(axis=2).sum()

    assert red(False) == pytest.approx(4 * red(True), rel=0.1)


def test_escape_does_not_wait_for_the_compiler(seated):
    compiled = threading.Event()
    game = seated("snake").sim.game
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
    load_and_run(game, lambda: compiled.wait(20))  # which would give no viewer to run
    compiled.set()
