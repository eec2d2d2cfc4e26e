"""Learners that take turns in one league, and their state as tensors and JSON."""

from __future__ import annotations

import dataclasses
from collections import deque
from typing import Any

import numpy as np

from ..engine.game import Game
from ..engine.roster import Roster
from ..engine.serialise import to_plain
from ..environments.batch import BatchEnv
from ..evaluation.episodes import Trial
from ..integrations.slots import without_roles
from ..policies import resolve
from ..policies.checkpoints import Tensors, prefixed, under
from ..policies.network import actor_of
from ..policies.trained import Trained, interface, policy_name
from .league import League
from .learner import Learner
from .recipes import Recipe
from .seating import Seating

_BOT_EPISODES, _BOT_STEPS = 16, 1000


class Trainer:
    """Each learner has worlds of its own, which wait while the others take their turns."""

    def __init__(
        self, game: Game, options: Any, recipe: Recipe, seed: int, device: str, steps: int = 0
    ) -> None:
        if options.fixed_roster:
            raise ValueError("Training leaves out finished agents itself: drop fixed_roster")
        self.game, self.options, self.recipe, self.seed = game, options, recipe, seed
        self.steps, self.turns = steps, 0
        self._roster = Roster(game, options)
        self._rng = np.random.default_rng([seed, steps])  # a resumed run meets new episodes
        self._interfaces: dict[str, Any] = {}
        policy_of, observations = {}, {}
        for group in self._roster.groups:
            facts = interface(game, options, group)
            for agent in group.agents:
                name = policy_of[agent] = policy_name(recipe.sharing, group.name, agent)
                observations[name] = group.observation
                if self._interfaces.setdefault(name, facts) != facts:
                    raise ValueError(
                        "One shared policy needs the same sensors and actions in every role, but "
                        f"{group.name!r} differs. Train one for each role instead."
                    )
        if not policy_of:
            raise ValueError("Bots hold every seat, so nobody is left to train")

        self.league = League(
            dict.fromkeys(observations, _not_built), recipe.window, recipe.latest_share
        )
        self.learners: dict[str, Learner] = {}
        self._pools: dict[str, deque[Any]] = {
            name: deque(maxlen=recipe.window) for name in observations
        }
        for name, observation in observations.items():
            batch: Any = BatchEnv(game, options, num_worlds=recipe.worlds)
            if recipe.sharing == "all":
                batch = without_roles(batch)
            if recipe.self_play or len(observations) > 1:
                batch = Seating(
                    batch, self.league, name, self_play=recipe.self_play, policy_of=policy_of
                )
            # Far above the seeds that people evaluate with.
            own_seed = int(self._rng.integers(2**31, 2**32))
            self.learners[name] = Learner(batch, observation, recipe, own_seed, device)
            self.league.latest[name].act = actor_of(self.learners[name].network, self._rng)

    def take_turn(self, total_steps: int) -> None:
        rounds, position = divmod(self.turns, len(self.learners))
        if self.recipe.self_play and position == 0 and rounds % self.recipe.snapshot_every == 0:
            for name in self.learners:
                self._add_snapshot(name)
        remaining = max(1 - self.steps / total_steps, 0.05)
        learner = list(self.learners.values())[position]
        self.steps += learner.take_turn(self.recipe.learning_rate * remaining)
        self.turns += 1

    def score_against_bot(self) -> float:
        """The first team's mean return, with the game's main bot in all other teams."""
        policy = Trained("the learner", self.description(), self.weights())
        teams = np.array(self._roster.teams)
        own = (teams == teams[self._roster.groups[0].seats[0]]) & (np.array(self._roster.bots) == 0)
        line_up = [policy if is_own else resolve(self.game, None) for is_own in own]
        options = self.options.changed(
            {"max_cycles": min(self.options.max_cycles or _BOT_STEPS, _BOT_STEPS)}
        )
        return float(
            Trial(self.game, options, _BOT_EPISODES, 2**32).play(line_up)["return"][:, own].mean()
        )

    def description(self) -> dict[str, Any]:
        league = self.league
        return {
            "game": self.game.id,
            "options": to_plain(self.options),
            "recipe": dataclasses.asdict(self.recipe),
            "interfaces": self._interfaces,
            "seed": self.seed,
            "steps": self.steps,
            "turns": self.turns,
            "ratings": {name: player.rating for name, player in league.latest.items()},
            "pools": {name: [past.rating for past in pool] for name, pool in league.pools.items()},
        }

    def weights(self) -> Tensors:
        tensors: Tensors = {}
        for name, learner in self.learners.items():
            tensors |= prefixed(f"policy/{name}", learner.network.state_dict())
        return tensors

    def all_tensors(self) -> Tensors:
        tensors = self.weights()
        for name, learner in self.learners.items():
            tensors |= prefixed(f"optimiser/{name}", learner.optimiser_state())
            for index, network in enumerate(self._pools[name]):
                tensors |= prefixed(f"pool/{name}/{index}", network.state_dict())
        return tensors

    def restore(self, description: dict[str, Any], tensors: Tensors) -> None:
        self.turns = int(description["turns"])
        for name, learner in self.learners.items():
            learner.restore(under(f"policy/{name}", tensors), under(f"optimiser/{name}", tensors))
            for index, rating in enumerate(description["pools"][name]):
                self._add_snapshot(name, under(f"pool/{name}/{index}", tensors)).rating = float(
                    rating
                )
            self.league.latest[name].rating = float(description["ratings"][name])

    def _add_snapshot(self, name: str, weights: Tensors | None = None) -> Any:
        self._pools[name].append(self.learners[name].frozen(weights))
        return self.league.add_snapshot(name, actor_of(self._pools[name][-1], self._rng))


def _not_built(observations: Any) -> Any:
    raise RuntimeError("A learner was asked to act before its network was built")
