"""`replay`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from . import arguments as arg
from .terminal import print_json, progress_bar


def command(
    file: Annotated[Path, typer.Argument(help="A recording from `run` or `play`.")],
    game: Annotated[str | None, typer.Option(help="The .py file, if the game is your own.")] = None,
    video: arg.VideoPath = None,
    board_only: arg.BoardOnly = None,
    plot: arg.PlotPath = None,
    plot_style: arg.PlotStyle = "discs",
    as_json: arg.AsJson = False,
) -> None:
    """Watch a recording, or turn it into a video or a plot. --json sums it up instead."""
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

    sim = replay.simulation
    files = outputs(sim, replay.players, video, board_only, plot, plot_style)
    with files as keep, progress_bar("Replaying", as_json) as progress:
        for position in range(len(replay)):
            replay.load(position)
            keep()
            progress(completed=position / len(replay))
    if as_json:
        returns = dict(zip(sim.roster.names, replay[-1]["scores"], strict=True))
        print_json({"game": replay.game.id, "frames": len(replay), "returns": returns})
