"""On a file system without `flock`, a lock is a file that outlives its holder."""

import threading
import time
from pathlib import Path

import pytest


@pytest.fixture
def held(monkeypatch):
    import filelock

    from pz_gridworlds.studies import locks

    monkeypatch.setattr(locks, "FileLock", filelock.SoftFileLock)
    monkeypatch.setattr(locks, "PATIENCE", 1.0)
    return locks.held


def test_a_dead_tasks_lock_gives_a_message(held):
    import filelock

    silent = filelock.SoftFileLock("run.lock")
    with silent, pytest.raises(TimeoutError, match=r"run\.lock.*1 seconds.*delete"):
        held(Path("run.lock")).__enter__()


def test_a_living_task_is_waited_for(held):
    events, has_begun = [], threading.Event()

    def work():
        with held(Path("run.lock")):
            has_begun.set()
            time.sleep(1.5)
            events.append("first")

    other = threading.Thread(target=work)
    other.start()
    has_begun.wait()
    with held(Path("run.lock")):
        events.append("second")
    other.join()
    assert events == ["first", "second"]
