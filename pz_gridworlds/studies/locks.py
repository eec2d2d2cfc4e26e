"""A lock on a piece of work, which tasks on several machines may want at once."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

PATIENCE = 30.0  # seconds for which a holder may show no sign of life


@contextmanager
def held(path: Path) -> Iterator[None]:
    """It waits for as long as the holder lives.

    The system frees a dead holder's lock only where the file system has `flock`. So a holder also
    keeps rewriting a file, its pulse. No two machines' clocks are compared.
    """
    pulse, lock, is_over = path.with_suffix(".pulse"), FileLock(path), threading.Event()
    while True:
        last = _read(pulse)
        try:
            lock.acquire(timeout=PATIENCE)
            break
        except Timeout:
            if _read(pulse) == last:
                raise TimeoutError(
                    f"the task that locked {str(path)!r} has shown no sign of life for "
                    f"{PATIENCE:g} seconds. If it was killed, delete that file"
                ) from None

    def beat() -> None:
        while not is_over.wait(PATIENCE / 10):
            with suppress(OSError):
                pulse.write_bytes(os.urandom(8))

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        is_over.set()
        heart.join()
        pulse.unlink(missing_ok=True)
        lock.release()


def is_held(path: Path) -> bool:
    try:
        with FileLock(path).acquire(timeout=0):
            return False
    except Timeout:
        return True


def _read(pulse: Path) -> bytes | None:
    with suppress(OSError):
        return pulse.read_bytes()
    return None
