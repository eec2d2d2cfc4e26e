"""Runs the shares of a batch side by side. Compiled loops release the interpreter lock.

`ThreadPoolExecutor` would do, but its futures cost a tenth of a quick game's step.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")
Job = Callable[[], None]


def in_parallel(work: Callable[..., T], count: int, *args: Any) -> list[T]:
    """`work(share, *args)` for each of `count` shares, the first on the calling thread.

    If one raises, so does this, once all have ended.
    """
    if count == 1:
        return [work(0, *args)]
    results: list[Any] = [None] * count
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(share: int) -> None:
        try:
            results[share] = work(share, *args)
        except BaseException as error:
            endings.put(error)
        else:
            endings.put(None)

    jobs = _pool(os.getpid(), count - 1)
    for share in range(1, count):
        jobs.put(partial(run, share))
    run(0)
    for error in filter(None, [endings.get() for _ in range(count)]):
        raise error
    return results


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
