"""The files that a study leaves beside its runs. It overwrites none that it did not write."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from ..foundation.files import check_writable, write_atomically
from . import curves, figures, tables
from .comparison import Comparison, IncomparableError, Plan, compared
from .design import Row
from .earlier_releases import MANIFEST
from .formats import Table, as_csv, as_latex, as_markdown
from .results import Results
from .stored_runs import RECORDS

RESULTS = "results.csv"
Files = dict[str, bytes]

_WRITTEN = "reports.json"
_OF_RELEASE_2 = [RESULTS, "table.md", "curves.png"]
_SUFFIXES = {
    "results": "csv",
    "table": "md tex",
    "curves": "csv png pdf",
    "comparison": "csv md tex png pdf",
    "profiles": "png pdf",
    "cross_play": "csv md tex png pdf",
}
_ALL = [f"{stem}.{suffix}" for stem, own in _SUFFIXES.items() for suffix in own.split()]


def exist(out: Path) -> bool:
    return (out / RESULTS).exists()


def check_free(out: Path) -> None:
    ours = _written(out)
    if foreign := [name for name in _ALL if name not in ours and (out / name).exists()]:
        path = str(out / foreign[0])
        raise FileExistsError(f"{path!r} is in the way, and no study wrote it. Move it.")
    check_writable(*(out / name for name in ours if (out / name).exists()))


def write(out: Path, results: Results, plan: Plan | None) -> None:
    """The rows come first, so that nothing that goes wrong later can lose them."""
    written: list[str] = []
    for files in _reports(results, plan):
        written += files
        _note_written(out, sorted({*_written(out), *written}))
        for name, contents in files.items():
            write_atomically(out / name, contents)
    for name in {*_written(out)} - {*written}:  # they would show what the study no longer has
        (out / name).unlink(missing_ok=True)
    _note_written(out, written)


def _reports(results: Results, plan: Plan | None) -> Iterator[Files]:
    yield {RESULTS: as_csv(results.rows, exact=results.design.swept_keys).encode()}
    comparison = None
    try:
        comparison = plan and compared(plan, results)
    except IncomparableError as reason:
        results.notes.append(f"Methods cannot be compared: {reason}.")
    yield {
        "table.md": as_markdown(tables.of_conditions(results)).encode(),
        "table.tex": as_latex(tables.for_reading(results)).encode(),
    }
    yield _curves(results)
    if comparison:
        yield (
            _table("comparison", tables.of_methods(comparison), _estimates(comparison))
            | figures.files_of("comparison", lambda: figures.interquartile_means(comparison))
            | figures.files_of("profiles", lambda: figures.performance_profiles(comparison))
        )
    if pairs := tables.cross_play_rows(results):
        cells = tables.cross_play_cells(pairs)
        yield _table("cross_play", tables.of_cross_play(pairs), pairs) | figures.files_of(
            "cross_play", lambda: figures.cross_play_matrices(cells)
        )


def _curves(results: Results) -> Files:
    logs: dict[str, list[curves.Log]] = {condition.label: [] for condition in results.conditions}
    rows: list[Row] = []
    for run in results.runs:
        logs[run.condition.label].append(log := curves.logged(run.folder))
        keys = results.design.keys_of(run.condition) | {"seed": run.seed}
        rows += [keys | _with_numbers(row) | keys for row in log]
    panels = {
        task: curves.panel_of({method: logs[each.label] for method, each in methods.items()})
        for task, methods in results.design.by_task(results.conditions).items()
    }
    is_one_game = len({condition.game.name for condition in results.conditions}) == 1
    drawn = figures.files_of("curves", lambda: figures.learning_curves(panels, is_one_game))
    return drawn | {"curves.csv": as_csv(rows, exact=results.design.swept_keys).encode()}


def _with_numbers(row: dict[str, str]) -> Row:
    def read(text: str) -> int | float | str:
        try:
            return int(text) if text.isdigit() else float(text)
        except ValueError:
            return text

    return {k: v if k == "policy" else read(v) for k, v in row.items() if k and v is not None}


def _estimates(comparison: Comparison) -> list[Row]:
    means = [("iqm", method, "", each) for method, each in comparison.means.items()]
    chances = [
        ("probability_of_improvement", *pair, e) for pair, e in comparison.improvements.items()
    ]
    return [
        {"measure": comparison.measure, "statistic": statistic, "method": method, "against": other}
        | {name: float(value) for name, value in estimate._asdict().items()}
        for statistic, method, other, estimate in (*means, *chances)
    ]


def _table(name: str, table: Table, rows: list[Row]) -> Files:
    texts = {"md": as_markdown(table), "tex": as_latex(table), "csv": as_csv(rows)}
    return {f"{name}.{suffix}": text.encode() for suffix, text in texts.items()}


def _written(out: Path) -> list[str]:
    if (path := out / RECORDS / _WRITTEN).exists():
        return [name for name in json.loads(path.read_bytes()) if name in _ALL]
    return _OF_RELEASE_2 * (out / RECORDS / MANIFEST).exists()


def _note_written(out: Path, names: list[str]) -> None:
    write_atomically(out / RECORDS / _WRITTEN, json.dumps(names).encode())
