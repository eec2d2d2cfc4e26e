"""Runs the shares of a batch side by side. Compiled loops release the interpreter lock."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def in_parallel(work: Callable[..., T], count: int, *args: Any) -> list[T]:
    """`work(share, *args)` for each of `count` shares, the first on the calling thread."""
    if count == 1:
        return [work(0, *args)]
    others = [_pool(os.getpid(), count - 1).submit(work, share, *args) for share in range(1, count)]
    try:
        first = work(0, *args)
    finally:
        wait(others)
    return [first, *(future.result() for future in others)]


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """A pool inherited through fork has no threads, so each process has its own."""
    return ThreadPoolExecutor(workers, thread_name_prefix="pz_gridworlds")
