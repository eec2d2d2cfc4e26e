"""The pieces of a study's work. Any process may do one, and one that is done is not done again."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..foundation.files import write_atomically
from ..foundation.serialise import digest_of
from ..policies.networks.checkpoints import LATEST
from ..training.runs import carry_out
from ..training.runs.loop import Habits
from ..training.runs.provenance import file_digest
from .columns import columns_of
from .conditions import Condition
from .earlier_releases import seconds_in
from .locks import held
from .stored_runs import RECORDS, check_stored, description_of

Figures = dict[str, Any]


@dataclass(frozen=True)
class Job:
    out: Path

    @property
    def figures(self) -> Figures | None:
        """What it found, if it has been done for the file and the runs as they now stand."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            saved = json.loads(self._record.read_bytes())
            if saved["digest"] == self._digest:
                return dict(saved["figures"])
        return None

    @property
    def was_ever_done(self) -> bool:
        return self._record.exists()

    def attempt(self, directory: str) -> str | None:
        """Gives why it failed, if it did. The file's paths lead from `directory`."""
        try:
            if not self._record.parent.is_dir():
                raise FileNotFoundError(f"{str(self.out)!r} must be shared by all of the nodes")
            # Another task may be at it.
            with held(self._record.with_suffix(".lock")), contextlib.chdir(directory):
                if self.figures is None:
                    with _one_thread(), self._runs[0].condition.importing():
                        saved = {"figures": self._work(), "digest": self._digest}
                    write_atomically(self._record, json.dumps(saved).encode())
        except Exception as error:
            return str(error) or repr(error)
        return None

    @property
    def _runs(self) -> list[Run]:
        """Those whose policies it plays."""
        raise NotImplementedError

    @property
    def _name(self) -> str:
        raise NotImplementedError

    def _work(self) -> Figures:
        raise NotImplementedError

    @property
    def _record(self) -> Path:
        return self.out / RECORDS / f"{self._name}.json"

    @property
    def _digest(self) -> str:
        runs = self._runs
        return digest_of([[r.condition.evaluation_digest, file_digest(r.checkpoint)] for r in runs])


@dataclass(frozen=True)
class Run(Job):
    """Training one seed of a condition, and evaluating it."""

    condition: Condition
    seed: int
    device: str = "cpu"

    def __str__(self) -> str:
        return f"{self.condition.label}, seed {self.seed}"

    @property
    def folder(self) -> Path:
        return self.condition.folder(self.out, self.seed)

    @property
    def checkpoint(self) -> Path:
        return self.folder / LATEST

    @property
    def _runs(self) -> list[Run]:
        return [self]

    @property
    def _name(self) -> str:
        return f"{self.condition.stem}.{self.seed}"

    def _work(self) -> Figures:
        own, trained = self.condition, self._trained()
        figures: Figures = {}
        for prefix, evaluation in own.evaluations.items():
            report = evaluation.of(own.game, self.checkpoint, own.algorithm)
            columns = columns_of(report, own.game, evaluation)
            figures |= {prefix + name: value for name, value in columns.items()}
        seconds = seconds_in(self._record, trained) or float(trained.get("seconds", 0))
        return figures | {"steps": trained["steps"], "seconds": seconds}

    def _trained(self) -> dict[str, Any]:
        own, stored = self.condition, description_of(self.folder)
        if stored:
            check_stored(own, self.seed, self.folder, stored)
            if stored["steps"] >= own.steps:
                return stored
        habits = Habits(saves_on_interrupt=False)
        carry_out(
            own.request(self.seed, self.device),
            own.steps,
            self.folder,
            habits=habits,
            resume=bool(stored),
            overwrite=not stored,
        )
        return description_of(self.folder) or {}


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """So that a run's result does not depend on how many run beside it."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
