"""A run's folder: which files in it are the run's, and that no two runs share it."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..foundation.files import note_use
from ..policies.networks import checkpoints

LOG, CURVE, HISTORY, BOARD = "progress.csv", "curve.png", "history", "tensorboard"
PROVENANCE = "provenance.json"
SPARE_LOG = "progress.new.csv"  # the whole log, while another program holds the usual one
EVENTS_SUFFIX = ".pz_gridworlds"
_LOCK, _REPLACED = ".pz_gridworlds.lock", ".pz_gridworlds.replaced"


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


@contextmanager
def replacing(folder: Path) -> Iterator[None]:
    """Around a new run, once `check_free` has passed.

    An earlier run's files are set aside until `discard_replaced`. If the new run fails before
    that, they come back.
    """
    earlier, aside, moved = _run_files(folder), folder / _REPLACED, []
    for path in earlier:
        note_use(path, "written")
    discard_replaced(folder)
    try:
        for path in earlier:
            aside.mkdir(exist_ok=True)
            shutil.move(path, aside)
            moved.append(path)
        yield
    except Exception:
        if aside.exists():
            for path in set(_run_files(folder)).difference(earlier):
                path.unlink()
            for path in moved:
                shutil.move(aside / path.name, path)
            discard_replaced(folder)
        raise


def discard_replaced(folder: Path) -> None:
    shutil.rmtree(folder / _REPLACED, ignore_errors=True)


def _run_files(folder: Path) -> list[Path]:
    """The checkpoint comes last, since it shows that the others are ours."""
    events = (folder / BOARD).glob(f"events.out.tfevents.*{EVENTS_SUFFIX}")
    named = (folder / name for name in (LOG, SPARE_LOG, CURVE, PROVENANCE, checkpoints.LATEST))
    return [*events, *_milestones(folder), *filter(Path.is_file, named)]


def _milestones(folder: Path) -> list[Path]:
    return list((folder / HISTORY).glob(f"{'[0-9]' * 10}.safetensors"))
