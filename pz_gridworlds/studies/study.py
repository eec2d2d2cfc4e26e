"""`run_study`: from a file of conditions to a folder of results."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import joblib

from .. import extras, registry
from ..engine.definition.game import Game
from ..foundation import checks
from ..foundation.files import PathLike, check_writable, write_atomically
from ..training.run_folder import claimed
from .conditions import Condition, read_study
from .jobs import RECORDS, Job
from .reports import CURVES, RESULTS, TABLE, Row, logged, write_reports

Progress = Callable[[float, int, int], None]
_MANIFEST = "manifest.json"


class StudyError(RuntimeError):
    """Some runs failed. The results of the others have been written."""


def run_study(
    path: PathLike,
    out: PathLike,
    *,
    jobs: int = 1,
    address: str | None = None,
    progress: Progress | None = None,
    find_game: Callable[[str], Game] = registry.find,
) -> list[Row]:
    """Train and evaluate every condition and seed that is not yet done.

    Args:
        path: The study's TOML file.
        out: Its folder.
        jobs: How many runs train at a time.
        address: That of a Ray cluster, to run them there.
        progress: Gets the share of all steps that is done, the runs finished, and their number.
        find_game: Finds a game by the name that the file gives.

    Returns:
        The rows of `results.csv`.
    """
    jobs, folder = checks.whole_number("jobs", jobs, 1, 2**16), Path(out).resolve()
    conditions = [_as_begun(condition, folder) for condition in read_study(path, find_game)]
    runs = [Job(condition, folder, seed) for condition in conditions for seed in condition.seeds]
    with _backend(address), claimed(folder):
        _enter_in_manifest(folder, runs)
        with _watching(runs, progress):
            failures = _do(runs, jobs)
        meetings = [_meeting(condition, runs) for condition in conditions if condition.cross_play]
        meetings = [meeting for meeting in meetings if len(meeting.among) > 1]
        failures += _do(meetings, jobs)
        met = {meeting.condition.name: meeting.figures or {} for meeting in meetings}
        rows = [
            {"condition": run.condition.name, "seed": run.seed}
            | met.get(run.condition.name, {}).get(str(run.seed), {})
            | figures
            for run in runs
            if (figures := run.figures)
        ]
        write_reports(folder, conditions, rows)
    if failures:
        saved = f"{len(rows)} of {len(runs)} runs are in {str(folder / RESULTS)!r}."
        raise StudyError("\n".join([f"{saved} Run the study again to retry these:", *failures]))
    return rows


def _as_begun(condition: Condition, folder: Path) -> Condition:
    """One that an earlier release began goes on with that release's settings."""
    begun = [
        digest
        for name, digest in _manifest(folder).items()
        if name.startswith(f"{condition.stem}.seed") and (folder / name).exists()
    ]
    return next((c for c in condition.as_released if c.training_digest in begun), condition)


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / RECORDS / _MANIFEST
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _meeting(condition: Condition, runs: Sequence[Job]) -> Job:
    finished = [run.seed for run in runs if run.condition is condition and run.figures]
    return Job(condition, runs[0].out, among=tuple(s for s in condition.seeds if s in finished))


def _do(work: Sequence[Job], jobs: int) -> list[str]:
    """Gives a line for each failure."""
    left = [job for job in work if job.figures is None]
    pool = joblib.Parallel(n_jobs=jobs, batch_size=1)
    reasons = pool(joblib.delayed(job.attempt)(os.getcwd()) for job in left) if left else []
    return [f"{job}: {reason}" for job, reason in zip(left, reasons, strict=True) if reason]


def _backend(address: str | None) -> AbstractContextManager[object]:
    return joblib.parallel_config("loky") if address is None else _on_ray(address)


@contextmanager
def _on_ray(address: str) -> Iterator[None]:
    extras.require("rllib", "ray")
    import ray
    from ray.util.joblib import register_ray

    register_ray()
    with ray.init(address), joblib.parallel_config("ray", ray_remote_args={"num_cpus": 1}):
        yield


def _enter_in_manifest(folder: Path, runs: Sequence[Job]) -> None:
    """It says what each run's folder was trained for, so that nothing else is taken for that."""
    path, reports = (
        folder / RECORDS / _MANIFEST,
        [folder / name for name in (RESULTS, TABLE, CURVES)],
    )
    known = _manifest(folder)
    if not known and (foreign := next(filter(Path.exists, reports), None)):
        raise FileExistsError(f"{str(foreign)!r} is in the way, and no study wrote it. Move it.")
    check_writable(*reports)
    for run in runs:
        own = run.condition.folder(folder, run.seed or 0)
        if own.exists() and known.get(own.name) != run.condition.training_digest:
            raise ValueError(
                f"{str(own)!r} was not trained as the file now says for {checks.shown(str(run))}. "
                "Choose another folder for the study, or delete that run to train it again."
            )
        known[own.name] = run.condition.training_digest
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps(known, indent=1).encode())


@contextmanager
def _watching(runs: Sequence[Job], progress: Progress | None) -> Iterator[None]:
    """It reads the runs' logs, wherever they are being trained."""
    is_over, finished = threading.Event(), set()

    def report(progress: Progress) -> None:
        steps = 0
        for index, run in enumerate(runs):
            if index in finished or run.figures:
                finished.add(index)
                steps += run.condition.steps
            elif rows := logged(run.condition.folder(run.out, run.seed or 0)):
                steps += min(int(rows[-1]["steps"]), run.condition.steps)
        progress(steps / sum(run.condition.steps for run in runs), len(finished), len(runs))

    def watch() -> None:
        while progress and not is_over.wait(2):
            report(progress)

    watcher = threading.Thread(target=watch, daemon=True)
    if progress:
        report(progress)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
    if progress:
        report(progress)
