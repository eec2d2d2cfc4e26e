"""Calls to a model: made at the same time, counted, capped, and kept in a transcript."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

MOST_AT_ONCE = 64
_slots = threading.BoundedSemaphore(MOST_AT_ONCE)
Result = TypeVar("Result")


class CallLimitError(RuntimeError):
    """A run has made `max_calls` new calls, and needs more."""


class Completion(str):
    """A reply that knows how many tokens its call took."""

    tokens = 0


@dataclass
class Meter:
    """What a run has spent. Several players may share one."""

    max_calls: int
    started: int = 0  # new calls, whether or not they have returned
    calls: int = 0  # those that have
    replayed: int = 0
    tokens: int = 0

    def __post_init__(self) -> None:
        self._lock = threading.Lock()

    def __str__(self) -> str:
        replayed = f", {self.replayed:,} replayed" if self.replayed else ""
        calls = f"{self.calls:,} new calls of at most {self.max_calls:,}"
        return f"{calls}, {self.tokens:,} tokens{replayed}"

    def count(self, reply: str) -> None:
        with self._lock:
            self.calls += 1
            self.tokens += getattr(reply, "tokens", 0)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's threads, these do not keep a stopped program waiting for a server."""
    future: Future[Result] = Future()

    def run() -> None:
        with _slots:
            if not future.set_running_or_notify_cancel():
                return
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
