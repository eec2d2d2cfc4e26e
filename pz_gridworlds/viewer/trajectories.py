"""Plots of the paths that discs took, with the time along them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..engine.definition.figures import Circle, Field, Token
from ..engine.definition.look import WALL_COLOUR, lightened, line_colour
from ..engine.runtime.simulation import simulation_of
from ..foundation import checks
from ..foundation.figures import usual_style
from ..foundation.files import PathLike, check_outputs
from .video import SUFFIXES, Video

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLES = ("discs", "dots")
_DISC_SECONDS, _LABEL_SECONDS, _STEPS_A_FRAME = 0.4, 1.5, 5


class Trajectories:
    """Holds the latest episode of `env`, to plot in a `style`.

    Call `add` after each reset and step.
    """

    def __init__(self, env: Any, style: str = "discs") -> None:
        self._sim, self._style = simulation_of(env), checks.one_of("style", style, STYLES)
        if not isinstance(self._sim.game.stage(self._sim.worlds[0]), Field):
            raise ValueError(f"Trajectory plots are for discs, and {self._sim.game.name} has none")
        self._times: list[float] = []
        self._tokens: list[Sequence[Token]] = []  # by step
        self._paths: dict[int, dict[int, Circle]] = {}  # by seat, then by step

    def add(self) -> None:
        """Take in the present position."""
        self._sim.fetch()
        game, w = self._sim.game, self._sim.worlds[0]
        self._field = cast(Field, game.stage(w))
        if w.time == 0:
            self._times, self._tokens, self._paths = [], [], {}
        self._times.append(self._times[-1] + self._field.dt if self._times else 0.0)
        self._tokens.append(self._field.tokens)
        for agent in (agent for agent in w.agents if agent.on_board):
            path = self._paths.setdefault(agent.index, {})
            if not path or next(reversed(path.values())).badge is None:
                path[len(self._times) - 1] = cast(Circle, game.figure(w, agent))

    @usual_style
    def figure(self, steps: int | None = None) -> Figure:
        """Returns a Matplotlib figure of the whole episode, or of its first `steps`."""
        from matplotlib.colors import ListedColormap
        from matplotlib.figure import Figure

        if not self._paths:
            raise RuntimeError("There is nothing to plot: call add() after a reset")
        figure = Figure(figsize=(5.6, 5.6), dpi=120)
        axes = figure.add_axes((0.14, 0.11, 0.83, 0.83), xlabel="x (m)", ylabel="y (m)", aspect=1)
        axes.spines[["top", "right"]].set_visible(False)
        if self._field.walls is not None:
            shades = ListedColormap([(1, 1, 1), _shade(WALL_COLOUR)])
            extent: Any = np.array([-1, 1, -1, 1]) * self._field.side / 2
            axes.imshow(
                self._field.walls, shades, vmin=0, vmax=1, extent=extent, interpolation="nearest"
            )
        self._draw_arena_and_tokens(axes, steps)
        for seat, path in self._paths.items():
            if shown := {step: d for step, d in path.items() if steps is None or step <= steps}:
                self._draw_path(axes, shown, self._colour(seat))
        discs = [disc for path in self._paths.values() for disc in path.values()]
        points = np.array([point for disc in discs for point in (disc[:2], disc.goal) if point])
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        reach = np.ptp(points, axis=0).max() / 2 + max(disc.radius for disc in discs) + 0.3
        reaches = np.array([reach, reach])
        if self._field.arena:
            middle, reaches = np.zeros(2), np.divide(self._field.arena[:2], 2) + 0.5
            figure.set_size_inches(7.5, 7.5 * reaches[1] / reaches[0] + 0.5)
        axes.set(
            xlim=middle[0] + reaches[0] * np.array([-1, 1]),
            ylim=middle[1] + reaches[1] * np.array([-1, 1]),
        )
        return figure

    @usual_style
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the plot to `path`. An existing file is refused, unless `overwrite` is set.

        A `.gif` or `.mp4` is animated, with a frame for every fifth step.
        """
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        if not Path(path).suffix:  # Matplotlib would add one, and so write to another path
            raise ValueError(f"{str(path)!r} needs a suffix for the kind of plot, such as .png")
        check_outputs(path, overwrite=overwrite)
        if Path(path).suffix.lower() not in SUFFIXES:
            self.figure().savefig(path)
            return
        with Video(path, 5, list(map(self._colour, self._paths)), overwrite=overwrite) as video:
            for steps in range(0, len(self._times) + _STEPS_A_FRAME - 1, _STEPS_A_FRAME):
                canvas: Any = FigureCanvasAgg(self.figure(steps))
                canvas.draw()
                video.add(np.asarray(canvas.buffer_rgba())[..., :3])

    def _colour(self, seat: int) -> tuple[int, int, int]:
        return line_colour(self._sim.roster.teams[seat])

    def _draw_arena_and_tokens(self, axes: Any, steps: int | None) -> None:
        from matplotlib import patches

        if self._field.arena:
            width, height, radius = self._field.arena
            corner, box = (-width / 2, -height / 2), f"round,pad=0,rounding_size={radius}"
            axes.add_patch(
                patches.FancyBboxPatch(
                    corner, width, height, box, fill=False, ec=_shade(WALL_COLOUR)
                )
            )
        for line in self._field.lines:
            colour = _shade(line.colour, -0.2)  # or chalk would not show on paper
            axes.plot(*np.transpose(line.points), color=colour, lw=0.6 * line.width, zorder=1)
        for path in zip(*self._tokens[: None if steps is None else steps + 1], strict=False):
            axes.plot(*np.transpose([token[:2] for token in path]), "k--", lw=1.2, zorder=6)
            last = path[-1]
            axes.add_patch(
                patches.Circle(last[:2], last.radius, fc=_shade(last.colour), ec="k", zorder=7)
            )

    def _draw_path(
        self, axes: Any, by_step: dict[int, Circle], colour: tuple[int, int, int]
    ) -> None:
        from matplotlib import patches

        path, ink = list(by_step.values()), _shade(colour)
        times = np.take(self._times, list(by_step))
        ages = times / (self._times[-1] or 1)
        x, y = np.transpose([disc[:2] for disc in path])
        if path[-1].goal:
            axes.plot(*path[-1].goal, "*", color=ink, ms=15, mec="white", mew=0.6, zorder=4)
        if self._style == "dots":
            axes.scatter(x, y, 12, [_shade(colour, 0.8 * (1 - age)) for age in ages], zorder=3)
        else:
            axes.plot(x, y, color=ink, lw=1.8, zorder=3)
        for step in _every(_DISC_SECONDS, times) if self._style == "discs" else [-1]:
            fill = (*_shade(colour, 0.25 + 0.7 * ages[step]), 0.75)
            axes.add_patch(
                patches.Circle(path[step][:2], path[step].radius, fc=fill, ec=ink, lw=0.6)
            )
        for step in _every(_LABEL_SECONDS, times) if self._style == "discs" else [-1]:
            axes.annotate(
                f"{times[step]:.1f}", (x[step], y[step]), (4, 6), textcoords="offset points",
                color=_shade(colour, -0.45), fontsize=8, zorder=5,
            )  # fmt: skip


def _every(seconds: float, times: Any) -> list[int]:
    """The first step at or after each multiple of `seconds`, and the last step."""
    _, firsts = np.unique((times + 1e-9) // seconds, return_index=True)
    spaced = [step for step in firsts.tolist() if times[-1] - times[step] >= seconds / 3]
    return [*spaced, len(times) - 1]


def _shade(colour: tuple[int, int, int], lighten: float = 0) -> tuple[float, float, float]:
    red, green, blue = lightened(colour, lighten)
    return red / 255, green / 255, blue / 255
