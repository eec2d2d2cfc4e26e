"""Runs the shares of a batch side by side. Compiled loops release the interpreter lock.

`ThreadPoolExecutor` would do, but its futures cost a tenth of a quick game's step.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache, partial, wraps
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar, cast

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])
Job = Callable[[], None]
IN_USE = (
    "Another thread is using this environment. Give each thread its own, "
    "or let one batch use several with num_threads="
)


def in_parallel(work: Callable[..., T], count: int, *args: Any) -> list[T]:
    """`work(share, *args)` for each of `count` shares, the first on the calling thread.

    If one raises, or Ctrl-C comes, so does this, once all have ended.
    """
    if count == 1:
        return [work(0, *args)]
    results: dict[int, Any] = {}
    errors: list[BaseException] = []
    endings: SimpleQueue[None] = SimpleQueue()

    def run(share: int) -> None:
        result = None
        try:
            result = work(share, *args)
        except BaseException as error:
            errors.append(error)
        results[share] = result
        endings.put(None)

    unsent = iter([partial(run, share) for share in range(1, count)])
    try:
        list(map(_pool(os.getpid(), count - 1).put, unsent))  # no signal can cut this short
        own = work(0, *args)
    finally:
        sent = count - 1 - len(list(unsent))
        while len(results) < sent:
            try:
                endings.get()
            except BaseException as interruption:
                errors.insert(0, interruption)
    if errors:
        raise errors[0]
    return [own, *(results[share] for share in range(1, count))]


def exclusive(method: Method) -> Method:
    """For methods of an object with a `_busy` lock: a second thread is refused at once."""

    @wraps(method)
    def guarded(self: Any, *args: Any, **keywords: Any) -> Any:
        if not self._busy.acquire(False):
            raise RuntimeError(IN_USE)
        try:
            return method(self, *args, **keywords)
        finally:
            self._busy.release()

    return cast(Method, guarded)


@cache
def _pool(process: int, workers: int) -> SimpleQueue[Job]:
    """A pool inherited through fork has no threads, so each process has its own."""
    jobs: SimpleQueue[Job] = SimpleQueue()
    for _ in range(workers):
        Thread(target=_serve, args=(jobs,), name="pz_gridworlds", daemon=True).start()
    return jobs


def _serve(jobs: SimpleQueue[Job]) -> None:
    while True:
        jobs.get()()
