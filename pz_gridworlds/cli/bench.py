"""`bench`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from .. import registry
from ..foundation.layers import Merged
from . import arguments as arg
from .terminal import number, print_json, print_table, progress_bar


def command(
    game: Annotated[
        str | None, typer.Argument(help="The game to time. By default, all are timed.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Only the speed of a batch.")] = False,
    worlds: Annotated[
        int, typer.Option(min=1, help="The worlds in a batch. Another number implies --quick.")
    ] = 256,
    threads: Annotated[
        int,
        typer.Option(min=1, help="The threads that step a batch. More than one implies --quick."),
    ] = 1,
    device: Annotated[
        str | None, typer.Option(help="cpu, cuda or cudasim: time a batch of tensors there.")
    ] = None,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    seed: arg.Seed = 0,
    as_json: arg.AsJson = False,
) -> None:
    """Measure speed and memory, as ratios within this run. Options and --device imply --quick."""
    from .. import bench

    games = [arg.find_game(name) for name in ([game] if game else registry.BUILT_IN)]
    on_device: dict[str, Any] = {"device": device} if device else {}
    options = [
        Merged(arg.options(each, assignments, preset=preset)).values | on_device for each in games
    ]
    rows: list[bench.Row] = []
    with progress_bar("Timing batches", as_json) as progress:
        rounds = [
            bench.batch_work(each, worlds, threads, seed, **chosen)
            for each, chosen in zip(games, options, strict=True)
        ]
        speeds = dict(zip((each.name for each in games), bench.throughputs(*rounds), strict=True))
        has_targets = not any(options) and (worlds, threads) == (256, 1)
        for each in games if has_targets and not quick else ():
            progress(description=f"Timing {each.name}")
            rows += bench.all_rows(each, speeds[each.name]["copies"])
            progress(advance=1 / len(games))
    if as_json:
        report = {
            "worlds": worlds,
            "threads": threads,
            **on_device,
            **(speeds[games[0].name] if game else {}),
        }
        print_json(report | {"games": speeds, "rows": [row.as_json() for row in rows]})
        return
    header = ["game", "world steps/s", "agent steps/s", "copies", "ns a copy"]
    place = device or f"{threads} thread{'s' * (threads > 1)}"
    title = f"{worlds} worlds on {place}, observations included"
    print_table(header, ([name, *speed.values()] for name, speed in speeds.items()), title)
    if rows:
        print_table(
            ["game", "work", "measured", "target", "holds"],
            (
                [
                    r.game,
                    r.work,
                    f"{number(round(r.value, 2))} {r.unit}",
                    r.goal,
                    "yes" if r.holds else "no",
                ]
                for r in rows
            ),
        )
