"""The pieces of a study's work. Any process may do one, and one that is done is not done again."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import torch
from filelock import FileLock

from .. import registry
from ..engine.definition.measures import CrossPlay
from ..evaluation import evaluate
from ..evaluation.navigation import PERCENTILES
from ..evaluation.statistics import Report
from ..foundation.files import write_atomically
from ..policies.networks.checkpoints import LATEST
from ..training import PPO, train
from .conditions import Condition, digest_of

RECORDS = ".study"  # the folder of the manifest, the locks and the finished jobs' figures
Figures = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Job:
    """Training and evaluating one seed; or without a seed, cross-play among `among`."""

    condition: Condition
    out: Path
    seed: int | None = None
    among: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.condition.name}, " + ("cross-play" if self.among else f"seed {self.seed}")

    @property
    def figures(self) -> Figures | None:
        """What it found, if it has been done for the file as that now stands."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            saved = json.loads(self._record.read_bytes())
            if saved["digest"] == self._digest and all(map(Path.exists, self._checkpoints)):
                return dict(saved["figures"])
        return None

    def attempt(self, directory: str) -> str | None:
        """Gives why it failed, if it did. The file's paths lead from `directory`."""
        try:
            if not self._record.parent.is_dir():
                raise FileNotFoundError(f"{str(self.out)!r} must be shared by all of the nodes")
            # A worker of a study that was killed may still be at it.
            with FileLock(self._record.with_suffix(".lock")), contextlib.chdir(directory):
                if self.figures is None:
                    with _one_thread():
                        figures = self._cross_play() if self.among else self._train_and_evaluate()
                    saved = {"digest": self._digest, "figures": figures}
                    write_atomically(self._record, json.dumps(saved).encode())
        except Exception as error:
            return str(error) or repr(error)
        return None

    @property
    def _record(self) -> Path:
        return (
            self.out / RECORDS / f"{self.condition.stem}.{'all' if self.among else self.seed}.json"
        )

    @property
    def _digest(self) -> str:
        own = self.condition
        return digest_of([own.training_digest, own.evaluation_digest, self.among])

    @property
    def _checkpoints(self) -> list[Path]:
        seeds = self.among if self.seed is None else [self.seed]
        return [self.condition.folder(self.out, seed) / LATEST for seed in seeds]

    @cached_property
    def _algorithm(self) -> dict[str, Any]:
        """As a keyword. The default needs none, and a game may have an option of that name."""
        algorithm = cloudpickle.loads(self.condition.algorithm)
        return {} if algorithm is PPO else {"algorithm": algorithm}

    def _train_and_evaluate(self) -> Figures:
        own, game, (checkpoint,) = (
            self.condition,
            registry.unpack(self.condition.game),
            self._checkpoints,
        )
        keywords: Any = {"resume" if checkpoint.exists() else "overwrite": True, **own.options}
        keywords |= self._algorithm
        run = train(
            game, own.steps, checkpoint.parent, recipe=own.recipe, seed=self.seed, **keywords
        )
        figures: Figures = {}
        for prefix, keywords in own.evaluations.items():
            measures = _flattened(evaluate(game, checkpoint, **self._algorithm | keywords))
            figures |= {prefix + name: value for name, value in measures}
        return figures | {"steps": run["steps"], "seconds": round(run["seconds"], 1)}

    def _cross_play(self) -> Figures:
        """By seed: the joint return among its own policies, and with the other seeds'."""
        game = registry.unpack(self.condition.game)
        usual = game.measures
        measures = CrossPlay(episodes=usual.episodes, training_only=usual.training_only)
        first = next(iter(self.condition.evaluations.values()))
        keywords = {
            k: v for k, v in first.items() if k not in ("opponents", "scenario", "schelling")
        }
        report = evaluate(
            dataclasses.replace(game, measures=measures),
            self._checkpoints,
            **self._algorithm | keywords,
        )
        table = np.array(report["joint_returns"])
        own = table.diagonal()
        strangers = (table.sum(axis=0) + table.sum(axis=1) - 2 * own) / (2 * len(own) - 2)
        return {
            str(seed): {"with_own": a, "with_strangers": b}
            | ({"share_lost": 1 - b / a} if a else {})
            for seed, a, b in zip(self.among, own.tolist(), strangers.tolist(), strict=True)
        }


def _flattened(report: Report) -> Iterator[tuple[str, float]]:
    """The policy's own figures, each as one number."""
    for key, value in report.items():
        if isinstance(value, int | float) and key not in ("seed", "episodes"):
            yield key, float(value)
    if "returns" in report:
        yield "mean_return", float(np.mean(report["returns"]))
    for rank, value in zip(PERCENTILES, report.get("extra_time_percentiles", ()), strict=False):
        yield f"extra_time_{rank}", value
    for key, label in (("win_percent", "win_percent"), ("cross_play", "return_against")):
        for rival, value in zip(
            report.get("entrants", ())[1:], report.get(key, [[]])[0][1:], strict=False
        ):
            yield f"{label}/{rival}", value
    for name, scores in report.get("scenarios", {}).items():
        yield f"score/{name}", scores["score"]


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """So that a run's result does not depend on how many run beside it."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
