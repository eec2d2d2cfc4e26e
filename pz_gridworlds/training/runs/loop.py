"""The updates of a run, and what is due between them: checkpoints, the log, and matches."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ...engine.definition.game import Game
from ...engine.definition.roster import Roster
from ...engine.runtime.simulation import UNSHAPED
from ...evaluation.episodes import Trial
from ...evaluation.ratings import AVERAGE_RATING, elo, outcome
from ...foundation.files import LATEST, write_atomically
from ...policies import Bot, Policy
from ...policies.history import HISTORY, MILESTONES
from ...policies.naming import main_bot
from ..trainer import Trainer
from . import checkpoint
from .checkpoint import Notes
from .folder import PROVENANCE, Logs

Progress = Callable[[int, int, list[dict[str, Any]]], None]
Callback = Callable[[Trainer], Any]

_SEED = 2**32  # of the matches: beyond those of training and of evaluation
_LOG_POINTS = 100
_STEPS_BETWEEN_EVALUATIONS = 2_000_000  # so that they take a small share of the time
_GPU_SPEED = 20  # about how many times as many steps a GPU learns from in that time


class Habits(NamedTuple):
    save_seconds: float = 30
    progress: Progress | None = None
    callback: Callback | None = None
    saves_on_interrupt: bool = True  # in mid-update, from where no run goes on unchanged


class Loop:
    def __init__(
        self, trainer: Trainer, notes: Notes, folder: Path, total: int, habits: Habits
    ) -> None:
        self._trainer, self._notes, self._folder = trainer, notes, folder
        self._total, self._habits = total, habits
        if notes.evaluated_at is None:
            notes.evaluated_at = trainer.steps
        (folder / HISTORY).mkdir(exist_ok=True)
        self._logs = Logs(folder, trainer.steps, trainer.metrics.measures, trainer.worlds.agents)
        last_row = self._logs.rows[-1] if self._logs.rows else {}
        self._began = time.monotonic() - (notes.seconds or last_row.get("seconds", 0))

    def go(self) -> dict[str, Any]:
        trainer, is_over = self._trainer, self._trainer.steps >= self._total
        progress, callback = self._habits.progress, self._habits.callback
        gpus = [trainer.device] if trainer.device.type == "cuda" else []
        rows: list[dict[str, Any]] = []
        try:
            self._save(with_episodes=not is_over)
            provenance = json.dumps(self._notes.provenance, indent=1)
            write_atomically(self._folder / PROVENANCE, provenance.encode())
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
            "checkpoint": str(self._folder / LATEST),
            "policies": rows,
        }

    def _record(self, before: int, is_over: bool) -> list[dict[str, Any]]:
        """Whatever is due after an update. Gives any new rows of the log."""
        rows, is_milestone = [], is_over or self._has_passed(before, MILESTONES)
        if is_milestone:
            self._keep_milestone()
        if is_milestone or self._has_passed(before, _LOG_POINTS):
            speed = _GPU_SPEED if self._trainer.device.type == "cuda" else 1
            since = self._trainer.steps - (self._notes.evaluated_at or 0)
            is_due = since >= speed * _STEPS_BETWEEN_EVALUATIONS
            rows = self._log(is_over or (is_milestone and is_due))
        if is_over or time.monotonic() - self._saved >= self._habits.save_seconds:
            self._save(with_episodes=not is_over)
        return rows

    def _has_passed(self, before: int, marks: int) -> bool:
        """Whether the last update crossed one of this many evenly spaced marks."""
        return bool(self._trainer.steps * marks // self._total > before * marks // self._total)

    def _log(self, with_bots: bool) -> list[dict[str, Any]]:
        trainer, notes = self._trainer, self._notes
        common = _against_bots(trainer, notes) if with_bots else {}
        if with_bots:
            notes.evaluated_at, notes.elo = trainer.steps, common.get("elo", notes.elo)
        if notes.elo is not None:  # the last that was measured
            common["elo"] = notes.elo
        common |= {"steps": trainer.steps, "seconds": self._seconds}
        rows = [row | common for row in trainer.metrics.rows()]
        self._logs.add(rows)
        return rows

    def _save(self, with_episodes: bool) -> None:
        self._notes.seconds = self._seconds
        checkpoint.save(self._folder / LATEST, self._trainer, self._notes, with_episodes)
        self._saved = time.monotonic()

    def _keep_milestone(self) -> None:
        self._notes.seconds, name = self._seconds, f"{self._trainer.steps:010}.safetensors"
        checkpoint.save_weights(self._folder / HISTORY / name, self._trainer, self._notes)

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 1)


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


def _against_bots(trainer: Trainer, notes: Notes) -> dict[str, float]:
    """The bots never change, so nothing can drift."""
    if not isinstance(game := trainer.game, Game):  # there are no bots
        return {}
    policy = checkpoint.as_policy("the learner", trainer, notes)
    if policy.is_joint and not trainer.options.num_teams:  # every match would split it
        return {}
    figures = {"return_against_bot": _return_against_bot(game, trainer, policy)}
    return figures | ({"elo": _rating(game, trainer, policy)} if trainer.recipe.self_play else {})


def _return_against_bot(game: Game, trainer: Trainer, policy: Policy) -> float:
    """The first team's mean unshaped return, with the game's main bot in all other teams."""
    trial = _trial(game, trainer, episodes=16, most_steps=1000)
    roster = Roster(game, trainer.options)
    teams = np.array(roster.teams)
    own = (teams == teams[roster.groups[0].seats[0]]) & (np.array(roster.bots) == 0)
    line_up = [policy if is_own else main_bot(game) for is_own in own]
    return float(trial.play(line_up)[UNSHAPED][:, own].mean())


def _rating(game: Game, trainer: Trainer, policy: Policy) -> float:
    """From both sides against the random bot, which is held at 1,000, and the main bot."""
    trial = _trial(game, trainer, episodes=64, most_steps=200)
    entrants = [policy, Bot("random"), main_bot(game)]
    on_second = np.array(trial.roster.teams) % 2 == 1
    points = np.zeros((3, 3))
    for first, second in combinations(range(3), 2):
        for side in (on_second, ~on_second):
            returns = trial.play([entrants[first if own else second] for own in side])[UNSHAPED]
            won = outcome(returns[:, side].mean(axis=1), returns[:, ~side].mean(axis=1))
            points[first, second] += won.sum()
            points[second, first] += (1 - won).sum()
    ratings = elo(points, 2 * trial.episodes)
    return float(ratings[0] - ratings[1] + AVERAGE_RATING)


def _trial(game: Game, trainer: Trainer, episodes: int, most_steps: int) -> Trial:
    options = trainer.options.changed(trainer.options._scheduled(trainer.recipe.schedule))
    steps = min(options.max_cycles or most_steps, most_steps)
    return Trial(game, options.changed({"max_cycles": steps}), episodes, _SEED)
