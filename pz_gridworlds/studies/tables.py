"""A study's tables: of its conditions, of its methods over all tasks, and of cross-play."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .. import __version__
from ..engine.definition.measures import CrossPlay
from ..evaluation import statistics
from ..evaluation.aggregates import FEWEST_SEEDS, Estimate
from .comparison import Comparison
from .conditions import Condition
from .design import Row
from .file import ONLY_CONDITION, short, text_of
from .formats import Table
from .results import Results
from .stored_runs import description_of, version_of

_ENOUGH_SEEDS = 5
_LEGEND = "Each figure is a mean over seeds, ± its 95% confidence interval."
_SCALES = {"runs": "its runs span 0 to 1", "bots": "random gets 0 and the main bot 1"}
_BOOKKEEPING = ("steps", "seconds")


def of_conditions(results: Results) -> Table:
    """With each condition's whole label in the first column."""
    rows = [[c.label, *_cells(results, c, results.measures)] for c in results.conditions]
    notes = [*_notes(results), *results.notes]
    return Table(["condition", "seeds", *results.measures], rows, notes)


def for_reading(results: Results) -> Table:
    """The same, with a column for each swept key, and without the runs' steps and seconds."""
    keys = list(results.design.swept_keys)
    if not keys or any(c.name != ONLY_CONDITION for c in results.conditions):
        keys.insert(0, "condition")
    measures = [name for name in results.measures if name not in _BOOKKEEPING]
    rows = [
        [
            *(text_of(results.design.keys_of(c)[key]) for key in keys),
            *_cells(results, c, measures),
        ]
        for c in results.conditions
    ]
    header = [*map(short, keys), "seeds", *measures]
    return Table(header, rows, list(_notes(results)), len(keys))


def of_methods(comparison: Comparison) -> Table:
    first, *_ = methods = list(comparison.scores)
    has_all_pairs = len(comparison.improvements) == len(methods) * (len(methods) - 1)
    rivals = methods[:-1] if has_all_pairs else [first]
    rows = [
        [
            method,
            _with_bounds(comparison.means[method], 3),
            *(_with_bounds(comparison.improvements.get((method, rival)), 2) for rival in rivals),
        ]
        for method in methods
    ]
    tasks = len(comparison.scores[first])
    better = "lower" if comparison.lower_is_better else "higher"
    legend = [
        f"IQM is the interquartile mean of {comparison.measure} over {_count(tasks, 'task')} and "
        f"all seeds, and {better} is better."
    ]
    if rivals:
        legend.append("P(> x) is the chance that a run does better than one of x on the same task.")
    if comparison.fewest_seeds >= FEWEST_SEEDS:
        legend.append("In brackets are 95% intervals.")
    notes = [" ".join(legend)]
    if comparison.scale in _SCALES:
        notes.append(f"On each task, scores are scaled so that {_SCALES[comparison.scale]}.")
    if comparison.left_out:
        notes.append(f"Left out, since some task lacks them: {'; '.join(comparison.left_out)}.")
    if (seeds := comparison.fewest_seeds) < _ENOUGH_SEEDS:
        fate = "there are no intervals" if seeds < FEWEST_SEEDS else "intervals are wide"
        notes.append(f"With only {_count(seeds, 'seed')} on a task, {fate}. Use five or more.")
    return Table(["method", "IQM", *(f"P(> {rival})" for rival in rivals)], rows, notes)


def cross_play_rows(results: Results) -> list[Row]:
    """One for each run and its partner, from each one's side."""
    rows, design = [], results.design
    for one, other, there, back in results.pairings:
        sides = [(one, other, there.first, back.second), (other, one, back.first, there.second)]
        for run, partner, as_first, as_second in sides[
            : 1 if one.condition is other.condition else 2
        ]:
            rows.append(
                {
                    "task": design.task_of(run.condition),
                    "method": design.method_of(run.condition),
                    "seed": run.seed,
                    "partner": design.method_of(partner.condition),
                    "partner_seed": partner.seed,
                    "mean_return": (as_first + as_second) / 2,
                    "total_return": (there.joint + back.joint) / 2,
                    "return_as_first": as_first,
                    "return_as_second": as_second,
                }
            )
    return rows


