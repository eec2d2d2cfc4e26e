"""`replay`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ..engine.definition.task import what_is_played
from ..foundation.files import check_outputs
from ..recordings.replay import Replay, recordings_in
from ..recordings.table import write_table
from . import arguments as arg
from .terminal import print_json, progress_bar


def command(
    file: Annotated[Path, typer.Argument(help="A recording, or for --csv a folder of them.")],
    game: Annotated[str | None, typer.Option(help="The .py file, if the game is your own.")] = None,
    html: Annotated[
        Path | None, typer.Option(help="Write a page that plays in any browser.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each step and agent.")] = None,
    video: arg.VideoPath = None,
    board_only: arg.BoardOnly = None,
    plot: arg.PlotPath = None,
    plot_style: arg.PlotStyle = "discs",
    overwrite: arg.Overwrite = False,
    as_json: arg.AsJson = False,
) -> None:
    """Watch a recording, or turn it into a page, a table, a video or a plot."""
    from ..viewer.loading import load_and_run
    from ..viewer.outputs import outputs
    from ..viewer.playback import Playback
    from ..viewer.window import require_display
    from ..web.replays import replay_page

    if game:
        arg.find_game(game)
    if file.is_dir() and (html or video or plot or as_json or not csv):
        raise ValueError(f"{str(file)!r} is a folder, which only --csv takes. Name one recording")
    replay, *others = map(Replay, recordings_in(file))
    if not (html or csv or video or plot or as_json):
        require_display()
        load_and_run(replay.game, lambda: Playback(replay))
        return

    check_outputs(html, csv, video, plot, overwrite=overwrite)
    if as_json:
        replay.check_complete()
    if csv:
        write_table([replay, *others], csv)
    if html:
        html.write_text(replay_page(replay), encoding="utf-8")
    if not (video or plot or as_json):
        return
    sim, episodes = replay.simulation, replay.episodes()
    # Resets after the last step would leave the plot with nothing to show.
    length = episodes[-1].stop if episodes else len(replay)
    files = outputs(sim, replay.players, video, board_only, plot, plot_style, overwrite=overwrite)
    with files as keep, progress_bar("Replaying", as_json) as progress:
        for position in range(length):
            replay.load(position)
            keep()
            progress(completed=position / length)
    if as_json:
        endings = [replay[episode[-1]] for episode in episodes]
        scores = [ending["scores"] for ending in endings]
        means = np.mean(scores or [replay[-1]["scores"]], axis=0).tolist()
        print_json(
            {
                "game": replay.game.id,
                **what_is_played(replay.game, replace(replay.options, bots=None)),
                "frames": len(replay),
                "episodes": len(episodes),
                "seed": replay.seed,
                "players": replay.players,
                "steps": [ending["step"] for ending in endings],
                "returns": dict(zip(sim.roster.names, means, strict=True)),
                "episode_returns": scores,
            }
        )
