"""A run's folder: which files in it are the run's, that no two runs share it, and its log."""

from __future__ import annotations

import csv
import io
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from ...evaluation import plots
from ...foundation.files import note_use, read_text, write_atomically
from ...policies.history import milestones_in
from ...policies.networks import checkpoints
from ..metrics import CURVES, LABELS

LOG, CURVE, BOARD = "progress.csv", "curve.png", "tensorboard"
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
    taken += [path for path in milestones_in(folder).values() if not checkpoints.is_ours(path)]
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
    return [*events, *milestones_in(folder).values(), *filter(Path.is_file, named)]


_FIRST = (*LABELS, "mean_return", *CURVES, "value_loss", "entropy_loss", "approx_kl")


class Logs:
    """On resuming at `steps`, whatever was logged after that checkpoint is dropped."""

    def __init__(
        self, folder: Path, steps: int, measures: Sequence[str], agents: Sequence[str]
    ) -> None:
        self._folder, self._measures = folder, measures
        self._csv, self._spare = folder / LOG, folder / SPARE_LOG
        by_agent = [f"{key}/{agent}" for key in measures for agent in agents]
        self._columns = list(
            dict.fromkeys([*_FIRST, "entropy", "explained_variance", *measures, *by_agent])
        )
        self.rows = [row for row in self._earlier_rows() if row["steps"] <= steps]
        self._written = 0, 0, io.StringIO()  # how many columns and rows, and their text
        self._board: Any = SummaryWriter(
            str(folder / BOARD), purge_step=steps + 1, filename_suffix=EVENTS_SUFFIX
        )

    def add(self, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            if "entropy_loss" in row:
                row["entropy"] = -row["entropy_loss"]
            self._columns += [key for key in row if key not in self._columns]
            for key in row.keys() - LABELS:
                self._board.add_scalar(f"{row['policy']}/{key}", row[key], row["steps"])
        self.rows += rows
        if not self._write():
            warnings.warn(f"{LOG} is open elsewhere. It will catch up once closed", stacklevel=1)
        discard_replaced(self._folder)  # this run now has something to show

    def close(self) -> None:
        self._board.close()
        if self.rows:
            keys = [*CURVES, *self._measures[1:], "entropy", "approx_kl", "explained_variance"]
            plots.save(plots.learning_curves(self.rows, keys), self._folder / CURVE)
        if self._spare.exists() and not self._write():
            raise PermissionError(
                f"The run is saved, but {str(self._csv)!r} is open elsewhere, so its log is in "
                f"{SPARE_LOG}. Close the file, and then use --resume to bring it up to date."
            )

    def _write(self) -> bool:
        """Gives whether the usual file could be replaced. On Windows, an open one cannot."""
        columns, count, text = self._written
        writer = csv.DictWriter(text, self._columns)
        if columns != len(self._columns):
            count = text.truncate(text.seek(0))
            writer.writeheader()
        writer.writerows(self.rows[count:])
        self._written = len(self._columns), len(self.rows), text
        try:
            write_atomically(self._csv, text.getvalue().encode())
        except PermissionError:
            write_atomically(self._spare, text.getvalue().encode())
            return False
        self._spare.unlink(missing_ok=True)
        return True

    def _earlier_rows(self) -> list[dict[str, Any]]:
        if not (path := self._spare if self._spare.exists() else self._csv).exists():
            return []
        try:
            text = read_text(path, "log")
            if not text.endswith("\n"):
                raise ValueError("it is cut short")
            reader = csv.DictReader(io.StringIO(text))
            self._columns += [key for key in reader.fieldnames or () if key not in self._columns]
            return list(map(_parsed, reader))
        except (ValueError, TypeError, csv.Error) as error:
            raise ValueError(
                f"The log {str(path)!r} has been changed, and cannot be continued ({error}). "
                "Put the original back, or move it away to start a new log from the checkpoint."
            ) from error


def _parsed(row: dict[str, str]) -> dict[str, Any]:
    if not {*LABELS} <= row.keys() or None in row:
        raise ValueError("its columns are not ours")
    numbers = {key: float(cell) for key, cell in row.items() if key != "policy" and cell != ""}
    counts = {key: int(row[key]) for key in ("steps", "episodes")}
    return numbers | counts | {"policy": row["policy"]}
