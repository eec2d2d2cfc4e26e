"""`study`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as arg
from .terminal import print_json, print_table, progress_bar


def command(
    file: Annotated[Path, typer.Argument(help="A TOML file of conditions and seeds.")],
    out: Annotated[Path, typer.Option(help="The study's folder. What is done there is kept.")],
    jobs: Annotated[int, typer.Option(min=1, help="How many runs train at a time.")] = 1,
    address: Annotated[str | None, typer.Option(help="Of a Ray cluster to run on.")] = None,
    as_json: arg.AsJson = False,
) -> None:
    """Train and evaluate every condition and seed, and write a table and curves."""
    from ..studies import reports, run_study

    with progress_bar("Checking the study", as_json) as bar:
        progress = None if as_json else _Clock(bar)
        rows = run_study(
            file, out, jobs=jobs, address=address, progress=progress, find_game=arg.find_game
        )
    if as_json:
        print_json({"rows": rows})
        return
    header, *lines = reports.summary(rows)
    for line in lines:
        cells = [pair for pair in zip(header[1:], line[1:], strict=True) if pair[1]]
        print_table([line[0], "mean ± 95% interval"], cells)
    print(f"Wrote {reports.RESULTS}, {reports.TABLE} and {reports.CURVES} in {str(out)!r}")


class _Clock:
    """Moves the bar, and prints a line as each run finishes, for logs that have no bar."""

    def __init__(self, bar: Callable[..., Any]) -> None:
        self._bar, self._finished = bar, 0
        self._start: tuple[float, float] | None = None

    def __call__(self, share: float, finished: int, runs: int) -> None:
        now = time.monotonic()
        began, first_share = self._start = self._start or (now, share)
        state = f"{finished} of {runs} runs finished"
        self._bar(completed=share, description=state)
        if finished > self._finished and share > first_share:
            left = timedelta(seconds=round((now - began) * (1 - share) / (share - first_share)))
            print(f"{state}, about {left} left", file=sys.stderr)
        self._finished = finished
