"""`watch`: an episode in a notebook's cell."""

from __future__ import annotations

import html
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import registry
from ..engine.definition.game import Game
from ..evaluation.rollouts import seated_in_turn
from ..foundation import checks
from ..foundation.files import PathLike, check_outputs
from ..policies import PolicySpec
from ..policies.algorithms import AlgorithmSpec
from ..policies.match import Match
from ..recordings.recorder import Recorder
from ..recordings.replay import Replay
from ..recordings.table import write_table
from ..viewer.outputs import outputs
from ..viewer.video import SUFFIXES
from .replays import replay_page


def watch(
    game: str | Game,
    policies: PolicySpec | Sequence[PolicySpec] | Mapping[str, PolicySpec] | None = None,
    *,
    seed: int | None = 0,
    algorithm: AlgorithmSpec | None = None,
    **options: Any,
) -> WatchedEpisode:
    """Play one episode. As the last value of a notebook's cell, it plays there.

    Args:
        game: A game or its name.
        policies: As for `rollouts`.
        seed: It is the first episode of `rollouts` with this seed.
        algorithm: A method of your own, for a checkpoint that has its network.
        **options: The game's options, over those that a checkpoint was trained with.

    Returns:
        The episode, which has `save(path)`.
    """
    game = registry.find(game)
    chosen, seated = seated_in_turn(game, policies, algorithm, options)
    if not game.episodes.always_ends and chosen.max_cycles is None:
        raise ValueError("To be watched, an episode must end: set max_cycles")
    return WatchedEpisode(Match(game, chosen, seated, seed=seed))


class WatchedEpisode:
    """What `watch` gives: a `match` that has been played to its end."""

    def __init__(self, match: Match) -> None:
        self._folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, self._folder)
        path = Path(self._folder, "episode.jsonl")
        with Recorder(match.sim, path, match.players, talk=match.talk) as recorder:
            match.reset()
            recorder.add()
            while not match.done[0]:
                match.step()
                recorder.add()
        self._replay = Replay(path, match.sim.game)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write it to a `path` that ends in .html, .jsonl, .csv, .gif or .mp4.

        An existing file is refused, unless `overwrite` is set.
        """
        path, replay = Path(path), self._replay
        kind = checks.one_of(
            "kind of file", path.suffix.lower(), (".html", ".jsonl", ".csv", *SUFFIXES)
        )
        check_outputs(path, overwrite=overwrite)
        if kind == ".html":
            path.write_text(self._page, encoding="utf-8")
        elif kind == ".jsonl":
            shutil.copyfile(replay.path, path)
        elif kind == ".csv":
            write_table([replay], path)
        else:
            sim, players = replay.simulation, replay.players
            with outputs(sim, players, path, None, None, "discs", overwrite=overwrite) as keep:
                for position in range(len(replay)):
                    replay.load(position)
                    keep()

    @cached_property
    def _page(self) -> str:
        return replay_page(self._replay)

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self._page)}" '
            'style="width: 100%; height: 560px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<An episode of {self._replay.task}, with {len(self._replay) - 1} steps>"
