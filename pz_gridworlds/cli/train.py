"""`train`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..foundation.serialise import as_typed
from ..training.config import options_in, read_config
from ..training.recipes import overridden
from . import arguments as arg
from .commands import count, is_setting
from .terminal import number, print_json, print_table, progress_bar

_SHOWN = ("policy", "mean_reward", "return_against_bot", "elo")


def command(
    out: Annotated[Path, typer.Option(help="The run's folder.")],
    game: Annotated[
        str | None, typer.Argument(metavar="GAME", help="A name from `list`, or a .py file.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="A TOML file of settings, which flags override.")
    ] = None,
    condition: Annotated[str | None, typer.Option(help="Which of that file's conditions.")] = None,
    init: Annotated[
        Path | None, typer.Option(help="Start from the weights of a checkpoint or a run's folder.")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            parser=count,
            metavar="N",
            help="Agent steps in all, such as 2e6. A resumed run keeps its own.",
        ),
    ] = None,
    algorithm: Annotated[
        str | None,
        typer.Option(
            help="ppo (the default), iql, vdn, qmix, or your own as FILE.py:CLASS or MODULE:CLASS."
        ),
    ] = None,
    sharing: Annotated[
        str | None, typer.Option(help="Who shares a policy: all, role (the default) or none.")
    ] = None,
    self_play: Annotated[
        bool | None, typer.Option(help="Play against past snapshots. [default: the game's]")
    ] = None,
    recipe: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="One of the settings below. May be repeated."),
    ] = None,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    seed: arg.Seed = None,
    device: arg.Device = "cpu",
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the run in --out.")
    ] = False,
    save_seconds: Annotated[float, typer.Option(help="The time between checkpoints.")] = 30,
    as_json: arg.AsJson = False,
) -> None:
    """Train with PPO, IQL, VDN, QMIX or a method of your own. Ctrl-C saves and exits."""
    if condition and not config:
        raise ValueError("--condition chooses from the file of --config")
    filed = read_config(config, condition) if config else {}
    if not (game := game or filed.get("game")):
        raise ValueError("Say which game to train, as `list` names it")
    found = arg.find_game(game)
    options = options_in(filed.get("options", {}), found)
    for name in arg.parsed(assignments, found.options):
        if is_setting(name) and name not in found.options.names():
            raise ValueError(f"{name} is a setting of training. Use --recipe {name}=VALUE")
    options |= arg.keywords(found, assignments, preset)
    found.options.check_names({k: v for k, v in options.items() if k not in ("preset", "scenario")})
    steps = filed.get("steps") if steps is None else steps
    if steps is None and not resume:
        raise ValueError("Say how long to train, as in --steps 2000000")

    from ..training import train
    from ..training.algorithms import find_algorithm

    named = algorithm or filed.get("algorithm")
    method = find_algorithm(named or "ppo")
    own: dict[str, Any] = {"init": init, "algorithm": named and method}
    flags = {"sharing": sharing, "self_play": self_play}
    settings = as_typed(method.Recipe, filed.get("recipe", {}))
    settings = overridden(settings, arg.parsed(recipe, method.Recipe))
    if misplaced := sorted(settings.keys() & {*found.options.names()} - {*method.Recipe.names()}):
        raise ValueError(f"{misplaced[0]} is an option of the game. Use --set {misplaced[0]}=VALUE")
    settings |= {name: v for name, v in flags.items() if v is not None}

    with progress_bar(f"Starting to train {found.name}, 0 steps", as_json) as bar:

        def progress(done: int, total: int, rows: list[dict[str, Any]]) -> None:
            known = [row["mean_reward"] for row in rows if "mean_reward" in row]
            reward = f", reward {number(sum(known) / len(known))} a step" if known else ""
            bar(completed=done / total, description=f"{done:,} steps{reward}")

        try:
            report = train(
                found,
                steps,
                out,
                recipe=settings,
                seed=filed.get("seed") if seed is None else seed,
                device=device,
                resume=resume,
                overwrite=overwrite,
                save_seconds=save_seconds,
                progress=progress,
                **{name: value for name, value in own.items() if value} | options,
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
