"""The web server: one page and one socket, both behind the link's secret."""

from __future__ import annotations

import asyncio
import gc
import json
import secrets
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from ..rooms.room import Room
from .document import document
from .experiment import Programme
from .lobby import Lobby, Refusal
from .presenter import Presenter
from .screen import Screen
from .visitor import Visitor

MAX_MESSAGE_BYTES = 2048
MESSAGES_A_SECOND, LINES_A_SECOND = 60, 1  # on average. A burst may hold five seconds' worth
_BURST_SECONDS = 5
_REFUSED = 4000  # the socket's closing code, after which the page does not call again
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise OSError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port; --port 0 picks a free one."
        ) from error


def link_to(listener: socket.socket, secret: str) -> str:
    host, port = listener.getsockname()[:2]
    host = (
        socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    )
    return f"http://{host}:{port}/{secret}/"


def rehearse(programme: Programme) -> None:
    """Compile and draw what the rounds will need, and meet any error before a visitor does."""
    for each in programme.rounds:
        room, screen = Room(each.setup), Screen()
        screen.show_game(room.sim)
        screen.show_view(room.view, {})
        room.rehearse()


def serve(lobby: Lobby, listener: socket.socket, secret: str) -> None:
    """Until Ctrl-C."""
    gc.freeze()  # or a collection would sift the compiler's objects, and stall every room
    with suppress(KeyboardInterrupt):
        make_server(lobby, secret).run([listener])


def make_server(lobby: Lobby, secret: str) -> uvicorn.Server:
    config = uvicorn.Config(
        _application(lobby, secret),
        log_level="error",
        log_config=None,  # its own would close every logging handler in the process
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        ws_ping_interval=5,
        ws_ping_timeout=10,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def _application(lobby: Lobby, secret: str) -> Starlette:
    html = document("live.js")

    def is_invited(connection: HTTPConnection) -> bool:
        return secrets.compare_digest(connection.path_params["secret"].encode(), secret.encode())

    async def page(request: Request) -> Response:
        if not is_invited(request):
            return await not_found(request)
        return HTMLResponse(html, headers=_HEADERS)

    async def not_found(request: Request, error: Exception | None = None) -> Response:
        return PlainTextResponse("This is not the whole link. Ask its sender for it.", 404)

    async def connect(websocket: WebSocket) -> None:
        origin, host = websocket.headers.get("origin"), websocket.headers.get("host")
        # Only browsers name an origin, and only they can be misused by another site.
        if not is_invited(websocket) or (origin is not None and urlsplit(origin).netloc != host):
            return await websocket.close()
        await websocket.accept()
        with suppress(WebSocketDisconnect, RuntimeError):  # it has closed meanwhile
            try:
                await _converse(lobby, lobby.arrive(websocket.query_params), websocket)
            except Refusal as refusal:
                await websocket.close(_REFUSED, str(refusal))

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        keeping = asyncio.create_task(lobby.keep())
        yield
        keeping.cancel()

    routes = [
        *(Route(path, page) for path in ("/{secret}", "/{secret}/")),
        WebSocketRoute("/{secret}/socket", connect),
    ]
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers={404: not_found})


async def _converse(lobby: Lobby, visitor: Visitor, websocket: WebSocket) -> None:
    changed = visitor.changed
    assert changed is not None

    async def speak() -> None:
        """Nothing queues up: after a slow send, the next message skips to the present."""
        presenter = Presenter(lobby, visitor)
        while visitor.changed is changed:
            changed.clear()
            if message := presenter.update():
                await websocket.send_text(json.dumps(message, separators=(",", ":")))
            await changed.wait()
        raise Refusal("You have opened this in another tab.")

    async def hear() -> None:
        messages, lines = _Allowance(MESSAGES_A_SECOND), _Allowance(LINES_A_SECOND)
        while (event := await websocket.receive())["type"] == "websocket.receive":
            if not messages.take():
                raise Refusal("The page has sent too many messages. Reload it.")
            try:
                message = json.loads(event.get("text") or "")
            except (ValueError, RecursionError):
                message = None
            if isinstance(message, list) and message[:1] == ["say"] and not lines.take():
                await websocket.send_json(
                    {"talk": [["", "Too many lines. That one was not sent."]]}
                )
            elif visitor.changed is changed:
                lobby.hear(visitor, message)

    tasks = [asyncio.create_task(speak()), asyncio.create_task(hear())]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*ended)
    finally:
        for task in tasks:
            task.cancel()
        if visitor.changed is changed:
            lobby.leave(visitor)


class _Allowance:
    """A token bucket."""

    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._then = rate, rate * _BURST_SECONDS, time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        left = min(self._left + (now - self._then) * self._rate, self._rate * _BURST_SECONDS)
        self._left, self._then = left - (left >= 1), now
        return left >= 1