def cross_play_cells(rows: Sequence[Row]) -> dict[str, dict[tuple[str, str], list[float]]]:
    """By task, and then by method and partner: the method's own return in each pairing."""
    cells: dict[str, dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        cells[row["task"]][row["method"], row["partner"]].append(row["mean_return"])
    return cells


def of_cross_play(rows: Sequence[Row]) -> Table:
    methods, cells = list(dict.fromkeys(row["method"] for row in rows)), cross_play_cells(rows)
    labels = 1 + (len(cells) > 1)
    lines = [
        [task, method][-labels:] + [_estimate(own.get((method, other), [])) for other in methods]
        for task, own in cells.items()
        for method in methods
        if (method, method) in own
    ]
    note = (
        "Each figure is the unshaped return of one of the row's agents, with the column's agents "
        "from another seed in the other seats. It is a mean over both seatings and over pairs of "
        "seeds, ± its 95% confidence interval."
    )
    return Table(
        ["task", "method"][-labels:] + [f"with {m}" for m in methods], lines, [note], labels
    )


def _cells(results: Results, condition: Condition, measures: Sequence[str]) -> list[str]:
    seeds = len(results.figures[condition.label])
    columns = (results.values(condition, measure) for measure in measures)
    return [str(seeds)] + [
        _estimate(values) + f" ({_count(len(values), 'seed')})" * (0 < len(values) < seeds)
        for values in columns
    ]


def _notes(results: Results) -> Iterator[str]:
    yield f"{_LEGEND} Returns are unshaped."
    if (seeds := min(map(len, results.figures.values()))) < _ENOUGH_SEEDS:
        fate = "there is no interval" if seeds == 1 else "an interval means little"
        yield f"With too few seeds ({seeds}), {fate}. Use five or more."
    if any(map(_has_company, results.conditions)):
        yield (
            "Where bots or opponents hold seats, mean_return and the events count the trained "
            "policy's seats alone. Measures of the group, such as total_return, count all seats."
        )
    stored = [(run.condition, description_of(run.folder) or {}) for run in results.runs]
    entries = [entry for _, each in stored for entry in each["provenance"]]
    versions = sorted({*map(version_of, entries)})
    if versions != [__version__]:
        yield (
            f"The package's version differs: runs were trained with {' and '.join(versions)}, and "
            f"evaluated with {__version__}."
        )
    elif any(
        _is_edited(condition, entry) for condition, each in stored for entry in each["provenance"]
    ):
        yield "The package's own code was edited after some runs were trained."
    if inherited := sorted({key for c in results.conditions for key in c.inherited}):
        yield f"All seeds keep the earlier version's defaults for {', '.join(inherited)}."
    for condition in (each for each in results.conditions if each.outdated):
        yield f"{condition.label} is shown as it was really trained, but {condition.outdated}."
    devices = sorted({entry["machine"]["device"] for entry in entries if "machine" in entry})
    if len(devices) > 1:
        yield f"Runs were trained on different devices: {' and '.join(devices)}."


def _has_company(condition: Condition) -> bool:
    has_tables = isinstance(condition.game.measures, CrossPlay)
    tested = (each for own in condition.tested_options.values() for each in own.values())
    has_bots = any(options.bots for options in (condition.settled.options, *tested))
    return has_bots or (not has_tables and any(t.opponents for t in condition.tests.values()))


def _is_edited(condition: Condition, entry: Row) -> bool:
    return any(entry[key] != condition.digests[key] for key in ("game_code", "method_code"))


def _estimate(values: Sequence[float]) -> str:
    if not values:
        return ""
    mean, interval = statistics.mean("", values).values()
    return _number(mean, 4) + (f" ± {_number(interval[1] - mean, 2)}" if interval else "")


def _with_bounds(estimate: Estimate | None, digits: int) -> str:
    if estimate is None:
        return ""
    value, low, high = (_number(each, digits) for each in estimate)
    return value if math.isnan(estimate.low) else f"{value} ({low}, {high})"


def _number(value: float, digits: int) -> str:
    value = round(value, 12) + 0.0  # what rounding leaves of a difference of 0 is no figure
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
