"""A run's record: `progress.csv`, TensorBoard's events, and the learning curves."""

from __future__ import annotations

import csv
import io
import itertools
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from ..evaluation import plots
from ..foundation.files import read_text, write_atomically
from .metrics import CURVES, LABELS
from .run_folder import BOARD, CURVE, EVENTS_SUFFIX, LOG

_FIRST = (*LABELS, "mean_return", *CURVES, "value_loss", "entropy_loss", "approx_kl")


class Logs:
    """On resuming at `steps`, whatever was logged after that checkpoint is dropped."""

    def __init__(
        self, folder: Path, steps: int, measures: Sequence[str], agents: Sequence[str]
    ) -> None:
        self._folder, self._csv, self._measures = folder, folder / LOG, measures
        by_agent = [f"{key}/{agent}" for key in measures for agent in agents]
        self._columns = list(
            dict.fromkeys([*_FIRST, "entropy", "explained_variance", *measures, *by_agent])
        )
        self.rows = [row for row in self._earlier_rows() if row["steps"] <= steps]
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
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(self.rows)
        try:
            write_atomically(self._csv, text.getvalue().encode())
        except PermissionError:
            warnings.warn(f"{LOG} is open elsewhere. It will catch up once closed", stacklevel=1)

    def close(self) -> None:
        self._board.close()
        if self.rows:
            keys = [*CURVES, *self._measures[1:], "entropy", "approx_kl", "explained_variance"]
            plots.save(plots.learning_curves(self.rows, keys), self._folder / CURVE)

    def _earlier_rows(self) -> list[dict[str, Any]]:
        """As far as they can be read. A log that is not as we wrote it is kept as a copy."""
        rows: list[dict[str, Any]] = []
        if not self._csv.exists():
            return rows
        try:
            text = read_text(self._csv, "log")
            for row in csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1])):
                if not {*LABELS} <= row.keys() or None in row:
                    raise ValueError("its columns have changed")
                numbers = {k: float(v) for k, v in row.items() if k != "policy" and v != ""}
                counts = {key: int(row[key]) for key in ("steps", "episodes")}
                self._columns += [key for key in row if key not in self._columns]
                rows.append(numbers | counts | {"policy": row["policy"]})
            if not text.endswith("\n"):
                raise ValueError("it is cut short")
        except (ValueError, TypeError, csv.Error) as error:
            names = (self._folder / f"progress.old{n}.csv" for n in itertools.count(1))
            kept = shutil.copy(self._csv, next(path for path in names if not path.exists()))
            warnings.warn(
                f"{LOG} cannot be continued ({error}), so it is kept as {kept}", stacklevel=1
            )
        return rows
