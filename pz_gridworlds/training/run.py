"""`train`: a run from its first step, or its last checkpoint, to a folder of results."""

from __future__ import annotations

import dataclasses
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import registry
from ..engine.definition.game import Game
from ..engine.runtime.devices.base import Device
from ..foundation import checks
from ..foundation.files import PathLike, checked_path
from ..policies.algorithms import AlgorithmSpec
from ..policies.networks import checkpoints
from ..policies.networks.building import usual_settings
from ..policies.networks.own import EncoderFactory
from . import run_folder, starting
from .algorithms import BUILT_IN, find_algorithm
from .logs import Logs
from .periodic_evaluation import against_bots
from .reward_hook import RewardFunction
from .trainer import Method, Trainer

Progress = Callable[[int, int, list[dict[str, Any]]], None]
Callback = Callable[[Trainer], Any]

_log = logging.getLogger("pz_gridworlds")
_LOG_POINTS, _MILESTONES = 100, 10
_STEPS_BETWEEN_EVALUATIONS = 2_000_000  # so that they take a small share of the time


@usual_settings()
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
    progress: Progress | None = None,
    init: PathLike | None = None,
    reward: RewardFunction | None = None,
    encoder: EncoderFactory | None = None,
    callback: Callback | None = None,
    algorithm: AlgorithmSpec | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train policies for a game. See docs/training.md. Ctrl-C saves, and then raises as usual.

    Args:
        game: A game or its name.
        steps: The agent steps to learn from in all. A resumed run may keep its own, with None.
        out: The run's folder.
        recipe: Settings of the algorithm, over the game's.
        seed: Decides the whole run. Without one it is 0.
        device: Where the worlds play and the networks learn.
        resume: Whether to go on with the run in `out`.
        overwrite: Whether to replace it.
        save_seconds: The time between checkpoints.
        progress: Gets the steps so far, their total, and the log's newest rows.
        init: A checkpoint or a run's folder whose weights it starts from.
        reward: From each step's rewards and infos to the rewards to learn from, shaped (worlds,
            agents).
        encoder: From the observation space to a torch module that gives features. With it, cameras
            keep their RGB default.
        callback: Gets the trainer after each update, and stops the run by returning True.
        algorithm: `"ppo"`, a subclass of `Algorithm`, or `"file.py:Class"`.
        **options: The game's options.

    Returns:
        The game's name, the steps, the seconds, the checkpoint's path, and under `policies` the
        log's last rows.
    """
    game, folder = registry.find(game), Path(out)
    own: dict[str, Any] = {"init": init, "reward": reward, "encoder": encoder, "callback": callback}
    for name in own.keys() & game.options.names():  # a game's option keeps its name
        if own[name] is not None and not callable(own[name]):
            options[name], own[name] = own[name], None
    for name in ("reward", "encoder", "callback"):
        if own[name] is not None and not callable(own[name]):
            raise TypeError(f"{name} must be a function, not {checks.shown(own[name])}")
    algorithm = game.own_keyword("algorithm", algorithm, options)
    request = starting.Request(
        game,
        options,
        checks.mapping("recipe", recipe or {}),
        seed if seed is None else checks.whole_number("seed", seed, 0, np.inf),
        _checked_device(device),
        Method(find_algorithm(algorithm or "ppo"), own["encoder"], own["reward"]),
    )
    checks.real_number("save_seconds", save_seconds, 0, np.inf)
    if resume and overwrite:
        raise ValueError("Choose between resuming a run and overwriting it")
    if steps is not None or not resume:
        steps = checks.whole_number("steps", steps, 1, 2**53)

    if resume:
        checked_path(folder / checkpoints.LATEST, "checkpoint", checkpoints.MAX_BYTES)
    else:
        run_folder.check_free(folder, overwrite)
        trainer, notes = starting.begin(request, own["init"])
        _check_size(trainer)
    with run_folder.claimed(folder):
        if resume:
            trainer, notes = _resumed(request, folder, algorithm is not None)
        else:
            run_folder.check_free(folder, overwrite)
            run_folder.clear(folder)
        total = steps or notes["planned_steps"]
        if total <= trainer.steps:
            _log.warning(
                "There is nothing to do: the run has learnt from %s steps.", f"{trainer.steps:,}"
            )
        else:
            notes["planned_steps"] = total
        return _Run(trainer, notes, folder, total, save_seconds).go(progress, own["callback"])


class _Run:
    """`notes` are what a checkpoint holds besides the trainer's own description."""

    def __init__(
        self, trainer: Trainer, notes: dict[str, Any], folder: Path, total: int, save_seconds: float
    ) -> None:
        self._trainer, self._notes, self._folder = trainer, notes, folder
        self._total, self._save_seconds = total, save_seconds
        self._evaluated_at = trainer.steps
        (folder / run_folder.HISTORY).mkdir(exist_ok=True)
        self._logs = Logs(
            folder, trainer.steps, trainer.metrics.measures, trainer.batch.possible_agents
        )
        last_row = self._logs.rows[-1] if self._logs.rows else {}
        self._began = time.monotonic() - (notes.get("seconds") or last_row.get("seconds", 0))

    def go(self, progress: Progress | None, callback: Callback | None) -> dict[str, Any]:
        trainer, is_over = self._trainer, self._trainer.steps >= self._total
        rows: list[dict[str, Any]] = []
        try:
            self._save()
            if trainer.steps == 0:
                self._keep_milestone()
            with _seeded(trainer):
                while not is_over:
                    before = trainer.steps
                    trainer.update(self._total)
                    is_stopped = callback is not None and _is_true(callback(trainer))
                    is_over = is_stopped or trainer.steps >= self._total
                    rows = self._record(before, is_over) or rows
                    if progress:
                        progress(trainer.steps, self._total, rows)
        except KeyboardInterrupt:
            self._save()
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
        if is_over or time.monotonic() - self._saved >= self._save_seconds:
            self._save()
        if is_milestone:
            self._keep_milestone()
        if is_milestone or self._has_passed(before, _LOG_POINTS):
            is_due = self._trainer.steps - self._evaluated_at >= _STEPS_BETWEEN_EVALUATIONS
            rows = self._log(is_over or (is_milestone and is_due))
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
            self._evaluated_at = trainer.steps
            self._notes |= {"elo": common["elo"]} if "elo" in common else {}
        common |= {"steps": trainer.steps, "seconds": round(time.monotonic() - self._began, 1)}
        rows = [row | common for row in trainer.metrics.rows()]
        self._logs.add(rows)
        return rows

    def _save(self) -> None:
        self._write(self._folder / checkpoints.LATEST, self._trainer.all_tensors())
        self._saved = time.monotonic()

    def _keep_milestone(self) -> None:
        name = f"{self._trainer.steps:010}.safetensors"
        self._write(self._folder / run_folder.HISTORY / name, self._trainer.weights())

    def _write(self, path: Path, tensors: dict[str, torch.Tensor]) -> None:
        ours = (tensor for name, tensor in tensors.items() if not name.startswith("algorithm/"))
        if not all(tensor.isfinite().all() for tensor in ours):
            raise FloatingPointError("its weights are not finite")
        notes = self._notes | {"seconds": round(time.monotonic() - self._began, 1)}
        checkpoints.save(path, self._trainer.description() | notes, tensors)


