"""`train`: a run from its first step, or its last checkpoint, to a folder of results."""

from __future__ import annotations

import dataclasses
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import extras, registry
from ..engine import checks
from ..engine.files import PathLike
from ..engine.game import Game
from ..engine.serialise import from_plain, to_plain
from .recipes import Recipe

extras.require("train", "stable_baselines3", "safetensors", "tensorboard")

import torch  # noqa: E402

from ..policies import checkpoints  # noqa: E402
from .logs import Logs  # noqa: E402
from .trainer import Trainer  # noqa: E402

_LOG_POINTS, _MILESTONES = 100, 10
_OWN_FILES = (checkpoints.LATEST, "progress.csv", "curve.png")
_OWN_FOLDERS = ("history", "tensorboard")


def train(
    game: str | Game,
    steps: int | None,
    out: PathLike,
    *,
    recipe: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    save_seconds: float = 30,
    progress: Callable[[int, int, list[dict[str, Any]]], None] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train until the run has learnt from `steps` agent steps. See docs/training.md.

    Further keywords are the game's options. Ctrl-C saves, then raises as usual.
    `progress` gets the steps so far, their total, and the log's newest rows.
    """
    game, folder = registry.find(game), Path(out)
    recipe = checks.mapping("recipe", recipe or {}, Recipe.names())
    checks.real_number("save_seconds", save_seconds, 0, np.inf)
    _check_device(device)
    if resume and overwrite:
        raise ValueError("Choose between resuming a run and overwriting it")
    if resume:
        trainer, planned = _resumed(game, folder, recipe, seed, device, options)
        steps = checks.whole_number("steps", planned if steps is None else steps, 1, 2**53)
    else:
        steps = checks.whole_number("steps", steps, 1, 2**53)
        if folder.exists() and any(folder.iterdir()) and not overwrite:
            raise FileExistsError(
                f"{str(folder)!r} is not empty. Use --resume, --overwrite or another folder."
            )
        seed = checks.whole_number("seed", 0 if seed is None else seed, 0, np.inf)
        chosen = game.options_over(game.training_options, options)
        usual = dict(game.recipe)
        if len(chosen.bots or ()) > 0 or chosen.num_agents == 1 or chosen.num_teams == 1:
            usual = usual | {"self_play": False}
        trainer = Trainer(game, chosen, Recipe(**{**usual, **recipe}), seed, device)
        _clear(folder)
    return _Run(trainer, folder, steps, save_seconds, progress).go()


class _Run:
    def __init__(
        self, trainer: Trainer, folder: Path, total: int, save_seconds: float, progress: Any
    ) -> None:
        self._trainer, self._folder, self._total = trainer, folder, total
        self._save_seconds, self._progress = save_seconds, progress or (lambda *_: None)
        (folder / "history").mkdir(parents=True, exist_ok=True)
        self._logs = Logs(folder, trainer.steps)
        earlier = float(self._logs.rows[-1]["seconds"]) if self._logs.rows else 0
        self._began = time.monotonic() - earlier

    def go(self) -> dict[str, Any]:
        trainer, rows = self._trainer, []
        try:
            self._save()
            if trainer.steps == 0:
                self._keep_milestone()
            while (before := trainer.steps) < self._total:
                trainer.take_turn(self._total)
                is_milestone = self._has_passed(before, _MILESTONES)
                if is_milestone:
                    self._keep_milestone()
                if is_milestone or self._has_passed(before, _LOG_POINTS):
                    rows = self._log(is_milestone)
                if time.monotonic() - self._saved >= self._save_seconds:
                    self._save()
                self._progress(trainer.steps, self._total, rows)
            self._save()
        except KeyboardInterrupt:
            self._save()
            raise
        finally:
            self._logs.close()
        return {
            "game": trainer.game.id,
            "steps": trainer.steps,
            "seconds": time.monotonic() - self._began,
            "checkpoint": str(self._folder / checkpoints.LATEST),
            "policies": rows,
        }

    def _has_passed(self, before: int, marks: int) -> bool:
        """Whether the last turn crossed one of this many evenly spaced marks."""
        return self._trainer.steps * marks // self._total > before * marks // self._total

    def _log(self, with_bot: bool) -> list[dict[str, Any]]:
        trainer, rows = self._trainer, []
        common = {"return_against_bot": trainer.score_against_bot()} if with_bot else {}
        common |= {"steps": trainer.steps, "seconds": round(time.monotonic() - self._began, 1)}
        for name, learner in trainer.learners.items():
            row = {"policy": name, **common, **learner.env.summary(), **learner.losses()}
            if trainer.recipe.self_play:
                row["elo"] = trainer.league.latest[name].rating
            rows.append(row)
        self._logs.add(rows)
        return rows

    def _save(self) -> None:
        description = self._trainer.description() | {"planned_steps": self._total}
        checkpoints.save(
            self._folder / checkpoints.LATEST, description, self._trainer.all_tensors()
        )
        self._saved = time.monotonic()

    def _keep_milestone(self) -> None:
        path = self._folder / "history" / f"{self._trainer.steps:010}.safetensors"
        checkpoints.save(path, self._trainer.description(), self._trainer.weights())


def _resumed(
    game: Game, folder: Path, recipe: Mapping[str, Any], seed: int | None, device: str, options: Any
) -> tuple[Trainer, int]:
    """Whatever the caller repeats must agree with the run."""
    saved, tensors = checkpoints.load(folder / checkpoints.LATEST)
    try:
        before = from_plain(saved["options"]) if saved["game"] == game.id else {}
        if before.get("bots"):  # a file must not choose what Python runs
            before["bots"] = {a: bot for a, bot in before["bots"].items() if game.has_bot(bot)}
        chosen, old_recipe = game.options_over(before, options), Recipe(**saved["recipe"])
        was = {"game": saved["game"], "seed": saved["seed"], **saved["options"], **saved["recipe"]}
        now = {"game": game.id, "seed": saved["seed"] if seed is None else seed, **to_plain(chosen)}
        now |= dataclasses.asdict(old_recipe) | dict(recipe)
        for key in {**was, **now}:
            if was.get(key) != now.get(key):
                old, new = (checks.shown(each.get(key, "the default")) for each in (was, now))
                raise ValueError(f"Cannot resume: the run's {key} is {old}, not {new}")
        trainer = Trainer(game, chosen, old_recipe, saved["seed"], device, saved["steps"])
        trainer.restore(saved, tensors)
        return trainer, saved["planned_steps"]
    except (KeyError, RuntimeError) as error:
        raise ValueError(f"The checkpoint in {str(folder)!r} is damaged: {error!r}") from error


def _check_device(device: str) -> None:
    """Stable-Baselines3 would fall back to the CPU without a word."""
    try:
        if device != "auto":
            torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"Cannot use the device {checks.shown(device)}: {reason}") from error


def _clear(folder: Path) -> None:
    """Remove an earlier run's files, and no others."""
    for name in _OWN_FILES:
        (folder / name).unlink(missing_ok=True)
    for name in _OWN_FOLDERS:
        if (folder / name).is_dir():
            shutil.rmtree(folder / name)
