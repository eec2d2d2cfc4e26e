"""`serve`, through its socket: seats, limits, and what survives."""

import json
import logging
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest

from pz_gridworlds.web.archive import Archive

from ..helpers import EXHAUSTIVE, ROOT, wait_until
from ..viewer.test_rendering import HEADLESS
from .helpers import Client, programme_of, replays, serving


@pytest.fixture(scope="module")
def link():
    with serving(programme_of("kitchen", talk=True)) as found:
        yield found


def status_of(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return response.status
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def test_without_the_secret_there_is_no_page_and_no_seat(link):
    from websockets.exceptions import InvalidStatus

    root = link.removesuffix("secret/")
    urls = link, link[:-1], root, f"{root}secreT/", f"{root}%C3%A9/", f"{link}board.js"
    assert [*map(status_of, urls)] == [200, 200, 404, 404, 404, 404]
    for address, origin in ((f"{root}other/", None), (link, "http://localhost:1"), (link, "null")):
        with pytest.raises(InvalidStatus, match="403"):
            Client(address, origin=origin)
    with Client(link, origin=root[:-1]) as client:
        assert client.until(asks=True)["you"] == 0


@pytest.mark.parametrize(
    ("texts", "code", "reason"),
    [
        (['["say", "%s"]' % ("a" * 3000)], 1009, ""),
        (['["say", "%s"]' % ("a" * 201)], 4000, "not allowed"),
        (['["ready"]'] * 400, 4000, "too many messages"),
        *(
            ([text], 4000, "not allowed")
            for text in ("{", "[" * 2000, '["press", "x"]', '["press", []]', '["say", 1]', b"\xff")
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_messages_past_the_limits_are_refused(link, texts, code, reason):
    from websockets.exceptions import ConnectionClosed

    with Client(link) as client:
        client.until(asks=True)
        try:
            for text in texts:
                client.socket.send(text)
        except ConnectionClosed:
            pass
        refusal = client.refusal()
    assert refusal.code == code
    assert reason in refusal.reason


def test_a_flood_of_talk_is_cut_off(link):
    with Client(link) as client:
        client.until(asks=True)
        for number in range(9):
            client.send("say", f"line {number}")
        client.send("ready")
        client.until(step=1)
    lines = [text for message in client.messages for _, text in message.get("talk", ())]
    assert [text for text in lines if text.startswith("line")] == [f"line {k}" for k in range(5)]
    assert sum("not sent" in text for text in lines) == 4


def test_a_person_may_pause_and_restart(link):
    with Client(link) as client:
        client.until(asks=True)
        client.send("ready")
        client.until(step=1)
        client.send("command", "pause")
        client.until(status="Paused")
        client.send("command", "restart")
        assert client.until(asks=True)["step"] == 0


def test_seats_fill_in_turn_and_rooms_are_limited():
    programme = programme_of("kitchen", players=2, away_seconds=0.2, talk=True)
    with serving(programme, max_rooms=2) as link, Client(link, participant="Ann") as ann:
        ann.until(asks=True)
        ann.send("ready")
        ann.until(status="Waiting for 1 more player")
        with Client(link) as second, Client(link) as third, Client(link) as fourth:
            ann.until(status="Waiting for player 2")
            assert [each.until(asks=True)["you"] for each in (second, third, fourth)] == [1, 0, 1]
            assert [seat[2] for seat in second.state["seats"]] == ["Ann", "you"]
            second.send("say", "bye")
            ann.until(talk=[["player 2", "bye"]])
            with Client(link) as fifth, Client(link, participant="Ann") as twin:
                assert "rooms are full" in fifth.refusal().reason
                assert "another tab" in twin.refusal().reason
        time.sleep(0.3)
        with Client(link) as late:
            assert late.until(asks=True)["seats"][0][2] == "Ann"
            assert "talk" not in late.state


def test_a_browser_that_reads_nothing_holds_up_nobody(monkeypatch):
    """Each message is padded, so that its buffers fill within a few steps."""
    from pz_gridworlds.web.presenter import Presenter

    update, updates = Presenter.update, []

    def padded(self):
        is_stuck = self._visitor.name == "stuck"
        updates.append(is_stuck)
        return update(self) | ({"padding": "x" * 4_000_000} if is_stuck else {})

    monkeypatch.setattr(Presenter, "update", padded)
    with serving(programme_of("harvest", players=2)) as link, Client(link) as player:
        address = urlsplit(link)
        with socket.create_connection((address.hostname, address.port)) as stuck:
            stuck.sendall(
                f"GET {address.path}socket?token=1&participant=stuck HTTP/1.1\r\n"
                f"Host: {address.netloc}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                f"Sec-WebSocket-Key: {'A' * 22}==\r\nSec-WebSocket-Version: 13\r\n\r\n".encode()
            )
            player.until(lambda state: "stuck" in str(state.get("seats")))
            stuck.sendall(b'\x81\x89\0\0\0\0["ready"]')
            player.send("ready")
            player.until(lambda state: state["step"] >= 12)
    assert sum(updates) < 8 < len(updates)


def test_an_error_ends_one_room_and_tells_the_browser_nothing_of_it(capsys):
    def partner(observation):
        if is_broken:
            raise KeyError("private")
        return 4

    is_broken = False
    with serving(programme_of("kitchen", policies=[partner])) as link, Client(link) as client:
        is_broken = client.until(asks=True)
        client.send("ready")
        client.card("The game has stopped")
        is_broken = False
        with Client(link) as other:
            other.until(asks=True)
            other.send("ready")
            other.until(step=1)
    assert "private" in capsys.readouterr().err
    assert "private" not in str(client.messages)


def test_a_killed_server_has_recorded_all_that_was_shown(tmp_path):
    """It needs neither a display nor torch, and a name never becomes a path."""
    code = "import sys; sys.modules['torch'] = None; from pz_gridworlds.cli import main; main()"
    flags = "serve", "kitchen", "--port", "0", "--json", "--talk", "--out", tmp_path / "out"
    line = [sys.executable, "-c", code, *flags]
    with subprocess.Popen(line, stdout=subprocess.PIPE, env=HEADLESS, cwd=ROOT) as program:
        try:
            link = json.loads(program.stdout.readline())["url"]
            assert link.startswith("http://127.0.0.1:")
            with Client(link, participant="../../x") as client:
                client.until(asks=True)
                client.send("press", "up")
                client.send("say", "hello")
                shown = client.until(lambda state: state["step"] >= 3)["step"]
                program.kill()
        finally:
            program.kill()
    (replay,) = replays(tmp_path / "out")
    assert [path.name for path in tmp_path.rglob("*")] == ["out", replay.path.name]
    assert (replay.players["agent_0"], replay[-1]["finished"]) == ("../../x", False)
    assert replay[-1]["step"] >= shown
    assert [line["said"] for frame in replay for line in frame["talk"]] == ["hello"]


@EXHAUSTIVE
def test_a_deserted_room_is_closed_and_frees_its_place(monkeypatch):
    monkeypatch.setattr("pz_gridworlds.web.party.EMPTY_SECONDS", 0.3)

    def is_seated():
        with Client(link) as client:
            return client.socket.recv(10)

    with serving(programme_of("kitchen", away_seconds=0.1), max_rooms=1) as link:
        with Client(link) as client:
            client.until(asks=True)
            client.send("ready")
            client.until(step=1)
        time.sleep(1.5)
        wait_until(is_seated)


def test_later_rooms_are_recorded_beside_the_named_file(tmp_path):
    archive = Archive(None, tmp_path / "a.jsonl", overwrite=False)
    for name in ("a", "a_2", "a_3"):
        path = archive.new_path("room")
        assert path == tmp_path / f"{name}.jsonl"
        path.touch()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Name a GAME"),
        ("kitchen --players 3", "3 people need a seat each"),
        ("kitchen --out a --record b", "one of --out and --record"),
        ("kitchen --experiment a.toml --out a", "leave out GAME"),
        ("--experiment a.toml", "add --out"),
        ("--experiment a.toml --out a", "no experiment file"),
        ("kitchen --port {taken}", "Cannot listen.*--port 0"),
    ],
)
def test_bad_flags(cli, link, line, message):
    cli("serve", *line.format(taken=urlsplit(link).port).split(), fails_with=message)


def test_a_server_leaves_the_programs_logging_open(tmp_path):
    handler = logging.FileHandler(tmp_path / "mine.log")
    with serving(programme_of("kitchen")):
        is_open = handler.stream is not None
    handler.close()
    assert is_open
