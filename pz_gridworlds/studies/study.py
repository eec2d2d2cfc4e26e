"""`run_study`: from a file of conditions to a folder of results."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ..engine.definition.game import Game
from ..environments import game_files
from ..foundation import checks
from ..foundation.files import PathLike
from ..training.run import checked_device
from ..training.run_folder import claimed
from . import cross_play, reports
from .conditions import read_study
from .curves import logged
from .jobs import Job, Run
from .results import Results, Row
from .stored_runs import RECORDS, as_begun
from .workers import workers

Progress = Callable[[float, int, int], None]
Watcher = Callable[[int, int, int, int], None]  # the steps done, all steps, and likewise the runs
FindGame = Callable[[str], Game]


class StudyError(RuntimeError):
    """Some runs failed. The results of the others are kept."""


def run_study(
    path: PathLike,
    out: PathLike,
    *,
    jobs: int = 1,
    address: str | None = None,
    progress: Progress | None = None,
    find_game: FindGame = game_files.find_game,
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
        find_game: Finds a game by the name that the file gives.
        task: The number of the only run to train and evaluate, from 0. It writes no tables.
        device: Where each run trains, as in `train`.

    Returns:
        The rows of `results.csv`, or the task's row.
    """

    def watch(steps: int, all_steps: int, finished: int, runs: int) -> None:
        if progress:
            progress(steps / all_steps, finished, runs)

    return conduct(path, out, jobs, address, watch, find_game, task, device).rows


def list_runs(path: PathLike, find_game: FindGame = game_files.find_game) -> list[Run]:
    """Check the whole study. Its runs are in the order of their task numbers."""
    conditions = read_study(path, find_game)
    for condition in conditions:
        condition.rehearse()
    return [Run(Path(), condition, seed) for condition in conditions for seed in condition.seeds]


def conduct(
    path: PathLike,
    out: PathLike,
    jobs: int,
    address: str | None,
    progress: Watcher | None,
    find_game: FindGame,
    task: int | None,
    device: str,
) -> Results:
    jobs, folder = checks.whole_number("jobs", jobs, 1, 2**16), Path(out).resolve()
    if address is None:  # on a cluster, only the nodes need have it
        checked_device(device)
    runs = _checked_runs(path, folder, find_game, task, device)
    is_whole = task is None
    with workers(jobs, address, device) as do, claimed(folder) if is_whole else nullcontext():
        reports.check_free(folder)
        (folder / RECORDS).mkdir(parents=True, exist_ok=True)
        with _watching(runs, progress):
            failures = do(runs)
        finished = [run for run in runs if run.figures]
        among, between = cross_play.meetings(finished)
        failures += do([*among, *between])
        results = Results(finished, among, between)
        # Tables that have more in them are not given up for those of a study that has failed.
        is_poorer = any(job.was_ever_done for job, _ in failures) and reports.exist(folder)
        if is_whole and finished and not is_poorer:
            reports.write(folder, results)
    if failures:
        raise StudyError(_message(failures, len(finished), len(runs), is_poorer))
    return results


def _checked_runs(
    path: PathLike, folder: Path, find_game: FindGame, task: int | None, device: str
) -> list[Run]:
    planned = [(c, seed) for c in read_study(path, find_game, folder) for seed in c.seeds]
    if task is not None:
        name = f"The task, in a study of {len(planned)} runs,"
        planned = [planned[checks.whole_number(name, task, 0, len(planned) - 1)]]
    conditions = {each.label: each for each, _ in planned}
    conditions = {label: as_begun(each, folder) for label, each in conditions.items()}
    runs = [Run(folder, conditions[each.label], seed, device) for each, seed in planned]
    for label in dict.fromkeys(run.condition.label for run in runs if not run.figures):
        conditions[label].rehearse()
    return runs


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
