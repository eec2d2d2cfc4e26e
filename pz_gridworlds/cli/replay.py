"""`replay`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ..engine.definition.task import what_is_played
from . import arguments as arg
from .terminal import print_json, progress_bar


def command(
    file: Annotated[Path, typer.Argument(help="A recording from `run` or `play`.")],
    game: Annotated[str | None, typer.Option(help="The .py file, if the game is your own.")] = None,
    video: arg.VideoPath = None,
    board_only: arg.BoardOnly = None,
    plot: arg.PlotPath = None,
    plot_style: arg.PlotStyle = "discs",
    overwrite: arg.Overwrite = False,
    as_json: arg.AsJson = False,
) -> None:
    """Watch a recording, or turn it into a video or a plot. --json gives its returns."""
    from ..viewer import Replay
    from ..viewer.loading import load_and_run
    from ..viewer.outputs import outputs
    from ..viewer.playback import Playback
    from ..viewer.window import require_display

    if game:
        arg.find_game(game)
    replay = Replay(file)
    if not (video or plot or as_json):
        require_display()
        load_and_run(replay.game, lambda: Playback(replay))
        return

    if as_json:
        replay._check_complete()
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
                "players": replay.players,
                "steps": [ending["step"] for ending in endings],
                "returns": dict(zip(sim.roster.names, means, strict=True)),
                "episode_returns": scores,
            }
        )
