"""PPO for all of a game's learners at once. `Trainer.update` is the whole algorithm."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..engine.definition.game import Game
from ..foundation.serialise import to_plain
from ..policies.networks.network import EncoderFactory, Tensors
from . import ppo
from .cohorts import Cohort, Plan
from .metrics import Tally
from .recipes import Recipe
from .rollout import advantages, collect
from .worlds import RewardFunction, Worlds

_PHASES = 8  # groups of worlds whose episodes end together
_LAST_RATE = 0.05  # of the first


class Trainer:
    """`batch` is the environment, and `steps` counts those learnt from."""

    def __init__(
        self,
        game: Game,
        options: Any,
        recipe: Recipe,
        plans: Sequence[Plan],
        seed: int,
        *,
        device: str = "cpu",
        steps: int = 0,
        encoder: EncoderFactory | None = None,
        reward: RewardFunction | None = None,
    ) -> None:
        self.game, self.options, self.recipe, self.seed = game, options, recipe, seed
        self.steps, self.turns, self.encoder = steps, 0, encoder
        self._rng = np.random.default_rng([seed, steps])  # a resumed run meets new episodes
        self.worlds = worlds = Worlds(
            game, options, recipe.worlds, recipe.critic == "central", reward
        )
        self.batch = worlds.batch
        is_learning = _learning_slots(worlds, recipe)
        self.cohorts = [
            Cohort(plan, worlds, is_learning, recipe, encoder, device, self._rng) for plan in plans
        ]
        self._teams = worlds.teams * bool(options.num_teams) if recipe.critic == "team" else None

        # Staggered, so that every rollout sees all parts of an episode.
        length = 0 if game.always_ends else options.max_cycles or 0
        head_starts = self._rng.integers(_PHASES, size=recipe.worlds) * (length // _PHASES)
        worlds.reset(int(self._rng.integers(2**31, 2**32)), head_starts)  # no evaluation's seed
        self.tally = Tally(game, worlds, self.cohorts, head_starts > 0)

    def calibrate(self) -> None:
        """Start the running statistics from the first observations."""
        for cohort in self.cohorts:
            lanes = cohort.learners
            mask = self.worlds.playing.take(lanes.slots) & lanes.is_real
            with torch.no_grad():
                cohort.network.update_statistics(lanes.look(), lanes.tensor(mask).float())

    def update(self, total_steps: int) -> None:
        """Play one rollout, and let every member learn from its own part of it."""
        recipe, cohorts = self.recipe, self.cohorts
        if recipe.self_play and (
            self.turns % recipe.snapshot_every == 0 or not cohorts[0].snapshots
        ):
            for cohort in cohorts:
                cohort.take_snapshot()
        learners = [cohort.learners for cohort in cohorts]
        opponents = [lanes for cohort in cohorts for lanes in cohort.opponents]
        rollout = collect(self.worlds, learners, opponents, recipe.rollout_steps, self.tally.add)
        rollout.rewards *= recipe.reward_scale
        estimates = advantages(rollout, recipe.gamma, recipe.gae_lambda, self._teams)

        rate = recipe.learning_rate * max(1 - self.steps / total_steps, _LAST_RATE)
        for cohort, experience in zip(cohorts, rollout.experiences, strict=True):
            if experience.playing.any():
                cohort.optimiser.learning_rate = rate
                own = experience.of_lanes(estimates), experience.of_lanes(rollout.values[:-1])
                figures = ppo.update(experience, cohort.optimiser, *own, recipe, self._rng)
                played = experience.playing.sum(axis=(1, 2))
                self.tally.add_update(cohort, figures, played)
                self.steps += int(played.sum())
        self.turns += 1

    def description(self) -> dict[str, Any]:
        members = [(name, policy, c) for c in self.cohorts for name, policy in c.members.items()]
        bots = self.options.bots or {}
        return {
            "game": self.game.id,
            "options": to_plain(self.options),
            "guests": [agent for agent, bot in bots.items() if not self.game.has_bot(bot)],
            "recipe": dataclasses.asdict(self.recipe),
            "interfaces": {name: cohort.plan.facts for name, _, cohort in members},
            "members": {
                name: {"policy": policy, "blueprint": cohort.plan.spec.to_json()}
                for name, policy, cohort in members
            },
            "pools": {name: list(range(cohort.pool_size)) for name, _, cohort in members},
            "seed": self.seed,
            "steps": self.steps,
            "turns": self.turns,
        }

    def weights(self) -> Tensors:
        return {name: t for cohort in self.cohorts for name, t in cohort.weights().items()}

    def all_tensors(self) -> Tensors:
        return {name: t for cohort in self.cohorts for name, t in cohort.all_tensors().items()}


def _learning_slots(worlds: Worlds, recipe: Recipe) -> NDArray[np.bool_]:
    """In self-play, some worlds have one team of learners, each team in turn, against snapshots."""
    is_learning = np.ones(worlds.shape, bool)
    if recipe.self_play:
        teams = np.unique(worlds.teams)
        if len(teams) < 2:
            raise ValueError("Self-play needs two or more teams that bots do not fill")
        against_pool = round((1 - recipe.latest_share) * recipe.worlds)
        is_learning[:against_pool] = worlds.teams == np.resize(teams, against_pool)[:, None]
    return is_learning
