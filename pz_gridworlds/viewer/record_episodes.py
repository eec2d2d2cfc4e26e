"""A wrapper that saves every Nth episode as it is played."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper

from ..engine.runtime.simulation import simulation_of
from ..foundation import checks
from ..foundation.files import FIGURE_SUFFIXES, PathLike
from .trajectories import Trajectories
from .video import SUFFIXES


class RecordEpisodes(BaseParallelWrapper[str, Any, Any]):
    """Saves some episodes of a `parallel_env`. Numbers go on from the files already there.

    Args:
        env: The environment.
        folder: Where the files go.
        every: It saves episodes 0, `every`, 2 × `every` and so on.
        video: The kind of video to write, such as "gif", or None.
        record: Whether to add a recording for `replay`.
        plot: The kind of trajectory plot to write, such as "png", or None.
        plot_style: Its style, as for `Trajectories`.
    """

    def __init__(
        self,
        env: ParallelEnv[str, Any, Any],
        folder: PathLike,
        every: int = 1,
        *,
        video: str | None = "mp4",
        record: bool = False,
        plot: str | None = None,
        plot_style: str = "discs",
    ) -> None:
        if not isinstance(env, ParallelEnv):
            raise TypeError(f"This takes a parallel_env(), not a {type(env).__name__}")
        super().__init__(env)
        self._sim, self._every = simulation_of(env), checks.whole_number("every", every, 1, np.inf)
        self._endings = {
            "video": video and _suffix("video", video, SUFFIXES),
            "record": checks.truth("record", record) and ".jsonl",
            "plot": plot and "_paths" + _suffix("plot", plot, (*FIGURE_SUFFIXES, *SUFFIXES)),
        }
        if not any(self._endings.values()):
            raise ValueError("There is nothing to save: choose video, record or plot")
        if plot:
            Trajectories(env, plot_style)  # which refuses a game without discs
        self._folder, self._plot_style = Path(folder), plot_style
        self._folder.mkdir(parents=True, exist_ok=True)
        earlier = (re.match(r"episode_(\d+)", path.name) for path in self._folder.iterdir())
        self._first = max((int(found[1]) + 1 for found in earlier if found), default=0)
        self._episodes, self._files = 0, ExitStack()
        self._add: Callable[[], None] | None = None

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        """Start an episode with a `seed` and `options`, and its files if it is one to save.

        Returns what the environment's `reset` does.
        """
        self._finish()
        results = self.env.reset(seed=seed, options=options)
        episode, self._episodes = self._episodes, self._episodes + 1
        if episode % self._every == 0:
            self._start(self._claim(episode))
        return results

    def step(self, actions: Any) -> Any:
        """Play the `actions`, and add the position to any files.

        Returns what the environment's `step` does.
        """
        results = self.env.step(actions)
        if self._add:
            self._add()
            if not self.env.agents:
                self._finish()
        return results

    def close(self) -> None:
        """Finish any episode's files, and close the environment."""
        self._finish()
        self.env.close()

    def _claim(self, episode: int) -> str:
        """Take a free name by making its first file, since environments may share the folder."""
        ending = next(filter(None, self._endings.values()))
        while True:
            stem = f"episode_{self._first + episode:06}"
            with suppress(FileExistsError):
                (self._folder / f"{stem}{ending}").touch(exist_ok=False)
                return stem
            self._first += 1

    def _start(self, stem: str) -> None:
        from .outputs import outputs  # it loads pygame

        video, record, plot = (
            self._folder / f"{stem}{ending}" if ending else None
            for ending in self._endings.values()
        )
        files = outputs(self._sim, {}, video, None, plot, self._plot_style, record)
        self._add = self._files.enter_context(files)
        self._add()

    def _finish(self) -> None:
        self._add = None
        self._files.close()


def _suffix(what: str, given: Any, known: tuple[str, ...]) -> str:
    kind = str(given).lower().removeprefix(".")
    return "." + checks.one_of(f"kind of {what}", kind, (each[1:] for each in known))
