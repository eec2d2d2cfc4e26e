"""The pieces of a study's work. Any process may do one, and one that is done is not done again."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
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
from ..training.runs.starting import Origin
from .columns import columns_of
from .conditions import Condition, Source
from .earlier_releases import seconds_in
from .locks import held, is_held
from .stored_runs import RECORDS, Description, check_stored, description_of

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
                    with _one_thread():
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
    """Training one seed of a condition, after the runs that it names, and evaluating it."""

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

    @property
    def _digest(self) -> str:
        """It goes stale with the runs that it names."""
        named = [[each.folder.name, file_digest(each.checkpoint)] for each in self.needs]
        return digest_of([super()._digest, named]) if named else super()._digest

    @property
    def needs(self) -> list[Run]:
        """All runs that must be trained for it, each after those that it needs in turn."""
        found: dict[Path, Run] = {}

        def add(sources: Sequence[Source]) -> None:
            for each in sources:
                if each.folder not in found:
                    add(each.condition.trained_first(each.seed))
                    found[each.folder] = Run(self.out, each.condition, each.seed, self.device)

        add([*self.condition.trained_first(self.seed), *self.condition.opponents])
        return list(found.values())

    def _work(self) -> Figures:
        own = self.condition
        self._train_others(own.trained_first(self.seed))
        trained = self._trained()
        self._train_others(own.opponents)
        figures: Figures = {}
        for prefix, evaluation in own.evaluations_with().items():
            with own.importing():
                report = evaluation.of(own.game, self.checkpoint, own.algorithm)
            columns = columns_of(report, own.game, evaluation)
            figures |= {prefix + name: value for name, value in columns.items()}
        seconds = seconds_in(self._record, trained) or float(trained.get("seconds", 0))
        return figures | {"steps": trained["steps"], "seconds": seconds}

    def _train_others(self, sources: Sequence[Source]) -> None:
        """It leaves for last those that other tasks are training, and then waits for them."""
        runs = {s.folder: Run(self.out, s.condition, s.seed, self.device) for s in sources}
        while runs:
            free = (folder for folder, run in runs.items() if not is_held(run._training_lock))
            run = runs.pop(next(free, next(iter(runs))))
            run._train_others(run.condition.trained_first(run.seed))
            try:
                run._trained()
            except Exception as error:
                raise RuntimeError(f"it needs {run}, which failed: {error}") from error

    def _trained(self) -> Description:
        """Once all that it trains with has been trained."""
        own = self.condition
        with held(self._training_lock):
            if stored := description_of(self.folder):
                with own.importing():
                    check_stored(own, self.seed, self.folder, stored)
                if stored["steps"] >= own.steps:
                    return stored
            request, source = own.request(self.seed, self.device), own.origin_of(self.seed)
            with own.importing():
                carry_out(
                    request,
                    own.steps,
                    self.folder,
                    habits=Habits(saves_on_interrupt=False),
                    resume=bool(stored),
                    overwrite=not stored,
                    init=Origin.of(source.path)._replace(name=source.name) if source else own.init,
                )
        return description_of(self.folder) or {}

    @property
    def _training_lock(self) -> Path:
        return self._record.with_suffix(".training.lock")


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """So that a run's result does not depend on how many run beside it."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
