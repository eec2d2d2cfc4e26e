"""A run's worlds, policies and algorithm. `Trainer.update` collects, learns and reports once."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..engine.runtime.device import Device
from ..environments.world_specs import WorldSpec
from ..policies.networks.building import OwnCode
from ..policies.networks.checkpoints import prefixed, under
from ..policies.networks.network import Tensors
from ..policies.partners import Partner
from .algorithms import Algorithm
from .algorithms.base import RunState, blaming, checked, replaces
from .assignment import GroupPlan, assign, count_phases, slots_for
from .collecting import Collector
from .graphs import Graphed
from .metrics import Metrics, Report
from .policies import Policies, PolicyGroup
from .recipes import CommonRecipe
from .rollout import Rollout

RewardFunction = Callable[[NDArray[np.float32], dict[str, NDArray[Any]]], Any]

_LAST_RATE = 0.05  # of the first, unless the learning rate has a schedule


class Trainer:
    """`batch` is the environment. `steps` counts agent steps learnt from, in `updates` rounds."""

    def __init__(
        self,
        spec: WorldSpec,
        recipe: CommonRecipe,
        plans: Sequence[GroupPlan],
        algorithm: type[Algorithm],
        *,
        code: OwnCode,
        reward: RewardFunction | None,
        seed: int,
        device: Device,
        steps: int = 0,
        processes: int = 1,
        partners: Sequence[Partner] = (),
        prepare: Callable[[Trainer], None] | None = None,
    ) -> None:
        """`prepare` gives the policies their first weights, before the algorithm's `setup`."""
        self.game, self.first_options = spec.game, spec.options
        self.recipe, self.seed = recipe, seed
        self.code, self.reward, self.device, self.updates = code, reward, device.torch_device, 0
        _keep_freed_memory()
        rng = np.random.default_rng([seed, steps])  # a resumed run meets new episodes
        self.partners = partners
        self.worlds = worlds = spec.worlds(
            [plan.roles for plan in plans],
            count=recipe.worlds,
            steps=recipe.rollout_steps,
            with_state=algorithm.needs_state(recipe),
            partners=partners,
            device=device,
            processes=processes,
        )
        slots = slots_for(spec, worlds.teams, recipe)
        if slots.bots.any():
            worlds.seat_bots(slots.bots)

        # Staggered, so that every rollout sees all parts of an episode.
        count = count_phases(plans, recipe, slots)
        phases = rng.permutation(recipe.worlds) % count
        head_starts = phases * (spec.episode_steps // count)
        worlds.reset(int(rng.integers(2**31, 2**32)), head_starts)  # no evaluation's seed
        names = [name for plan in plans for name in plan.members(recipe)]
        is_short = worlds.tensor(head_starts > 0)
        self.metrics = Metrics(names, worlds.agents, spec.game.measures.infos, is_short)
        # Without teams of the game's, agents are one team unless they compete.
        has_sides = bool(spec.options.num_teams or recipe.self_play or spec.competes)
        teams = worlds.tensor(worlds.teams * has_sides)
        self._run = run = RunState(spec.game, worlds, recipe, teams, self.metrics, steps)

        own_seed, *seeds = (int(rng.integers(2**63)) for _ in range(1 + len(plans)))
        seats = assign(plans, recipe, worlds.agents, slots, phases, self.device, rng)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(own_seed)
            with blaming(algorithm):
                self.algorithm = algorithm(run)
                for plan in plans:
                    self.algorithm.check(plan.spec)
                self.groups = run.groups = [
                    PolicyGroup(plan, recipe, code, self.algorithm.heads, self.device, each)
                    for plan, each in zip(plans, seeds, strict=True)
                ]
            run.policies = Policies([group.network for group in self.groups], names)
            self.collector = Collector(worlds, self.groups, seats, self.algorithm)
            if prepare:
                prepare(self)
            with blaming(algorithm):
                self.algorithm.setup()
                self.attributes = run.watch_attributes(self.algorithm)

        self._play: Callable[[], None] = self.collector.play
        self._round: Callable[[], Report] = self._play_and_learn
        if device.has_graphs and not partners:
            self._use_graphs(device)

    @property
    def batch(self) -> Any:
        return self.worlds.batch

    @property
    def options(self) -> Any:
        """The game's, with any changes by a schedule or a callback."""
        return self.worlds.options

    @property
    def steps(self) -> int:
        return self._run.steps

    def update(self, total_steps: int) -> None:
        """Play one rollout, and let the algorithm learn from it."""
        recipe = self._follow_schedule(total_steps)
        if recipe.self_play and (
            self.updates % recipe.snapshot_every == 0 or not self.groups[0].pool
        ):
            for group in self.groups:
                group.take_snapshot()
        steps, not_finite = self.metrics.read(self._round())
        self.worlds.synchronize()
        if not_finite:
            name = type(self.algorithm).__name__
            raise FloatingPointError(f"its loss is not finite, first in the {not_finite} of {name}")
        self._run.steps += steps
        self.updates += 1

    def collect(self) -> Rollout:
        """The next rollout, with the rewards to learn from."""
        return self._with_learnt_rewards(self._played())

    def weights(self) -> Tensors:
        return {name: t for group in self.groups for name, t in group.weights().items()}

    def all_tensors(self) -> Tensors:
        with blaming(type(self.algorithm)):
            own = prefixed("algorithm", self.algorithm.state_dict())
        return {name: t for group in self.groups for name, t in group.all_tensors().items()} | own

    def restore(self, tensors: Tensors, pools: Mapping[str, Sequence[int]]) -> None:
        for group in self.groups:
            group.restore(tensors, pools)
        with blaming(type(self.algorithm)):
            self.algorithm.load_state_dict(under("algorithm", tensors))

    def _play_and_learn(self) -> Report:
        """All of an update that happens on the device."""
        played, run = self._played(), self._run
        self.metrics.add_rollout(played)
        run.moved.clear()
        rollout = self._with_learnt_rewards(dataclasses.replace(played))
        with blaming(type(self.algorithm)):
            run.log(self.algorithm, rollout, self.algorithm.update(rollout) or {})
        # Only now, so that the update has seen the inputs as the rollout did.
        resting = {*self.metrics.members} - run.moved if run.moved else ()
        for group, part in zip(self.groups, played.parts, strict=True):
            group.finish_update(part, resting)
        return self.metrics.report()

    def _played(self) -> Rollout:
        with blaming(type(self.algorithm)):
            self._play()
            rollout = self.collector.rollout()
        if self.reward:
            rollout.rewards = self._hooked_rewards(self.reward, rollout)
        return rollout

    def _with_learnt_rewards(self, rollout: Rollout) -> Rollout:
        algorithm = self.algorithm
        with blaming(type(algorithm)):
            rewards = checked(
                algorithm, "rewards", algorithm.rewards(rollout), rollout.active.shape
            )
        rewards = rewards.detach().float().masked_fill(~rollout.active, 0)
        self._run.log(algorithm, rollout, {"learnt_reward": rewards}, is_vital=True)
        rollout.learnt_rewards = rewards * self._run.recipe.reward_scale
        return rollout

    def _hooked_rewards(self, function: RewardFunction, rollout: Rollout) -> Tensor:
        """`train(reward=...)` gets each step's rewards and infos as a batch gives them."""
        tensors = rollout.infos | {"world_done": rollout.world_done}
        if (states := self.worlds.latest_states()) is not None and rollout.next_state is not None:
            tensors |= {"state": states, "final_state": rollout.next_state}
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
        results = []
        for step, rewards in enumerate(rollout.rewards.cpu().numpy().copy()):
            infos = {name: array[step] for name, array in arrays.items()}
            if states is not None:
                infos["final_state"] = infos["final_state"][infos["world_done"]]
            results.append(np.array(function(rewards, infos), np.float32))
            if (shape := results[-1].shape) != rewards.shape:
                raise ValueError(f"The reward function gave {shape}, not {rewards.shape}")
        return torch.from_numpy(np.stack(results)).to(self.device)

    def _follow_schedule(self, total_steps: int) -> CommonRecipe:
        """Move the recipe and the options. Both ends of each move were checked at the start."""
        first, options, steps = self.recipe, self.options, self.steps
        recipe = copy.copy(first)
        vars(recipe)["learning_rate"] *= max(1 - steps / total_steps, _LAST_RATE)
        vars(recipe).update(first._scheduled(first.schedule, steps))
        self._run.follow(recipe, total_steps)
        values = options._scheduled(first.schedule, steps)
        if changes := {k: value for k, value in values.items() if value != getattr(options, k)}:
            self.batch.set_options(**changes)
        return recipe

    def _use_graphs(self, device: Device) -> None:
        """For a whole round if nothing in it would freeze, or else for the playing alone."""

        def key() -> object:
            return self.worlds.kernels, self.recipe

        algorithm = type(self.algorithm)
        moving = {*(self.recipe.schedule or ())} & {*self.recipe.names()} - {"learning_rate"}
        self._run.keep_rate_on_device()
        if self.code.encoder:
            return
        # A subclass must say so for itself, since its own code may be what a graph freezes.
        if vars(algorithm).get("capturable", False) and not (moving or self.reward):
            self._round = Graphed(self._round, device, key)
        elif not any(replaces(algorithm, name) for name in ("network", "act", "value_of")):
            self._play = Graphed(self._play, device, key)


def _keep_freed_memory() -> None:
    """Or each update's tensors would go back to the system, and cost a tenth more in page faults.

    Once glibc has freed a block, of up to 32 MiB, it keeps twice as much (see `man mallopt`).
    """
    np.empty(31 * 2**20, np.uint8)
