"""`train`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as arg
from .terminal import number, print_json, print_table, progress_bar

_SHOWN = ("policy", "mean_reward", "return_against_bot", "elo")


def command(
    game: arg.GameName,
    out: Annotated[Path, typer.Option(help="The run's folder.")],
    steps: Annotated[
        int | None, typer.Option(min=1, help="Agent steps in all. A resumed run keeps its own.")
    ] = None,
    sharing: Annotated[
        str | None, typer.Option(help="Who shares a policy: all, role (the default) or none.")
    ] = None,
    self_play: Annotated[
        bool | None, typer.Option(help="Play against past snapshots. [default: in lasertag]")
    ] = None,
    recipe: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A setting of PPO or self-play. May be repeated."),
    ] = None,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    seed: arg.Seed = None,
    device: Annotated[str, typer.Option(help="Torch's name for it, or auto.")] = "cpu",
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace it.")] = False,
    save_seconds: Annotated[float, typer.Option(help="The time between checkpoints.")] = 30,
    as_json: arg.AsJson = False,
) -> None:
    """Train with PPO. Ctrl-C saves and exits."""
    found = arg.find_game(game)
    options = arg.keywords(found, assignments, preset)
    flags = {"sharing": sharing, "self_play": self_play}
    settings = arg.parsed(recipe) | {name: v for name, v in flags.items() if v is not None}
    if steps is None and not resume:
        raise ValueError("Say how long to train, as in --steps 2000000")

    from ..training import train

    with progress_bar(f"Training {found.name}", as_json) as bar:

        def progress(done: int, total: int, rows: list[dict[str, Any]]) -> None:
            reward = f", reward {number(rows[0]['mean_reward'])} a step" if rows else ""
            bar(completed=done / total, description=f"{done:,} steps{reward}")

        try:
            report = train(
                found,
                steps,
                out,
                recipe=settings,
                seed=seed,
                device=device,
                resume=resume,
                overwrite=overwrite,
                save_seconds=save_seconds,
                progress=progress,
                **options,
            )
        except KeyboardInterrupt:
            print("Interrupted. Add --resume to go on from the last checkpoint.", file=sys.stderr)
            raise
    if as_json:
        print_json(report)
        return
    rows = ([row.get(key, "") for key in _SHOWN] for row in report["policies"])
    title = f"{report['game']}: {report['steps']:,} steps in {report['seconds']:.0f} s"
    print_table([key.replace("_", " ") for key in _SHOWN], rows, title)
    print(f"Next: pz-gridworlds play {game} --policy {str(out)!r}")
