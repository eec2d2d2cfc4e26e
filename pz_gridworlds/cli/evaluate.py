"""`eval`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..environments.any_game import find_named
from ..evaluation.evaluate import Evaluation
from ..foundation import checks
from ..foundation.files import FIGURE_SUFFIXES, check_outputs
from ..foundation.layers import Merged
from . import arguments as arg
from .models import MaxCalls, Models, Talk, TranscriptPath
from .reports import options_line, remarks_on_text_players, table_of
from .terminal import print_json, print_table, progress_bar

_OPPONENT_HELP = (
    "Another policy. In a competition it plays against the first, in a social dilemma beside "
    "it, and in navigation on the same cases. May be repeated."
)


def command(
    game: arg.GameName,
    policy: Annotated[
        list[str] | None,
        typer.Option(help=f"{arg.POLICY_FORMS}. May be repeated. [default: the game's first bot]"),
    ] = None,
    opponent: Annotated[list[str] | None, typer.Option(help=_OPPONENT_HELP)] = None,
    algorithm: arg.Algorithm = None,
    episodes: Annotated[
        int | None, typer.Option(help="The episodes for each seating of the policies.")
    ] = None,
    schelling: Annotated[
        bool, typer.Option("--schelling", help="The Schelling diagram of a social dilemma.")
    ] = False,
    scenario: Annotated[str | None, typer.Option(help="A name from `list GAME`, or all.")] = None,
    cases: Annotated[Path | None, typer.Option(help="A CSV file of collision cases.")] = None,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    seed: arg.Seed = 0,
    talk: Talk = False,
    transcript: TranscriptPath = None,
    max_calls: MaxCalls = None,
    plot: Annotated[Path | None, typer.Option(help="Save a figure: .png, .pdf or .svg.")] = None,
    overwrite: arg.Overwrite = False,
    as_json: arg.AsJson = False,
) -> None:
    """Measure a policy as the game's papers do, with 95% confidence intervals."""
    found = find_named(game)
    options = arg.options(found, assignments, preset=preset, scenario=scenario, cases=cases)
    scenario = Merged(options).values.get("scenario")
    options = [layer.without("scenario") for layer in options]
    if plot:
        checks.one_of("kind of plot", plot.suffix.lower(), FIGURE_SUFFIXES)
        check_outputs(plot, overwrite=overwrite)
    models = Models(transcript, max_calls, talk, plot)
    own, rivals = (
        [models.resolve(found, p, algorithm) for p in each or ()] for each in (policy, opponent)
    )
    asked = Evaluation(rivals or None, episodes, seed, schelling, scenario, options)
    given = "eval", policy, opponent, episodes, schelling, scenario, assignments, preset, seed
    models.equip(found, given)
    with models.reporting(), progress_bar(f"Evaluating {found.name}", as_json) as progress:
        for note in asked.text_defaults if models.players else ():
            typer.echo(note, err=True)
        report = asked.of(found, own, algorithm, lambda share: progress(advance=share))
    if plot:
        from ..evaluation import plots

        plots.save(plots.plot(report), plot)
    if as_json:
        print_json(report)
        return
    title = f"{report['game']}: {report['policy']}, {report['episodes']} episodes, seed {seed}"
    header, rows, remarks = table_of(report, len(policy or [None]))
    print_table(header, rows, title)
    remarks = [*remarks_on_text_players(report), *remarks]
    for line in (options_line(report["options"]), *remarks, *report.get("notes", ())):
        typer.echo(checks.printable(line))
