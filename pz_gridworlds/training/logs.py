"""A run's record: `progress.csv`, TensorBoard's events, and the learning curve."""

from __future__ import annotations

import csv
import io
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from ..engine.files import read_text, write_atomically
from ..evaluation import plots
from .learner import LOSSES

CURVES = ("mean_reward", "return_against_bot", "elo")
_COLUMNS = ("steps", "policy", "seconds", "episodes", "mean_return", *CURVES, *LOSSES)


class Logs:
    """On resuming at `steps`, whatever was logged after that checkpoint is dropped."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder, self._csv = folder, folder / "progress.csv"
        self.rows: list[dict[str, Any]] = []
        if steps and self._csv.exists():
            earlier = csv.DictReader(io.StringIO(read_text(self._csv, "log")))
            self.rows = [row for row in earlier if int(row["steps"]) <= steps]
        self._board: Any = SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1)

    def add(self, rows: list[dict[str, Any]]) -> None:
        self.rows += rows
        for row in rows:
            for key in row.keys() & {"mean_return", *CURVES, *LOSSES}:
                self._board.add_scalar(f"{row['policy']}/{key}", row[key], row["steps"])
        text = io.StringIO()
        writer = csv.DictWriter(text, _COLUMNS)
        writer.writeheader()
        writer.writerows(self.rows)
        write_atomically(self._csv, text.getvalue().encode())

    def close(self) -> None:
        self._board.close()
        if self.rows:
            plots.learning_curves(self.rows, CURVES).savefig(self._folder / "curve.png")
