"""The files that one run or replay can be written to, all fed position by position."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pygame

from ..engine.runtime.simulation import Simulation
from ..engine.sensors.palette import kind_colours
from ..foundation import checks
from ..foundation.files import FIGURE_SUFFIXES, check_outputs
from ..policies.talk import Talk
from ..recordings.recorder import Recorder
from .renderer import Renderer, pixels_of
from .trajectories import Trajectories
from .video import SUFFIXES, Video

PLOT_SUFFIXES = (*FIGURE_SUFFIXES, *SUFFIXES)


@contextmanager
def outputs(
    sim: Simulation,
    players: Mapping[str, str],
    video: Path | None,
    board_only: int | None,
    plot: Path | None,
    plot_style: str,
    record: Path | None = None,
    *,
    overwrite: bool = False,
    talk: Talk | None = None,
) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each reset and step. Every path is checked first.

    With `board_only`, the video has no panel, and is at most that many pixels high.
    """
    check_outputs(video, record, plot, overwrite=overwrite)
    sinks: list[Callable[[], None]] = []
    with ExitStack() as files:
        if plot:
            checks.one_of("kind of plot", plot.suffix.lower(), PLOT_SUFFIXES)
            trajectories = Trajectories(sim, plot_style)
            sinks.append(trajectories.add)
        if video:
            colours = kind_colours(sim.game.look, sim.options.num_agents)
            film = Video(video, sim.game.steps_per_second, colours, overwrite=overwrite)
            files.enter_context(film)
            renderer = Renderer(sim, players)
            sinks.append(lambda: film.add(pixels_of(_frame(renderer, board_only))))
        if record:
            recorder = Recorder(sim, record, players, overwrite=overwrite, talk=talk)
            sinks.append(files.enter_context(recorder).add)

        def add() -> None:
            for sink in sinks:
                sink()

        yield add
    if plot:
        trajectories.save(plot, overwrite=overwrite)


def _frame(renderer: Renderer, board_only: int | None) -> pygame.Surface:
    if board_only is None:
        return renderer.frame()
    surface = pygame.Surface(renderer.fit(pygame.Rect(0, 0, 4 * board_only, board_only)).size)
    renderer.draw_world(surface)
    return surface
