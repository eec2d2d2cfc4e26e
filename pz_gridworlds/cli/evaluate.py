"""`eval`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ..evaluation import evaluate
from ..evaluation.navigation import PERCENTILES
from ..evaluation.returns import is_shaped
from ..foundation import checks
from ..foundation.files import FIGURE_SUFFIXES, check_writable
from . import arguments as arg
from .terminal import number, print_json, print_table, progress_bar

_TABLES = {"cross_play": "mean return", "win_percent": "% won"}
_OPPONENT_HELP = (
    "In a competitive game, it plays against the policy. In a social dilemma, the two share the "
    "seats in turn. In navigation, it plays the same cases for comparison. May be repeated."
)
_SAID_ELSEWHERE = ("seed", "episodes")


def command(
    game: arg.GameName,
    policy: Annotated[
        list[str] | None,
        typer.Option(help=f"{arg.POLICY_FORMS}. May be repeated. [default: the main bot]"),
    ] = None,
    opponent: Annotated[list[str] | None, typer.Option(help=_OPPONENT_HELP)] = None,
    algorithm: arg.Algorithm = None,
    episodes: Annotated[int | None, typer.Option(help="For each line-up.")] = None,
    schelling: Annotated[
        bool, typer.Option("--schelling", help="The Schelling diagram of a social dilemma.")
    ] = False,
    scenario: Annotated[str | None, typer.Option(help="A name from `list GAME`, or all.")] = None,
    cases: Annotated[Path | None, typer.Option(help="A CSV file of collision cases.")] = None,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    seed: arg.Seed = 0,
    plot: Annotated[Path | None, typer.Option(help="Save a figure: .png, .pdf or .svg.")] = None,
    as_json: arg.AsJson = False,
) -> None:
    """Measure a policy as the game's papers do, with 95% confidence intervals."""
    found = arg.find_game(game)
    options = arg.keywords(found, assignments, preset)
    if plot:
        checks.one_of("kind of plot", plot.suffix.lower(), FIGURE_SUFFIXES)
        check_writable(plot)
    options |= {key: value for key, value in [("cases", cases), ("algorithm", algorithm)] if value}
    with progress_bar(f"Evaluating {found.name}", as_json) as progress:
        report = evaluate(
            found,
            policy,
            opponents=opponent,
            episodes=episodes,
            seed=seed,
            schelling=schelling,
            scenario=scenario,
            progress=lambda share: progress(advance=share),
            **options,
        )
    if plot:
        from ..evaluation import plots

        plots.save(plots.plot(report), plot)
    if as_json:
        print_json(report)
        return
    for each in (report, *report.get("compared", ())):
        title = f"{report['game']}: {each['policy']}, {report['episodes']} episodes, seed {seed}"
        print_table(["measure", "value", "95% interval"], _rows(each), title)
    events = {f"{event}_against": event.replace("_", " ") for event in found.measures.events}
    for key, meaning in (_TABLES | events).items():
        if key in report:
            rows = ([name, *row] for name, row in zip(report["entrants"], report[key], strict=True))
            print_table([f"{meaning} against", *report["entrants"]], rows)
    for note in report.get("notes", ()):
        typer.echo(note)


def _rows(report: dict[str, Any]) -> Iterator[list[Any]]:
    others = [f"among {count} other cooperators" for count in range(len(report.get("defect", ())))]
    seats = [f"{agent} ({name})" for agent, name in report.get("players", {}).items()]
    names = {"returns": "shaped returns"} if is_shaped(report) else {}
    labels = {
        "returns": seats,
        "unshaped_returns": seats if names else None,
        "elo": report.get("entrants"),
        "cooperate": others,
        "defect": others,
        "extra_time_percentiles": PERCENTILES,
    }
    for key, value in report.items():
        name, interval = names.get(key, key.replace("_", " ")), report.get(f"{key}_ci")
        if labels.get(key) and value:
            for label, each, bounds in zip(labels[key] or (), value, interval or (), strict=True):
                yield [f"{name}: {label}", each, _span(bounds)]
        elif isinstance(value, int | float) and key not in _SAID_ELSEWHERE:
            yield [name, value, _span(interval)]
    for name, scores in report.get("scenarios", {}).items():
        players = ", ".join(scores["players"].values())
        yield [f"{name} ({players})", scores["score"], _span(scores["score_ci"])]


def _span(bounds: list[float] | None) -> str:
    return " to ".join(map(number, bounds or ()))
