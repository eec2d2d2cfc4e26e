"""Matches against the game's bots, now and then. The bots never change, so nothing can drift."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ..engine.definition.roster import Roster
from ..engine.runtime.simulation import UNSHAPED
from ..evaluation.episodes import Trial
from ..evaluation.ratings import AVERAGE_RATING, elo, outcome
from ..policies import Bot, Policy
from ..policies.naming import main_bot
from ..policies.networks.trained import Trained
from .trainer import Trainer

_SEED = 2**32  # beyond those of training and of evaluation


def against_bots(trainer: Trainer) -> dict[str, float]:
    policy = Trained(
        "the learner", trainer.description(), trainer.weights(), trainer.method.code(trainer.recipe)
    )
    figures = {"return_against_bot": _return_against_bot(trainer, policy)}
    return figures | ({"elo": _rating(trainer, policy)} if trainer.recipe.self_play else {})


def _return_against_bot(trainer: Trainer, policy: Policy) -> float:
    """The first team's mean unshaped return, with the game's main bot in all other teams."""
    trial = _trial(trainer, episodes=16, most_steps=1000)
    roster = Roster(trainer.game, trainer.options)
    teams = np.array(roster.teams)
    own = (teams == teams[roster.groups[0].seats[0]]) & (np.array(roster.bots) == 0)
    line_up = [policy if is_own else main_bot(trainer.game) for is_own in own]
    return float(trial.play(line_up)[UNSHAPED][:, own].mean())


def _rating(trainer: Trainer, policy: Policy) -> float:
    """From both sides against the random bot, which is held at 1,000, and the main bot."""
    trial = _trial(trainer, episodes=64, most_steps=200)
    entrants = [policy, Bot("random"), main_bot(trainer.game)]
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


def _trial(trainer: Trainer, episodes: int, most_steps: int) -> Trial:
    options = trainer.options.changed(trainer.options._scheduled(trainer.recipe.schedule))
    steps = min(options.max_cycles or most_steps, most_steps)
    return Trial(trainer.game, options.changed({"max_cycles": steps}), episodes, _SEED)
