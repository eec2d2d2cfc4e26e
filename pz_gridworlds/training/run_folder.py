"""A run's folder: which files in it are the run's, and that no two runs share it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..foundation.files import note_use
from ..policies.networks import checkpoints

LOG, CURVE, HISTORY, BOARD = "progress.csv", "curve.png", "history", "tensorboard"
PROVENANCE = "provenance.json"
EVENTS_SUFFIX = ".pz_gridworlds"
_LOCK = ".pz_gridworlds.lock"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise FileExistsError(f"Another run is training in {str(folder)!r}") from None
    with lock:
        yield


def check_free(folder: Path, overwrite: bool) -> None:
    if not overwrite and folder.exists() and any(p.name != _LOCK for p in folder.iterdir()):
        raise FileExistsError(
            f"{str(folder)!r} is not empty. Use --resume, --overwrite or another folder."
        )
    is_a_run = checkpoints.is_ours(folder / checkpoints.LATEST)
    taken = [folder / name for name in (checkpoints.LATEST, LOG, CURVE, PROVENANCE) if not is_a_run]
    taken += [path for path in _milestones(folder) if not checkpoints.is_ours(path)]
    if path := next(filter(Path.exists, taken), None):
        raise FileExistsError(f"{str(path)!r} is in the way, and no run of ours wrote it. Move it.")


def clear(folder: Path) -> None:
    """Remove an earlier run's files, and no others. `check_free` has passed."""
    events = (folder / BOARD).glob(f"events.out.tfevents.*{EVENTS_SUFFIX}")
    earlier = [*events, *_milestones(folder), folder / LOG, folder / CURVE, folder / PROVENANCE]
    for path in (*earlier, folder / checkpoints.LATEST):
        note_use(path, "written")
    for path in earlier:
        path.unlink(missing_ok=True)


def _milestones(folder: Path) -> list[Path]:
    return list((folder / HISTORY).glob(f"{'[0-9]' * 10}.safetensors"))
