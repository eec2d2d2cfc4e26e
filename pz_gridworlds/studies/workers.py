"""Where a study's jobs are done: in this process, in others, or on a Ray cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import loky

from .. import extras
from ..engine.runtime.device import kind_of
from .jobs import Job

Reason = str | None  # why a job failed
Submit = Callable[[Job, int], "Future[Reason]"]  # takes a job, and the number of an idle worker
_IDLE_SECONDS = 30  # so that the workers of a study that was killed do not stay


@contextmanager
def workers(
    count: int, address: str | None, device: str
) -> Iterator[Callable[[Sequence[Job]], list[tuple[Job, str]]]]:
    """Gives a function that does some jobs, and gives those that failed with their reasons."""
    place: AbstractContextManager[Submit] = (
        _on_ray(address, device) if address else _in_processes(count)
    )
    with place as submit:
        yield lambda jobs: _do([job for job in jobs if job.figures is None], submit, count)


def _do(jobs: Sequence[Job], submit: Submit, count: int) -> list[tuple[Job, str]]:
    waiting, idle = list(enumerate(jobs))[::-1], list(range(count))[::-1]
    busy: dict[Future[Reason], tuple[int, int]] = {}
    reasons: dict[int, Reason] = {}
    while waiting or busy:
        while waiting and idle:
            (number, job), worker = waiting.pop(), idle.pop()
            busy[submit(job, worker)] = number, worker
        for future in wait(busy, return_when=FIRST_COMPLETED).done:
            number, worker = busy.pop(future)
            idle.append(worker)
            error = future.exception()
            reasons[number] = (
                f"its process died ({type(error).__name__})" if error else future.result()
            )
    return [(jobs[number], reason) for number, reason in sorted(reasons.items()) if reason]


@contextmanager
def _in_processes(count: int) -> Iterator[Submit]:
    """Each has a pool to itself, since a process that is killed breaks its whole pool."""
    pools: dict[int, tuple[Any, Future[Reason]]] = {}

    def submit(job: Job, worker: int) -> Future[Reason]:
        future: Future[Reason] = Future()
        if count == 1:
            future.set_result(job.attempt(os.getcwd()))
            return future
        pool, last = pools.get(worker, (None, future))
        if pool is None or last.exception():
            pool = loky.ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})
        pools[worker] = pool, pool.submit(job.attempt, os.getcwd())
        return pools[worker][1]

    try:
        yield submit
    finally:
        for pool, _ in pools.values():
            pool.shutdown(kill_workers=True)


@contextmanager
def _on_ray(address: str, device: str) -> Iterator[Submit]:
    extras.require("rllib", "ray")
    import ray

    needs: Any = {"num_cpus": 1, "num_gpus": int(kind_of(device) == "cuda")}
    with ray.init(address):
        remote = ray.remote(**needs, max_retries=0)(Job.attempt)
        yield lambda job, _: remote.remote(job, os.getcwd()).future()
