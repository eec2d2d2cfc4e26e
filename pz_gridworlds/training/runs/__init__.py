"""`train`: a run from its first step, or its last checkpoint, to a folder of results."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ...engine.definition.game import Game
from ...environments.any_game import GameSpec, find_any
from ...foundation import checks
from ...foundation.files import PathLike, checked_path
from ...foundation.layers import ARGUMENTS, Layer, Merged, Standing
from ...policies.algorithms import AlgorithmSpec
from ...policies.line_up import departures
from ...policies.networks import checkpoints
from ...policies.networks.building import usual_settings
from ...policies.networks.own import EncoderFactory
from ..algorithms import BUILT_IN, find_algorithm
from ..trainer import RewardFunction, Trainer
from . import checkpoint, provenance, starting
from .checkpoint import Notes
from .folder import check_free, claimed, replacing
from .loop import Callback, Habits, Loop, Progress
from .settling import Request, Settled, check_same_run, device_for, resumed

_log = logging.getLogger("pz_gridworlds")


def train(
    game: GameSpec,
    steps: int | None,
    out: PathLike,
    *,
    recipe: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str = "cpu",
    processes: int = 1,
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
        game: A game or its name. Or a function that makes a PettingZoo `ParallelEnv`, or its name
            as `"module:function"`: see docs/other_environments.md.
        steps: The agent steps to learn from in all. A resumed run may keep its own, with None.
        out: The run's folder.
        recipe: Settings of the algorithm, over the game's. Tables merge key by key.
        seed: Decides the whole run. Without one it is 0.
        device: Where the worlds play and the networks learn.
        processes: How many step such environments. With one, it is the caller's own.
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
        algorithm: `"ppo"`, `"iql"`, `"vdn"`, `"qmix"`, a subclass of `Algorithm`, or
            `"file.py:Class"`.
        **options: The game's options, or that function's keywords.

    Returns:
        The game's name, the steps, the seconds, the checkpoint's path, and under `policies` the
        log's last rows.
    """
    found, folder = find_any(game), Path(out)
    for name, hook in {"reward": reward, "encoder": encoder, "callback": callback}.items():
        if hook is not None and not callable(hook):
            raise TypeError(f"{name} must be a function, not {checks.shown(hook)}")
    algorithm = algorithm or (stored_algorithm(folder) if resume else "ppo")
    request = Request(
        found,
        [Layer(ARGUMENTS, options)],
        [Layer("recipe=", checks.mapping("recipe", recipe or {}))],
        seed,
        device,
        find_algorithm(algorithm),
        encoder,
        reward,
        processes=processes,
    )
    habits = Habits(save_seconds, progress, callback)
    return carry_out(
        request, steps, folder, resume=resume, overwrite=overwrite, init=init, habits=habits
    )


@usual_settings()
def carry_out(
    request: Request,
    steps: int | None,
    folder: Path,
    *,
    resume: bool,
    overwrite: bool,
    habits: Habits,
    init: PathLike | starting.Origin | None = None,
) -> dict[str, Any]:
    """What `train` does, for a request that may come in several layers."""
    seed = request.seed
    seed = seed if seed is None else checks.whole_number("seed", seed, 0, np.inf)
    game = request.game
    request = dataclasses.replace(request, seed=seed, device=device_for(game, request.device))
    checks.whole_number("processes", request.processes, 1, checks.MAX_THREADS)
    if request.processes > 1 and isinstance(game, Game):
        raise ValueError(
            f"processes is for other PettingZoo environments. The worlds of {game.name} step "
            "together, in one call"
        )
    checks.real_number("save_seconds", habits.save_seconds, 0, np.inf)
    if resume and overwrite:
        raise ValueError("Choose between resuming a run and overwriting it")
    if steps is not None or not resume:
        steps = checks.whole_number("steps", steps, 1, 2**53)
    if resume:
        checked_path(folder / checkpoints.LATEST, "checkpoint", checkpoints.MAX_BYTES)
    else:
        check_free(folder, overwrite)
        trainer, notes = starting.begin(request, init)
        others = {name: own for name in ("init", "partners") if (own := getattr(notes, name))}
        notes.provenance = [_provenance(request, trainer) | others]
        if isinstance(game, Game) and (
            unlike := [*departures(game, trainer.options, trainer.partners)]
        ):
            _log.warning(
                "%s%s", unlike[0], f" {len(unlike) - 1} more differ." if unlike[1:] else ""
            )
    with claimed(folder), ExitStack() as stack:
        if resume:
            trainer, notes = _resumed(request, folder)
        else:
            check_free(folder, overwrite)
            stack.enter_context(replacing(folder))
        stack.callback(trainer.worlds.close)
        total = steps or notes.planned_steps
        if total <= trainer.steps:
            _log.warning(
                "There is nothing to do: the run has learnt from %s steps.", f"{trainer.steps:,}"
            )
        else:
            notes.planned_steps = total
        return Loop(trainer, notes, folder, total, habits).go()


def dry_run(
    request: Request, *, resume: Path | None = None, init: PathLike | None = None
) -> Settled:
    """The settings that a run would have. It refuses those that a run would."""
    if resume:
        saved = checkpoints.load(resume)[0]
        check_same_run(request, saved)
        provenance.check_same_file(request.game, saved)
        return resumed(request, saved)[0]
    return starting.planned(request, init).settings


def stored_algorithm(folder: Path) -> str:
    """For a caller who resumes a run and names none. A file can name only a built-in one."""
    is_there = (folder / checkpoints.LATEST).exists()
    name = str(checkpoints.load(folder)[0].get("algorithm")) if is_there else ""
    return name if name in BUILT_IN else "ppo"


def _provenance(request: Request, trainer: Trainer) -> provenance.Entry:
    digests = request.digests or provenance.digests(request, trainer.first_options, trainer.recipe)
    stated = (layer for layer in request.settings if layer.standing is Standing.STATED)
    chosen = {"chosen_settings": sorted(Merged(stated).values)}
    file = provenance.game_file(request.game)
    return {**provenance.circumstances(trainer.device), **digests, **file, **chosen}


def _resumed(request: Request, folder: Path) -> tuple[Trainer, Notes]:
    saved, tensors = checkpoints.load(folder)
    try:
        trainer = starting.resume(request, saved, tensors)
        notes, now, earlier = Notes.of(saved), _provenance(request, trainer), saved["provenance"]
        is_as_before = all(now[k] == earlier[-1].get(k) for k in now if k != "chosen_settings")
        notes.provenance = earlier if is_as_before else [*earlier, now]
        notes.planned_steps = saved["planned_steps"]
        checkpoint.restore_episodes(trainer, now, saved, tensors)
        return trainer, notes
    except KeyError as error:
        raise ValueError(f"The checkpoint in {str(folder)!r} is damaged: {error!r}") from error
