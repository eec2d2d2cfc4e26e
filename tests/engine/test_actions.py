"""What a game or a role may declare as its actions, and what a batch takes for them."""

from enum import IntEnum

import numpy as np
import pytest

from pz_gridworlds import Role
from pz_gridworlds.engine import Controls
from pz_gridworlds.engine.definition.actions import Choices

from ..helpers import make, make_batch


@pytest.mark.parametrize("actions", [[], ["fire", "fire"], ["fire", 7]])
def test_a_role_lists_each_action_once(actions):
    with pytest.raises(ValueError, match=r"'turret'.* one or more actions, each listed once"):
        make("lasertag", roles=[Role("turret", count=2, actions=actions)])


def test_continuous_actions_need_a_name_and_have_no_subset():
    with pytest.raises(ValueError, match="one or more names with ranges"):
        Controls()
    with pytest.raises(ValueError, match="'rider' has continuous actions"):
        Controls(turn=(-1, 1)).only(["turn"], "rider")


def test_an_actions_number_is_not_negative():
    with pytest.raises(ValueError, match="Action numbers must lie between 0 and"):
        Choices(list(IntEnum("Action", {"BACK": -1})))


def test_an_array_without_axes_is_an_action():
    env = make("lasertag")
    env.reset(seed=0)
    infos = env.step({"agent_0": np.array(2), "agent_1": np.array(1)})[4]
    assert [infos[agent]["action_taken"] for agent in env.agents] == [2, 1]


def test_a_batch_refuses_continuous_actions_that_are_no_numbers():
    batch = make_batch("collision_avoidance", 2, action_mode="continuous")
    batch.reset(seed=0)
    with pytest.raises(TypeError, match="Actions must be numbers"):
        batch.step(np.full((2, 4, 2), "left"))
