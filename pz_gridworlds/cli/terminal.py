"""Results go to standard output, and all else to standard error."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table
from rich.text import Text

from ..foundation.checks import printable

_SECONDS_BETWEEN_LINES = 20.0


@contextmanager
def progress_bar(label: str, quiet: bool) -> Iterator[Callable[..., None]]:
    """Gives Rich's `update` for a bar that runs from 0 to 1. Policies' prints go beside it.

    A log file gets a line now and then in place of the bar.
    """
    console, is_over = Console(stderr=True), threading.Event()
    bar = Progress(console=console, transient=True, disable=quiet or not console.is_terminal)
    task = bar.add_task(label, total=1)

    def keep_logging() -> None:
        while not is_over.wait(_SECONDS_BETWEEN_LINES):
            state = bar.tasks[0]
            print(f"{state.description} ({state.percentage:.0f}%)", file=sys.stderr, flush=True)

    if not (quiet or console.is_terminal):
        threading.Thread(target=keep_logging, daemon=True).start()
    try:
        with redirect_stdout(sys.stderr), bar:
            yield partial(bar.update, task)
    finally:
        is_over.set()


def print_json(report: dict[str, Any]) -> None:
    print(json.dumps(report))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    columns = (Column(_text(name), overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(_text, row))
    console = _console()
    if title:
        console.print(_text(title), style="bold")
    console.print(table)


def print_wide_table(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> None:
    """Turned on its side if it fits better so. Its first `labels` columns name its rows."""

    def width(lines: Sequence[Sequence[str]]) -> int:
        return sum(max(map(len, column)) + 3 for column in zip(*lines, strict=True))

    lines = [header, *rows]
    turned = [[", ".join(line[:labels]) for line in lines], *[*zip(*lines, strict=True)][labels:]]
    first, *others = turned if width(lines) > max(_console().width, width(turned)) else lines
    print_table(first, others)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 200)


def _text(value: Any) -> Text:
    """Never read as markup."""
    return Text(number(value) if isinstance(value, float) else printable(str(value)))
