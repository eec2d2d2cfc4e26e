"""`study`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import extras
from ..foundation.checks import printable
from . import arguments as arg
from .terminal import print_json, print_wide_table, progress_bar


def command(
    file: Annotated[Path, typer.Argument(help="A TOML file of conditions and seeds.")],
    out: Annotated[
        Path | None, typer.Option(help="The study's folder. What is done there is kept.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="How many runs train at a time.")] = 1,
    address: Annotated[str | None, typer.Option(help="A Ray cluster to run on.")] = None,
    as_json: arg.AsJson = False,
    only_list: Annotated[
        bool, typer.Option("--list", help="Check the file, and print a line for each run.")
    ] = False,
    task: Annotated[
        int | None, typer.Option(metavar="K", help="Train and evaluate only run K of --list.")
    ] = None,
    device: arg.Device = "cpu",
) -> None:
    """Train and evaluate every condition and seed, and write tables and figures."""
    extras.require("train", "torch", "safetensors", "tensorboard", "filelock", "loky")
    from ..studies import study, tables

    if only_list:
        if task is not None:
            raise ValueError("Choose between --list and --task")
        with progress_bar("Checking the study", as_json):
            runs = study.list_runs(file)
        _print_runs(runs, as_json)
        return
    if out is None:
        raise ValueError("Name the study's folder, as in --out runs/study")
    with progress_bar("Checking the study", as_json) as bar:
        progress = None if as_json else _Clock(bar)
        results = study.conduct(file, out, jobs, address, progress, task, device)
    if as_json:
        print_json({"rows": results.rows})
    elif task is not None:
        print(f"Task {task} is done: {printable(str(results.finished[0]))}")
    else:
        table = tables.for_reading(results)
        print_wide_table(table.header, table.rows, table.labels)
        print(*map(printable, [*table.notes, *results.notes]), sep="\n")
        print(f"Wrote results.csv, the tables and the figures in {str(out)!r}")


def _print_runs(runs: Sequence[Any], as_json: bool) -> None:
    if as_json:
        listed = [
            {"condition": run.condition.name, **run.condition.swept, "seed": run.seed}
            | {"task": number, "folder": run.folder.name}
            for number, run in enumerate(runs)
        ]
        print_json({"runs": listed})
        return
    for number, run in enumerate(runs):
        print(number, printable(str(run)), run.folder.name, sep="\t")


class _Clock:
    """Moves the bar, and prints a line as each run finishes, for logs that have no bar."""

    def __init__(self, bar: Callable[..., Any]) -> None:
        self._bar, self._finished = bar, 0
        self._start: tuple[float, float] | None = None

    def __call__(self, steps: int, total: int, finished: int, runs: int) -> None:
        now, share = time.monotonic(), steps / total
        began, first_share = self._start = self._start or (now, share)
        state = f"{finished} of {runs} runs finished"
        doing = f"{steps:,} steps, {state}" if finished < runs else f"{state}, gathering results"
        self._bar(completed=share, description=doing)
        if finished > self._finished and share > first_share:
            left = timedelta(seconds=round((now - began) * (1 - share) / (share - first_share)))
            print(f"{state}, about {left} left", file=sys.stderr)
        self._finished = finished
