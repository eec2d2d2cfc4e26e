"""The updates of a run, and what is due between them: checkpoints, the log, and callbacks."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ..foundation.files import write_atomically
from ..policies.networks import checkpoints
from . import mid_episode, run_folder
from .logs import Logs
from .periodic_evaluation import against_bots
from .trainer import Trainer

Progress = Callable[[int, int, list[dict[str, Any]]], None]
Callback = Callable[[Trainer], Any]

_LEARNT = "policy/", "optimiser/", "pool/"
_LOG_POINTS, _MILESTONES = 100, 10
_STEPS_BETWEEN_EVALUATIONS = 2_000_000  # so that they take a small share of the time
_GPU_SPEED = 20  # about how many times as many steps a GPU learns from in that time


class Habits(NamedTuple):
    save_seconds: float = 30
    progress: Progress | None = None
    callback: Callback | None = None
    saves_on_interrupt: bool = True  # in mid-update, from where no run goes on unchanged


class Loop:
    """`notes` are what a checkpoint holds besides the trainer's own description."""

    def __init__(
        self, trainer: Trainer, notes: dict[str, Any], folder: Path, total: int, habits: Habits
    ) -> None:
        self._trainer, self._notes, self._folder = trainer, notes, folder
        self._total, self._habits = total, habits
        notes.setdefault("evaluated_at", trainer.steps)
        (folder / run_folder.HISTORY).mkdir(exist_ok=True)
        self._logs = Logs(
            folder, trainer.steps, trainer.metrics.measures, trainer.batch.possible_agents
        )
        last_row = self._logs.rows[-1] if self._logs.rows else {}
        self._began = time.monotonic() - (notes.get("seconds") or last_row.get("seconds", 0))

    def go(self) -> dict[str, Any]:
        trainer, is_over = self._trainer, self._trainer.steps >= self._total
        progress, callback = self._habits.progress, self._habits.callback
        gpus = [trainer.device] if trainer.device.type == "cuda" else []
        rows: list[dict[str, Any]] = []
        try:
            self._save(with_episodes=not is_over)
            provenance = json.dumps(self._notes["provenance"], indent=1)
            write_atomically(self._folder / run_folder.PROVENANCE, provenance.encode())
            if trainer.steps == 0:
                self._keep_milestone()
            with torch.random.fork_rng(devices=gpus):
                while not is_over:
                    before = trainer.steps
                    _seed_torch(trainer)
                    trainer.update(self._total)
                    is_stopped = callback is not None and _is_true(callback(trainer))
                    is_over = is_stopped or trainer.steps >= self._total
                    rows = self._record(before, is_over) or rows
                    if progress:
                        progress(trainer.steps, self._total, rows)
        except KeyboardInterrupt:
            if self._habits.saves_on_interrupt:
                self._save(with_episodes=False)
            raise
        except FloatingPointError as error:
            raise FloatingPointError(
                f"Training stopped after {trainer.steps:,} steps, because {error}. The last good "
                f"checkpoint is still in {str(self._folder)!r}. Check the rewards, or lower "
                "learning_rate or reward_scale."
            ) from error
        finally:
            self._logs.close()
        return {
            "game": trainer.game.id,
            "steps": trainer.steps,
            "seconds": time.monotonic() - self._began,
            "checkpoint": str(self._folder / checkpoints.LATEST),
            "policies": rows,
        }

    def _record(self, before: int, is_over: bool) -> list[dict[str, Any]]:
        """Whatever is due after an update. Gives any new rows of the log."""
        rows, is_milestone = [], is_over or self._has_passed(before, _MILESTONES)
        if is_milestone:
            self._keep_milestone()
        if is_milestone or self._has_passed(before, _LOG_POINTS):
            speed = _GPU_SPEED if self._trainer.device.type == "cuda" else 1
            since = self._trainer.steps - self._notes["evaluated_at"]
            is_due = since >= speed * _STEPS_BETWEEN_EVALUATIONS
            rows = self._log(is_over or (is_milestone and is_due))
        if is_over or time.monotonic() - self._saved >= self._habits.save_seconds:
            self._save(with_episodes=not is_over)
        return rows

    def _has_passed(self, before: int, marks: int) -> bool:
        """Whether the last update crossed one of this many evenly spaced marks."""
        return bool(self._trainer.steps * marks // self._total > before * marks // self._total)

    def _log(self, with_bots: bool) -> list[dict[str, Any]]:
        trainer, common = self._trainer, {}
        if "elo" in self._notes:  # the last that was measured
            common["elo"] = self._notes["elo"]
        if with_bots:
            common |= against_bots(trainer)
            self._notes["evaluated_at"] = trainer.steps
            self._notes |= {"elo": common["elo"]} if "elo" in common else {}
        common |= {"steps": trainer.steps, "seconds": round(time.monotonic() - self._began, 1)}
        rows = [row | common for row in trainer.metrics.rows()]
        self._logs.add(rows)
        return rows

    def _save(self, with_episodes: bool) -> None:
        trainer, provenance = self._trainer, self._notes["provenance"][-1]
        notes, tensors = mid_episode.saved(trainer, provenance) if with_episodes else ({}, {})
        self._write(self._folder / checkpoints.LATEST, trainer.all_tensors() | tensors, **notes)
        self._saved = time.monotonic()

    def _keep_milestone(self) -> None:
        name = f"{self._trainer.steps:010}.safetensors"
        self._write(self._folder / run_folder.HISTORY / name, self._trainer.weights())

    def _write(self, path: Path, tensors: dict[str, torch.Tensor], **notes: Any) -> None:
        ours = (tensor for name, tensor in tensors.items() if name.startswith(_LEARNT))
        if not all(tensor.isfinite().all() for tensor in ours):
            raise FloatingPointError("its weights are not finite")
        notes |= self._notes | {"seconds": round(time.monotonic() - self._began, 1)}
        checkpoints.save(path, self._trainer.description() | notes, tensors)


def _seed_torch(trainer: Trainer) -> None:
    """Anew for each update, so that a resumed run draws alike. The user's code may draw too."""
    seed = int(np.random.default_rng([trainer.seed, trainer.steps, 1]).integers(2**63))
    torch.default_generator.manual_seed(seed)
    if trainer.device.type == "cuda":
        torch.cuda.default_generators[trainer.device.index].manual_seed(seed)


def _is_true(answer: object) -> bool:
    """A callback may end in a call that gives some number, and that stops nothing."""
    kind = getattr(answer, "dtype", type(answer))
    return kind in (bool, torch.bool) and bool(answer)