@contextmanager
def _seeded(trainer: Trainer) -> Iterator[None]:
    """Torch's generators, from which the user's code may draw too. They are left as they were."""
    gpus = [trainer.device] if trainer.device.type == "cuda" else []
    seed = int(np.random.default_rng([trainer.seed, trainer.steps, 1]).integers(2**63))
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


def _is_true(answer: object) -> bool:
    """A callback may end in a call that gives some number, and that stops nothing."""
    kind = getattr(answer, "dtype", type(answer))
    return kind in (bool, torch.bool) and bool(answer)


def _resumed(
    request: starting.Request, folder: Path, is_named: bool
) -> tuple[Trainer, dict[str, Any]]:
    """Unless the caller names one, a built-in algorithm is the checkpoint's."""
    saved, tensors = checkpoints.load(folder)
    try:
        if not is_named and saved["algorithm"] in BUILT_IN:
            method = dataclasses.replace(request.method, algorithm=BUILT_IN[saved["algorithm"]])
            request = dataclasses.replace(request, method=method)
        trainer = starting.resume(request, saved, tensors)
        kept = ("chose_sensors", "own_reward", "seconds", "elo")
        notes = {key: saved[key] for key in kept if key in saved}
        return trainer, notes | {"planned_steps": saved["planned_steps"]}
    except (KeyError, RuntimeError) as error:
        raise ValueError(f"The checkpoint in {str(folder)!r} is damaged: {error!r}") from error


def _checked_device(device: str | Device) -> str | Device:
    if isinstance(device, Device) or device == "cudasim":
        return device
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"Cannot use the device {checks.shown(device)}: {reason}") from error
    return str(device)


def _check_size(trainer: Trainer) -> None:
    """The optimiser keeps two more numbers for each weight, and the pool one for each snapshot."""
    copies = 3 + trainer.recipe.window * trainer.recipe.self_play
    size = copies * sum(tensor.nbytes for tensor in trainer.weights().values())
    if size > checkpoints.MAX_BYTES * 0.9:  # the rest is for the options
        raise ValueError(
            f"The checkpoint would hold {size / 2**30:.1f} GiB, and could not be opened again. "
            "Lower hidden, window or population, or use smaller views."
        )
