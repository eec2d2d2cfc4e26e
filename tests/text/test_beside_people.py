"""Models in a room, in the window, and in replays."""

import queue
from pathlib import Path

import pygame
import pytest

from pz_gridworlds.policies.policy import PolicyError
from pz_gridworlds.text import TextPlayer
from pz_gridworlds.viewer import Replay
from pz_gridworlds.viewer.play import Play
from pz_gridworlds.viewer.playback import Playback

from ..helpers import DATA, EXHAUSTIVE, wait_until
from ..rooms.helpers import room_of
from ..viewer.test_rendering import HEADLESS
from ..viewer.test_window import display, drawn, window  # noqa: F401
from .helpers import Model, lines_of


class Slow(Model):
    """It replies only when the test lets it."""

    def __init__(self):
        self.replies = queue.Queue()
        super().__init__(lambda _: self.replies.get(timeout=20))

    def answer(self, room, text):
        """Returns once the room has the reply."""
        self.replies.put(text)
        wait_until(lambda: not room._match.consult())
        room.tick(0)


def kitchen(model, players=1, **keywords):
    player = TextPlayer(model, talk=True, **keywords)
    room = room_of("kitchen", players=players, policies=[player, "idle"][: 2 - players])
    room.ready(0)
    room.tick(0)
    return room


def steps(room, count):
    for _ in range(count):
        room.advance()
    cook = room.sim.scene()["agents"][len(room.people)]
    return room.view.time, cook["row"], cook["col"]


def test_beside_a_person_the_game_goes_on_while_the_model_thinks():
    room = kitchen(model := Slow())
    assert steps(room, 5) == (5, 1, 3)
    model.answer(room, "DO: go_to 2 2")
    assert steps(room, 6) == (11, 2, 2)
    wait_until(lambda: len(model.calls) == 2)
    assert [text[:7] for text in model.texts] == ["Step 0 ", "Step 7 "]


def test_without_people_the_clock_waits_for_the_model():
    room = kitchen(model := Slow(), players=0)
    assert steps(room, 5) == (0, 2, 1)
    model.answer(room, "DO: go_to 1 2")
    assert steps(room, 5) == (2, 1, 2)


def test_nobody_is_asked_before_the_start_and_a_reply_from_before_a_restart_is_dropped():
    player = TextPlayer(model := Slow())
    room = room_of("kitchen", policies=[player])
    room.rehearse()
    room.hand_back(0)
    room.restart()
    room.tick(1)
    assert player.meter.started == 0
    room.ready(0), room.tick(0), room.restart()
    model.replies.put("DO: south")
    wait_until(lambda: player.meter.calls)
    room.ready(0), room.tick(0)
    assert steps(room, 2) == (2, 1, 3)


def test_a_models_error_stops_the_room():
    room = kitchen(model := Slow())
    with pytest.raises(PolicyError, match="gave None, which is no text"):
        model.answer(room, None)


def press(play, *keys):
    for key in keys:
        code = pygame.K_RETURN if key == "\r" else ord(key.lower())
        assert play.take(pygame.Event(pygame.KEYDOWN, key=code, unicode=key), play.size)


def test_a_person_and_a_model_talk_and_the_replay_shows_it(tmp_path):
    room = kitchen(model := Slow(), transcript=tmp_path / "calls.jsonl")
    room.record(tmp_path / "game.jsonl")
    press(Play(room, has_talk=True), *"tWrap up\r")  # W, R and P otherwise move, restart and pause
    model.answer(room, "SAY: On my way\nDO: south")
    steps(room, 1)
    model.answer(room, "Hmm")
    assert model.texts[1].endswith('At step 0, agent_0 said: "Wrap up"')
    steps(room, 1)
    room.close()
    assert [call["match"] for call in lines_of(tmp_path / "calls.jsonl")] == [None, None]

    playback, shown = Playback(Replay(tmp_path / "game.jsonl")), []
    for _ in range(2):
        playback.advance()
        shown.append(playback.renderer.standings.commands)
    assert shown == [{"agent_1": "south"}, {"agent_1": "(invalid reply)"}]
    assert playback.renderer.talk == [("agent_0", "Wrap up"), ("agent_1", "On my way")]
    pictures = [drawn(playback)]
    playback.renderer.talk = []
    pictures.append(drawn(playback))
    playback.renderer.standings.commands = {}
    pictures.append(drawn(playback))
    assert len({pygame.image.tobytes(picture, "RGB") for picture in pictures}) == 3


def test_a_person_is_not_shown_a_partners_command():
    room = kitchen(model := Slow())
    model.answer(room, "DO: wait 9")
    steps(room, 1)
    drawn(play := Play(room))
    assert (room.talk.commands, play.renderer.standings.commands) == ({1: "wait 9"}, {})


def test_a_recording_of_format_1_has_no_commands():
    assert Replay(DATA / "pinned" / "replay_1.jsonl").load(1)["commands"] == {}


@EXHAUSTIVE
def test_play_in_a_real_window(display, endpoint, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setitem(HEADLESS, "OPENAI_BASE_URL", endpoint.url)
    endpoint.answer = lambda _: "SAY: Hello\nDO: wait 2"
    flags = "--policy", "chat:tiny", "--talk", "--transcript", tmp_path / "calls.jsonl"
    with window(display, "play", "kitchen", *flags) as xdotool:
        xdotool("key", "Up", "t")
        xdotool("type", "Soup, please\r")
        wait_until(lambda: 'agent_0 said: "Soup, please"' in str(endpoint.requests[-1:]))


@EXHAUSTIVE
def test_an_experiment_seats_a_model(endpoint, cli, monkeypatch):
    from ..web.helpers import serve_hastily

    monkeypatch.setattr("pz_gridworlds.web.server.serve", serve_hastily)
    monkeypatch.setattr("pz_gridworlds.web.party.RESULT_SECONDS", 0)
    endpoint.answer = lambda _: "SAY: Hello\nDO: wait 20"
    rounds = '[[rounds]]\npolicy = "chat:tiny"\noptions = { max_cycles = 12 }'
    Path("study.toml").write_text(f'game = "kitchen"\ntalk = true\n{rounds}', encoding="utf-8")
    cli("serve", "--experiment", "study.toml", "--out", "rooms", "--port", 0)
    (transcript,) = Path("transcripts").iterdir()
    assert len(lines_of(transcript)) == 2  # one for each participant
    assert [Replay(path).talk_until(12)[0]["said"] for path in Path("rooms").glob("*.jsonl")] == [
        "Hello"
    ] * 2
