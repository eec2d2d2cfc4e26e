"""A run's worlds, policies and algorithm. `Trainer.update` is one round of playing and learning."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import getattr_static
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..engine.definition.game import Game
from ..engine.definition.measures import Competition
from ..engine.definition.options import Options
from ..engine.runtime.device import Device
from ..engine.runtime.devices.finding import find_learning_device
from ..engine.runtime.simulation import Simulation, simulation_of
from ..foundation.serialise import to_plain
from ..policies.networks.building import OwnCode
from ..policies.networks.checkpoints import prefixed, under
from ..policies.networks.network import Tensors
from ..policies.networks.own import EncoderFactory
from .algorithms import BUILT_IN, PPO, Algorithm, name_of
from .collecting import Player, inputs_at, play, rollout_of
from .graphs import Graphed
from .guard import Guard
from .learner import Learner
from .metrics import VITAL, Metrics, Report
from .policy_group import GroupPlan, PolicyGroup
from .recipes import CommonRecipe
from .reward_hook import RewardFunction, hooked_rewards
from .rollout import Rollout
from .schedule import scheduled
from .self_play import slots_for
from .worlds import Worlds, batch_for

_PHASES = 8  # groups of worlds whose episodes end together


@dataclass(frozen=True)
class Method:
    """The Python code of a run, which no checkpoint holds."""

    algorithm: type[Algorithm] = PPO
    encoder: EncoderFactory | None = None
    reward: RewardFunction | None = None

    def code(self, recipe: CommonRecipe) -> OwnCode:
        """What its networks are built with."""
        network, is_own = self.algorithm.network, self._replaces("network")
        if is_own and self.encoder:
            raise ValueError(
                f"{self.algorithm.__name__} has a network of its own, so it takes no encoder"
            )
        return OwnCode(self.encoder, partial(network, recipe=recipe) if is_own else None)

    @property
    def is_capturable(self) -> bool:
        """A subclass must say so for itself, since its own code may be what a graph freezes."""
        return vars(self.algorithm).get("capturable", False) and not (self.encoder or self.reward)

    @property
    def plays_as_usual(self) -> bool:
        return not (self.encoder or any(map(self._replaces, ("network", "act", "value_of"))))

    def _replaces(self, name: str) -> bool:
        return getattr_static(self.algorithm, name) is not getattr_static(Algorithm, name)


class Trainer:
    """`batch` is the environment. `steps` counts agent steps learnt from, in `updates` rounds."""

    def __init__(
        self,
        game: Game,
        options: Options,
        recipe: CommonRecipe,
        plans: Sequence[GroupPlan],
        seed: int,
        method: Method,
        device: str | Device = "cpu",
        steps: int = 0,
    ) -> None:
        self.game, self.first_options, self.recipe, self.seed = game, options, recipe, seed
        self.method, self.updates, self._guard = method, 0, Guard(method.algorithm.__name__)
        self._blaming = partial(self._guard.blaming, method.algorithm not in BUILT_IN.values())
        rng = np.random.default_rng([seed, steps])  # a resumed run meets new episodes
        device = find_learning_device(device)
        self.device = device.torch_device
        self.batch = batch_for(
            game, options, recipe.worlds, method.algorithm.needs_state(recipe), device
        )
        self.worlds = worlds = Worlds(
            self.batch, [p.roles for p in plans], recipe.rollout_steps, self.device
        )
        is_learning, is_snapshot, bots = slots_for(game, worlds.teams, recipe)
        if bots.any():
            worlds.seat_bots(bots)

        # Staggered, so that every rollout sees all parts of an episode.
        count = _count_phases(plans, recipe, is_learning)
        phases = rng.permutation(recipe.worlds) % count
        head_starts = phases * (
            (0 if game.episodes.always_ends else options.max_cycles or 0) // count
        )
        worlds.reset(int(rng.integers(2**31, 2**32)), head_starts)  # no evaluation's seed
        members = [name for plan in plans for name in plan.members(recipe)]
        self.metrics = Metrics(
            members, worlds.agents, game.measures.infos, worlds.tensor(head_starts > 0)
        )
        teams = worlds.tensor(worlds.teams * _has_sides(game, options, recipe))
        self._learner = Learner(game, self.batch, recipe, teams, self.metrics, self._guard)
        self._learner.steps = steps

        code = method.code(recipe)
        with self._blaming(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            self.algorithm = method.algorithm(self._learner)
            for plan in plans:
                self.algorithm.check(plan.spec)
            self.groups = [
                PolicyGroup(
                    plan, recipe, code, self.algorithm.heads, self.device, int(rng.integers(2**63))
                )
                for plan in plans
            ]
            self.algorithm.setup()
        for group, columns in zip(self.groups, worlds.columns, strict=True):
            group.seat(is_learning[:, columns], is_snapshot[:, columns], phases, rng)
        self._play: Callable[[], list[Player]] = partial(
            play, worlds, self.groups, self.algorithm, self._guard
        )
        self._graphed_round: Graphed[Report] | None = None
        sim = simulation_of(self.batch)
        if device.has_graphs:
            self._use_graphs(sim)

    @property
    def options(self) -> Any:
        """The game's, with any changes by a schedule or a callback."""
        return self.batch.options

    @property
    def steps(self) -> int:
        return self._learner.steps

    @torch.no_grad()
    def calibrate(self) -> None:
        """Start the running statistics from the first observations."""
        worlds = self.worlds
        (playing,) = worlds.playing(slice(-1, None))
        for number, group in enumerate(self.groups):
            learners, columns = group.learners, worlds.column_tensors[number]
            mask = learners.of_slots(playing.index_select(1, columns)) & learners.is_real
            inputs = inputs_at(worlds, number, learners, worlds.steps)
            group.network.update_statistics(inputs, mask.float())

    def update(self, total_steps: int) -> None:
        """Play one rollout, and let the algorithm learn from it."""
        recipe, changes = scheduled(self.recipe, self.options, self.steps, total_steps)
        self._learner.follow(recipe, total_steps)
        if changes:
            self.batch.set_options(**changes)
        is_due = self.updates % recipe.snapshot_every == 0 or not self.groups[0].pool
        if recipe.self_play and is_due:
            for group in self.groups:
                group.take_snapshot()

        steps, not_finite = self.metrics.read((self._graphed_round or self._round)())
        self.batch.synchronize()
        if not_finite:
            raise FloatingPointError(
                f"its loss is not finite, first in the {not_finite} of {self._guard.name}"
            )
        self._learner.steps += steps
        self.updates += 1

    def collect(self) -> Rollout:
        """The next rollout, with the rewards to learn from."""
        with self._blaming():
            rollout = rollout_of(self.worlds, self._play())
        if self.method.reward:
            rollout.rewards = hooked_rewards(self.method.reward, rollout)
        with self._blaming():
            rewards = self.algorithm.rewards(rollout)
        self._guard.checked("rewards", rewards, rollout.active.shape)
        rewards = rewards.detach().float().masked_fill(~rollout.active, 0)
        self._learner.log(rollout, {"learnt_reward": rewards}, VITAL)
        rollout.learnt_rewards = rewards * self._learner.recipe.reward_scale
        return rollout

    def description(self) -> dict[str, Any]:
        members = [
            (name, *own, group) for group in self.groups for name, own in group.members.items()
        ]
        options, first = to_plain(self.options), to_plain(self.first_options)
        bots = self.options.bots or {}
        return {
            "game": self.game.id,
            "algorithm": name_of(self.method.algorithm),
            "options": options,
            **({} if first == options else {"first_options": first}),
            "guests": [agent for agent, bot in bots.items() if not self.game.has_bot(bot)],
            "recipe": dataclasses.asdict(self.recipe),
            "interfaces": {name: group.plan.facts[role] for name, _, role, group in members},
            "members": {
                name: {"policy": policy, "blueprint": group.plan.spec.to_json()}
                for name, policy, _, group in members
            },
            "pools": {name: list(range(len(group.pool or ()))) for name, *_, group in members},
            "seed": self.seed,
            "steps": self.steps,
            "turns": self.updates,
        }

    def weights(self) -> Tensors:
        return {name: t for group in self.groups for name, t in group.weights().items()}

    def all_tensors(self) -> Tensors:
        with self._blaming():
            own = prefixed("algorithm", self.algorithm.state_dict())
        return {name: t for group in self.groups for name, t in group.all_tensors().items()} | own

    def restore(self, saved: dict[str, Any], tensors: Tensors) -> None:
        for group in self.groups:
            group.restore(tensors, saved["pools"])
        with self._blaming():
            self.algorithm.load_state_dict(under("algorithm", tensors))
        self.updates = int(saved["turns"])

    def _round(self) -> Report:
        """All of an update that happens on the device."""
        rollout = self.collect()
        with self._blaming():
            self._learner.log(rollout, self.algorithm.update(rollout) or {})
        with torch.no_grad():  # only now, so that the update saw the inputs as the rollout did
            for played in rollout.groups:
                if (network := played.policies.network).has_statistics:
                    inputs = played.inputs(played.rows, played.memory)
                    network.update_statistics(inputs, played.is_active.float())
        return self.metrics.report(rollout)

    def _use_graphs(self, sim: Simulation) -> None:
        """For a whole round if nothing in it would freeze, or else for the playing alone."""

        def key() -> object:
            return sim.playing_links, self.recipe

        assignments = [each for group in self.groups for each in group.assignments]
        moving = {*(self.recipe.schedule or ())} & {*self.recipe.names()} - {"learning_rate"}
        self._learner.keep_rate_on_device()
        if self.method.is_capturable and not moving:
            self._graphed_round = Graphed(self._round, sim.device, assignments, key)
        elif self.method.plays_as_usual:
            self._play = Graphed(self._play, sim.device, assignments, key)


def _has_sides(game: Game, options: Options, recipe: CommonRecipe) -> bool:
    """Without teams of the game's, agents are one team unless they compete."""
    competes = isinstance(game.measures, Competition) and not options.collective_reward
    return bool(options.num_teams or recipe.self_play or competes)


def _count_phases(
    plans: Sequence[GroupPlan], recipe: CommonRecipe, is_learning: NDArray[np.bool_]
) -> int:
    """A member keeps its seats' phases, so each needs seats in all of them to meet every other."""
    if recipe.population == 1:
        return _PHASES
    policies = sum(len(plan.members(recipe)) for plan in plans)
    return int(np.clip(is_learning.sum() // policies // 2, 1, _PHASES))
