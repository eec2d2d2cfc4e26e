"""The first half of PPO: play, and estimate how much better than expected each action did."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .cuts import Cuts
from .experience import Experience
from .lanes import Lanes
from .worlds import Step, Worlds

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


@dataclass
class Rollout:
    """Its arrays are (steps, worlds, agents)."""

    experiences: list[Experience]  # of each learning network
    playing: Flags  # with a further step, as `values` has
    values: Floats
    rewards: Floats
    terminated: Flags
    truncated: Flags
    last_values: Floats  # of the final observation, where truncated


@torch.no_grad()
def collect(
    worlds: Worlds,
    learners: Sequence[Lanes],
    snapshots: Sequence[Lanes],
    steps: int,
    watch: Callable[[Step, Flags], None],
) -> Rollout:
    """`watch` is told each step, and who played in it."""
    experiences, cuts = (
        [Experience(each) for each in learners],
        [Cuts(each, worlds) for each in learners],
    )
    values = np.zeros((steps + 1, *worlds.shape), np.float32)
    actions = {
        group.name: np.zeros(
            (worlds.shape[0], len(group.seats), *group.actions.shape),
            float if group.actions.shape else int,
        )
        for group in worlds.groups
    }
    playing, results = [worlds.playing], []
    for time in range(steps):
        for lanes, experience in zip(learners, experiences, strict=True):
            inputs = lanes.look()
            logits, estimates, chosen = lanes.act(inputs, actions)
            experience.add(inputs, logits, chosen, worlds.playing)
            _put(values[time], lanes, estimates)
        for lanes in snapshots:
            lanes.act(lanes.look(), actions)

        step = worlds.step(actions)
        watch(step, playing[-1])
        playing.append(worlds.playing)
        results.append(step[:3])
        for each in cuts if step.truncated.any() else ():
            each.add(time, step)
        for lanes in (*learners, *snapshots):
            lanes.reseat()

    last_values = np.zeros_like(values[1:])
    for lanes, experience, each in zip(learners, experiences, cuts, strict=True):
        _put(values[steps], lanes, lanes.network(lanes.look())[1])
        each.write_values(last_values)
        experience.finish()
    rewards, terminated, truncated = map(np.stack, zip(*results, strict=True))
    return Rollout(
        experiences, np.stack(playing), values, rewards, terminated, truncated, last_values
    )


def advantages(
    rollout: Rollout, gamma: float, gae_lambda: float, teams: NDArray[Any] | None = None
) -> Floats:
    """Generalised advantage estimates (Schulman et al. 2016).

    With each agent's team given, an agent's value is the mean of its team's.
    """
    values, last_values = rollout.values, rollout.last_values
    if teams is not None:
        values = _team_means(values, rollout.playing, teams)
        last_values = _team_means(last_values, rollout.truncated, teams)
    goes_on = ~(rollout.terminated | rollout.truncated)
    next_values = np.where(goes_on, values[1:], last_values * rollout.truncated)
    estimates = (rollout.rewards + gamma * next_values - values[:-1]).astype(np.float32)
    for time in reversed(range(len(estimates) - 1)):
        estimates[time] += gamma * gae_lambda * estimates[time + 1] * goes_on[time]
    return estimates


def _team_means(values: Floats, mask: Flags, teams: NDArray[Any]) -> Floats:
    are_mates, weights = (teams == teams[:, None]).astype(np.float32), mask.astype(np.float32)
    return np.asarray((values * weights) @ are_mates / np.maximum(weights @ are_mates, 1))


def _put(by_slot: Floats, lanes: Lanes, values: torch.Tensor) -> None:
    by_slot.put(lanes.slots[lanes.is_real], values.cpu().numpy()[lanes.is_real])
