"""Measurements that need processes of their own: start-up, threads and memory."""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any

from .. import registry
from ..engine.definition.game import Game
from .steps import WORLDS, batch_work
from .timing import best_times

_MANY_WORLDS = 2048
_FIRST_STEP = """
from pz_gridworlds import {} as game
env = game.parallel_env()
env.reset(seed=0)
env.step({{agent: env.action_space(agent).sample() for agent in env.agents}})
print(flush=True)
"""


def start_up_seconds(game: Game) -> tuple[float, float]:
    """From starting a process to its first step: with an empty cache, then with a full one."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _FIRST_STEP.format(game.id)]
        for _ in range(3):
            start = time.perf_counter()
            env = os.environ | {"NUMBA_CACHE_DIR": folder}
            with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
                if not (process.stdout and process.stdout.readline()):
                    raise RuntimeError(f"A new process could not step {game.id}")
                times.append(time.perf_counter() - start)
    return times[0], min(times[1:])


def threads_against_processes(game: Game) -> float:
    """The speed of two threads, as a percentage of two processes' with half the worlds each."""
    work, steps, _ = batch_work(game, _MANY_WORLDS, threads=2)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as first, ProcessPoolExecutor(1, spawn) as second:

        def both() -> int:
            rounds = [pool.submit(_half_a_round, game.id) for pool in (first, second)]
            return sum(each.result() for each in rounds)

        threaded, separate = best_times(work, both, seconds=3)
        return 100 * (steps / threaded) / (both() / separate)


def growth_kibibytes(game: Game) -> float:
    """What Python and NumPy gain in a million more world steps. Rules cannot allocate."""
    work, steps, _ = batch_work(game, WORLDS)
    tracemalloc.start()
    try:
        work()  # a batch keeps some arrays ready, and those must be traced from the start
        before = tracemalloc.get_traced_memory()[0]
        for _ in range(-(-1_000_000 // steps)):
            work()
        return (tracemalloc.get_traced_memory()[0] - before) / 1024
    finally:
        tracemalloc.stop()


def _half_a_round(name: str) -> int:
    work, steps, _ = _half(name)
    work()
    return int(steps)


@cache
def _half(name: str) -> Any:
    return batch_work(registry.find(name), _MANY_WORLDS // 2)
