"""`run_study`: from a file of conditions to a folder of results."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from ..engine.definition.game import Game
from ..engine.runtime.devices.finding import find_learning_device
from ..foundation import checks
from ..foundation.files import PathLike
from ..training.runs.folder import claimed
from ..training.runs.settling import device_for
from . import comparison, reports
from .conditions import read_study
from .cross_play import Meeting, Tournament
from .curves import logged
from .design import Design, Row
from .earlier_releases import as_begun
from .file import blaming
from .jobs import Job, Run
from .rehearsal import Rehearsal
from .results import Results
from .stages import link
from .stored_runs import RECORDS, Description, check_stored, description_of, is_before_0_4
from .workers import workers

Progress = Callable[[float, int, int], None]
Watcher = Callable[[int, int, int, int], None]  # the steps done, all steps, and likewise the runs


class StudyError(RuntimeError):
    """Some runs failed. The results of the others are kept."""


def run_study(
    path: PathLike,
    out: PathLike,
    *,
    jobs: int = 1,
    address: str | None = None,
    progress: Progress | None = None,
    task: int | None = None,
    device: str = "cpu",
) -> list[Row]:
    """Train and evaluate every condition and seed that is not yet done.

    Args:
        path: The study's TOML file.
        out: Its folder.
        jobs: How many runs train at a time.
        address: That of a Ray cluster, to run them there.
        progress: Gets the share of all steps that is done, the runs finished, and their number.
        task: The number of the only run to train and evaluate, from 0. It also plays that run's
            cross-play with the runs that have finished, and writes no tables.
        device: Where each run trains, as in `train`.

    Returns:
        The rows of `results.csv`, or the task's row, if its condition is reported.
    """

    def watch(steps: int, all_steps: int, finished: int, runs: int) -> None:
        if progress:
            progress(steps / all_steps, finished, runs)

    return conduct(path, out, jobs, address, watch, task, device).rows


def list_runs(path: PathLike) -> list[Run]:
    """Check the whole study. Its runs are in the order of their task numbers."""
    return _checked(path, None, None, "cpu").runs


def conduct(
    path: PathLike,
    out: PathLike,
    jobs: int,
    address: str | None,
    progress: Watcher | None,
    task: int | None,
    device: str,
) -> Results:
    jobs, folder = checks.whole_number("jobs", jobs, 1, 2**16), Path(out).resolve()
    if address is None:  # on a cluster, only the nodes need have it
        find_learning_device(device)
    design, plan, runs, all_runs, notes = _checked(path, folder, task, device)
    is_whole = task is None
    with workers(jobs, address, device) as do, claimed(folder) if is_whole else nullcontext():
        reports.check_free(folder)
        (folder / RECORDS).mkdir(parents=True, exist_ok=True)
        with _watching(runs, progress):
            failures = do(sorted(runs, key=lambda run: len(run.needs)))  # the early stages first
        finished = [run for run in runs if run.figures]
        tournament = Tournament(finished)
        failures += do(tournament.meetings if is_whole else _share_of(runs[-1], all_runs))
        results = Results(design, finished, tournament)
        results.notes += notes
        # Tables that have more in them are not given up for those of a study that has failed.
        is_poorer = any(job.was_ever_done for job, _ in failures) and reports.exist(folder)
        if is_whole and results.rows and not is_poorer:
            reports.write(folder, results, plan)
    if failures:
        raise StudyError(_message(failures, len(finished), len(runs), is_poorer))
    return results


class _Checked(NamedTuple):
    design: Design
    plan: comparison.Plan | None
    runs: list[Run]  # those to do
    all_runs: list[Run]
    notes: list[str]


def _checked(path: PathLike, folder: Path | None, task: int | None, device: str) -> _Checked:
    """Whatever would be refused is refused here, before anything trains."""
    conditions = read_study(path)
    conditions = [as_begun(each, folder) for each in conditions] if folder else conditions
    link(conditions, folder or Path())
    for condition in conditions:
        condition.check()
        if not isinstance(condition.game, Game):  # for ours, only the nodes need have the device
            with blaming(condition.place):
                device_for(condition.game, device)
    runs = all_runs = [
        Run(folder or Path(), each, seed, device) for each in conditions for seed in each.seeds
    ]
    if task is not None:
        name = f"The task, in a study of {len(runs)} runs,"
        runs = [runs[checks.whole_number(name, task, 0, len(runs) - 1)]]
    involved = runs if task is None else [*runs[0].needs, *runs]
    stored = [description_of(run.folder) if folder else None for run in involved]
    for run, description in zip(involved, stored, strict=True):
        _check_joins(run, description)
    to_do = (run.condition for run in runs if not (folder and run.figures))
    with blaming(repr(os.fspath(path))):
        if not (reported := [each for each in conditions if each.tests]):
            raise ValueError("every condition has report = false, so there would be no results")
        design = Design(reported)
    rehearsal = Rehearsal()
    for condition in {each.label: each for each in to_do}.values():
        rehearsal.check(condition)

    plan, faults = None, list(design.faults())
    notes: list[str] = []
    try:
        plan = comparison.planned(design) if task is None else None
    except comparison.IncomparableError as reason:
        (faults if design.compare else notes).append(f"methods cannot be compared: {reason}")
    # What an earlier release allowed, and has finished, still opens.
    if faults and not all(each and is_before_0_4(each["provenance"][0]) for each in stored):
        raise ValueError(f"In {os.fspath(path)!r}: {faults[0]}")
    notes = [f"{note[0].upper()}{note[1:]}." for note in (*faults, *notes)]
    return _Checked(design, plan, runs, all_runs, notes)


def _share_of(run: Run, all_runs: Sequence[Run]) -> list[Meeting]:
    """A task's part of cross-play: each meeting falls to whichever of its runs finishes last."""
    own = (each for each in Tournament(all_runs).meetings if run is each.one or run is each.other)
    return [each for each in own if each.one.figures and each.other.figures]


def _check_joins(run: Run, stored: Description | None) -> None:
    """Whether this run may stand in one row with its condition's others."""
    condition = run.condition
    if stored:
        with condition.importing():
            check_stored(condition, run.seed, run.folder, stored)
    elif condition.outdated:
        raise ValueError(
            f"In {condition.place}: seed {run.seed} cannot join the runs of an earlier release, "
            f"because {condition.outdated}. Leave that seed out, or choose another folder."
        )


def _message(failures: Sequence[tuple[Job, str]], finished: int, runs: int, is_poorer: bool) -> str:
    kept = f"{reports.RESULTS} and the tables are left as they were. " * is_poorer
    first = f"{finished} of {runs} runs are done. {kept}Run the study again to retry these:"
    return "\n".join([first, *(f"{job}: {reason}" for job, reason in failures)])


@contextmanager
def _watching(runs: Sequence[Run], progress: Watcher | None) -> Iterator[None]:
    """It reads the runs' logs, wherever they are being trained."""
    is_over, finished = threading.Event(), set()

    def report(progress: Watcher) -> None:
        steps = 0
        for index, run in enumerate(runs):
            if index in finished or run.figures:
                finished.add(index)
                steps += run.condition.steps
            elif rows := logged(run.folder):
                steps += min(int(rows[-1]["steps"]), run.condition.steps)
        progress(steps, sum(run.condition.steps for run in runs), len(finished), len(runs))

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
