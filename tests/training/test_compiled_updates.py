"""Compiled rollouts and whole updates, against the same in torch."""

import dataclasses
from unittest import mock

import numpy as np
import pytest
from gymnasium import spaces

from pz_gridworlds import ActionMask, Camera, Vector
from pz_gridworlds.engine import NumberSensor, kernel

from ..helpers import EXHAUSTIVE, in_torch
from .helpers import SNAKES, trainer_for

# isort: split
import torch

from pz_gridworlds.policies.networks.compiled.scripts import Script
from pz_gridworlds.training import PPO, QMIX, ReplayBuffer

SHORT = {"max_cycles": 5}
MASKED = {"view": Camera(2, 2, 2, mode="symbolic"), "self": Vector(), "mask": ActionMask()}
ALONE = {"self_play": False}
# The game, the recipe, the options, and how many compiled calls play a rollout of eight steps.
CASES = {
    "shared": ("foraging", {"worlds": 35}, SHORT, 1),
    "independent minGRU": ("snake", {"sharing": "none", "memory": "mingru"}, SNAKES, 1),
    "LSTM": ("foraging", {"memory": "lstm", "layer_norm": True, "hidden": 19}, SHORT, 1),
    "masks": ("lasertag", ALONE, SHORT | {"observation": MASKED}, 1),
    "continuous roles": ("soccer", {"worlds": 9} | ALONE, SHORT, 1),
    "sets": ("collision_avoidance", {}, {"max_cycles": 5}, 1),
    "a changing option": ("kitchen", {"schedule": {"subgoal_weight": [1, 0, 200]}}, SHORT, 1),
    "compiled bots": ("lasertag", {"bot_shares": {"hunter": 0.5}} | ALONE, SHORT, 1),
    "snapshots": ("lasertag", {"population": 2, "worlds": 16, "memory": "mingru"}, SHORT, 8),
    "a Python bot": ("foraging", {}, SHORT | {"bots": {"agent_0": lambda obs: 1}}, 8),
    "a central critic": ("foraging", {"critic": "central"}, SHORT, 0),
}


def two_updates_and_a_rollout(game, recipe, options, algorithm=PPO):
    trainer = trainer_for(game, recipe, algorithm=algorithm, **options)
    for _ in range(2):
        trainer.update(1000)
    rollout = trainer.collect()
    steps = {f.name: getattr(rollout, f.name) for f in dataclasses.fields(rollout)}
    steps = {name: each for name, each in steps.items() if name != "axes" and each is not None}
    figures = [{k: v for k, v in row.items() if k != "policy"} for row in trainer.metrics.rows()]
    return steps, trainer.all_tensors(), figures


@pytest.mark.parametrize("case", CASES)
def test_ppo_plays_and_learns_the_same(case):
    *settings, calls = CASES[case]
    with mock.patch.object(Script, "run", autospec=True, side_effect=Script.run) as run:
        found = two_updates_and_a_rollout(*settings)
        with in_torch():
            wanted = two_updates_and_a_rollout(*settings)
    assert run.call_count == 3 * calls
    torch.testing.assert_close(found, wanted, atol=2e-4, rtol=1e-3)


def test_so_does_qmix():
    settings = "foraging", {"memory": "mingru"}, SHORT, QMIX
    found = two_updates_and_a_rollout(*settings)
    with in_torch():
        wanted = two_updates_and_a_rollout(*settings)
    torch.testing.assert_close(found, wanted, atol=2e-4, rtol=1e-3)


def test_an_act_that_setup_assigns_is_not_passed_over():
    class Still(PPO):
        def setup(self):
            self.act = lambda outputs: torch.zeros_like(outputs.sample())

        def state_dict(self):
            return {}

    assert not trainer_for("foraging", {}, algorithm=Still).collect().actions.any()


def test_weights_that_a_method_replaces_are_played():
    trainer = trainer_for("lasertag", ALONE)
    trainer.collect()
    bias = trainer.groups[0].network.head.bias
    bias.data = 50 * torch.eye(bias.shape[2])[3].view_as(bias)
    assert (trainer.collect().actions == 3).all()


@kernel
def read_time(w, agent, sensor, out):
    out[0] = 40_000 + w.time


@pytest.mark.parametrize("kind", [np.uint16, pytest.param(np.uint64, marks=EXHAUSTIVE)])
def test_a_sensor_of_wide_unsigned_numbers_is_learnt_from_and_replayed(kind):
    @dataclasses.dataclass(frozen=True)
    class Clock(NumberSensor):
        dtype = kind

        def frame_space(self, game, options):
            return spaces.Box(0, 60_000, (1,), kind)

        def reading(self, game):
            return read_time

    trainer = trainer_for("foraging", {"sharing": "none"}, observation=Clock(), max_cycles=3)
    trainer.update(1000)
    (buffer := ReplayBuffer(1000)).add(trainer.collect())
    steps = buffer.sample(64)
    assert steps.obs.numpy().dtype == kind
    assert (steps.next_obs.numpy() - steps.obs.numpy() == 1).all()
