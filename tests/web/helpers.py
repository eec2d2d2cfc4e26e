"""A real server on loopback, and a client that speaks as the page does."""

import csv
import json
import secrets
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest

pytest.importorskip("starlette", reason="needs the web extra")
pytest.importorskip("uvicorn", reason="needs the web extra")
pytest.importorskip("websockets", reason="needs the web extra")

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from pz_gridworlds.viewer import Replay
from pz_gridworlds.web import server
from pz_gridworlds.web.archive import Archive, Register
from pz_gridworlds.web.experiment import Programme, RoundPlan, read_experiment
from pz_gridworlds.web.lobby import Lobby

from ..rooms.helpers import setup_of


def programme_of(game, *, talk=False, away_seconds=10, seed=0, **keywords):
    rounds = [RoundPlan(setup_of(game, **keywords))]
    return Programme(rounds=rounds, talk=talk, away_seconds=away_seconds, seed=seed)


def experiment(folder, text):
    (path := folder / "experiment.toml").write_text(text, encoding="utf-8")
    return read_experiment(path)


@contextmanager
def serving(programme, out=None, max_rooms=100):
    """Gives the link."""
    server.rehearse(programme)
    archive = Archive(out, None, overwrite=False)
    lobby = Lobby(programme, archive, Register(out) if programme.is_experiment else None, max_rooms)
    with server.listen("127.0.0.1", 0) as listener, running(lobby, listener, "secret") as link:
        yield link


@contextmanager
def running(lobby, listener, secret):
    uvicorn = server.make_server(lobby, secret)
    (thread := threading.Thread(target=uvicorn.run, args=[[listener]])).start()
    try:
        yield server.link_to(listener, secret)
    finally:
        uvicorn.should_exit = True
        thread.join()


def serve_hastily(lobby, listener, secret):
    with running(lobby, listener, secret) as link:
        for name in ("p1", "p2"):
            with Client(link, participant=name) as client:
                client.send("begin")
                while client.until(lambda s: s.get("asks") or "code" in (s.get("card") or ())).get(
                    "asks"
                ):
                    client.send("press", "up")
                    client.until(asks=False)


class Client:
    """`state` has the latest of each part, and `messages` all that it was sent."""

    def __init__(self, link, token=None, origin=None, **parameters):
        self.token, self.state, self.messages = token or secrets.token_hex(4), {}, []
        query = urlencode({"token": self.token, **parameters})
        address = f"{link.replace('http', 'ws', 1)}socket?{query}"
        self.socket = connect(address, origin=origin, proxy=None, max_size=None).__enter__()

    def send(self, *message):
        self.socket.send(json.dumps(message))

    def until(self, condition=lambda state: False, **parts):
        deadline = time.monotonic() + 20
        while not (condition(self.state) or (parts and parts.items() <= self.state.items())):
            self.messages.append(json.loads(self.socket.recv(deadline - time.monotonic())))
            self.state |= self.messages[-1]
        return self.state

    def card(self, title):
        return self.until(lambda state: (state.get("card") or {}).get("title") == title)["card"]

    def refusal(self):
        with pytest.raises(ConnectionClosed) as closed:
            self.until()
        return closed.value.rcvd

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.socket.close()


def replays(folder):
    return [Replay(path) for path in sorted(folder.glob("*.jsonl"))]


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
