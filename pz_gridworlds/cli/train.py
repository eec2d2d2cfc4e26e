"""`train`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import extras
from ..engine.core.compiler import no_garbage_collection
from ..engine.definition.game import Game
from ..environments.any_game import find_named
from ..foundation.layers import Merged, Standing
from ..foundation.serialise import brief_text, to_plain, to_text
from ..foundation.settings import Settings
from ..studies.file import CONDITION, options_in, read_config, settings_in
from . import arguments as arg
from .commands import count, is_setting
from .terminal import number, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ..training.runs.settling import Settled

_SHOWN = ("policy", "mean_reward", "return_against_bot", "elo")
_SHOWN_WITHOUT_BOTS = ("policy", "mean_reward", "mean_return")


def command(
    out: Annotated[Path | None, typer.Option(help="The run's folder.")] = None,
    game: Annotated[
        str | None,
        typer.Argument(
            metavar="GAME",
            help="A name from `list`, a .py file, or any ParallelEnv's MODULE:FUNCTION.",
        ),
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
    scenario: arg.Scenario = None,
    seed: arg.Seed = None,
    device: arg.Device = "cpu",
    processes: Annotated[
        int, typer.Option(help="How many step the environments of a MODULE:FUNCTION.")
    ] = 1,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the run in --out.")
    ] = False,
    save_seconds: Annotated[float, typer.Option(help="The time between checkpoints.")] = 30,
    as_json: arg.AsJson = False,
    only_show: Annotated[
        bool,
        typer.Option("--dry-run", help="Print the options and the recipe, each with its source."),
    ] = False,
) -> None:
    """Train with PPO, IQL, VDN, QMIX or a method of your own. Ctrl-C saves and exits."""
    if condition and not config:
        raise ValueError("--condition chooses from the file of --config")
    filed = read_config(config, condition) if config else {}
    if not (game := game or filed.get("game")):
        raise ValueError("Say which game to train, as `list` names it")
    found = find_named(game)
    for name in Merged(arg.parsed("--set", assignments, found.options)).values:
        if isinstance(found, Game) and is_setting(name) and name not in found.options.names():
            raise ValueError(f"{name} is a setting of training. Use --recipe {name}=VALUE")
    options = options_in(filed.get("options", ()), found)
    options += arg.options(found, assignments, preset=preset, scenario=scenario)
    if init is None and not resume and (origin := filed.get("init")):
        if origin.startswith(CONDITION):
            raise ValueError(
                f"Only `study` can follow init = {origin!r}. Name that run with --init"
            )
        init = Path(origin)
    steps = filed.get("steps") if steps is None else steps
    if out is None and (resume or not only_show):
        raise ValueError("Name the run's folder, as in --out runs/first")
    if steps is None and not (resume or only_show):
        raise ValueError("Say how long to train, as in --steps 2000000")

    extras.require("train", "torch", "safetensors", "tensorboard", "filelock")
    with no_garbage_collection():  # which would take a quarter of the time of these imports
        from ..training import runs
    from ..training.algorithms import find_algorithm
    from ..training.runs.loop import Habits
    from ..training.runs.settling import Request

    folder, named = out or Path(), algorithm or filed.get("algorithm")
    method = find_algorithm(named or (runs.stored_algorithm(folder) if resume else "ppo"))
    flags = arg.parsed("--recipe", recipe, method.Recipe)
    settings = settings_in(filed.get("recipe", ()), method.Recipe)
    settings += arg.with_flags(flags, sharing=sharing, self_play=self_play)
    for name in Merged(settings).values:
        if name in found.options.names() and name not in method.Recipe.names():
            raise ValueError(f"{name} is an option of the game. Use --set {name}=VALUE")
    seed = filed.get("seed") if seed is None else seed
    request = Request(found, options, settings, seed, device, method, processes=processes)
    if only_show:
        _print_settings(runs.dry_run(request, resume=out if resume else None, init=init), as_json)
        return

    with progress_bar(f"Starting to train {found.name}, 0 steps", as_json) as bar:

        def progress(done: int, total: int, rows: list[dict[str, Any]]) -> None:
            known = [row["mean_reward"] for row in rows if "mean_reward" in row]
            reward = f", reward {number(sum(known) / len(known))} a step" if known else ""
            bar(completed=done / total, description=f"{done:,} steps{reward}")

        try:
            habits = Habits(save_seconds, progress)
            report = runs.carry_out(
                request, steps, folder, resume=resume, overwrite=overwrite, init=init, habits=habits
            )
        except KeyboardInterrupt:
            print("Interrupted. Add --resume to go on from the last checkpoint.", file=sys.stderr)
            raise
    if as_json:
        print_json(report)
        return
    shown = _SHOWN if isinstance(found, Game) else _SHOWN_WITHOUT_BOTS
    rows = ([row.get(key, "") for key in shown] for row in report["policies"])
    title = f"{report['game']}: {report['steps']:,} steps in {report['seconds']:.0f} s"
    print_table([key.replace("_", " ") for key in shown], rows, title)
    path = os.path.join(os.curdir, folder) if len(folder.parts) == 1 else str(folder)  # no bot
    follow_up = "play" if isinstance(found, Game) else "eval"
    print(f"Next: pz-gridworlds {follow_up} {game} --policy {path!r}")


def _print_settings(settled: Settled, as_json: bool) -> None:
    tables = {
        "options": _with_sources(settled.options, settled.option_sources),
        "recipe": _with_sources(settled.recipe, settled.recipe_sources),
    }
    if as_json:
        print_json(to_plain(tables))
        return
    for title, table in tables.items():
        rows = (
            [name, (to_text if name == "schedule" else brief_text)(own["value"]), own["source"]]
            for name, own in table.items()
        )
        print_table([title, "value", "source"], rows)


def _with_sources(settings: Settings, sources: Merged) -> dict[str, dict[str, Any]]:
    """A value that is no default, and that no layer gave, follows from the others."""
    derived = settings._keywords().keys() - sources.values.keys()
    found = {
        k: "the other options" if k in derived else sources.source_of(k) for k in settings._values()
    }
    for name, reason in settings._idle().items():
        if sources.has(name, least=Standing.STATED):
            found[name] += f", but it has no effect while {reason}"
    return {name: {"value": own, "source": found[name]} for name, own in settings._values().items()}
