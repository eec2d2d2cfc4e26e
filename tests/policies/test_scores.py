"""Trained policies play as they did before their forward pass was compiled."""

import json
from unittest import mock

import numpy as np
import pytest

from pz_gridworlds import load_policy, rollouts

from ..helpers import DATA, EXHAUSTIVE, in_torch

pytest.importorskip("safetensors", reason="needs the train extra")

# From release 0.3: the first seat's mean return in these `rollouts`, with its 95% interval.
SCORES = json.loads((DATA / "pinned" / "scores.json").read_text(encoding="utf-8"))
FEW = ("lasertag trained_v0", "collision_avoidance trained_v1", "foraging trained_v0")


@pytest.mark.parametrize(
    "pin",
    [
        pytest.param(pin, id=name, marks=() if name in FEW else EXHAUSTIVE)
        for name, pin in SCORES.items()
    ],
)
def test_a_score_stays_within_its_interval(pin):
    low, high = pin["interval"]
    assert low <= rollouts(**pin["rollouts"])["rewards"][:, :, 0].sum(axis=1).mean() <= high


@pytest.mark.parametrize(
    ("game", "recipe", "options"),
    [
        ("snake", {"memory": "mingru"}, {"height": 8, "width": 8, "max_cycles": 12}),
        ("collision_avoidance", {"memory": "lstm"}, {"action_mode": "continuous", "max_cycles": 9}),
    ],
)
def test_seats_act_together_and_compiled_as_each_does_alone_in_torch(
    tmp_path, undrawn_curves, game, recipe, options
):
    from ..training.helpers import TINY, train

    train(game, 200, tmp_path, recipe=TINY | recipe, **options)

    def actions():
        policy = load_policy(tmp_path)
        return rollouts(game, [policy, policy, policy, "random"], episodes=9)["actions"]

    found = actions()
    with (
        in_torch(),
        mock.patch("pz_gridworlds.policies.networks.member.Member.acts_row_by_row", False),
    ):
        np.testing.assert_allclose(found, actions(), atol=1e-4)
    assert len(np.unique(found[:, :, :3])) > 3
