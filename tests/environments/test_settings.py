"""What a caller sets takes effect, or is refused."""

import numpy as np
import pytest

from pz_gridworlds import Camera, Role, harvest_v0
from pz_gridworlds.integrations.gymnasium import vector_env

from ..helpers import make, make_batch

ROLES = [Role("red"), Role("blue")]


def test_max_cycles_can_be_set_on_the_turn_taking_form():
    env = harvest_v0.env(num_agents=2)
    env.max_cycles = 3
    env.reset(seed=0)
    turns = 0
    for _ in env.agent_iter(100):
        is_over = env.last()[3]
        turns += not is_over
        env.step(None if is_over else 4)
    assert turns == 6


def test_max_cycles_can_be_set_behind_a_vector_env_with_roles():
    envs = vector_env(make_batch("harvest", 1, roles=ROLES))
    envs.batch.max_cycles = 1
    envs.reset(seed=0)
    assert envs.step([4, 4])[3].all()


@pytest.mark.parametrize("factory", ["env", "parallel_env", "batch_env"])
def test_render_mode_can_be_set(factory):
    env = getattr(harvest_v0, factory)()
    env.reset(seed=0)
    env.render_mode = "ansi"
    assert "#" in env.render()
    with pytest.raises(ValueError, match="render_mode"):
        env.render_mode = "rgb"


def test_np_random_follows_the_seed_and_leaves_the_game_alone():
    first, second = make("harvest"), make("harvest")
    first.reset(seed=5)
    second.reset(seed=5)
    assert first.np_random.random() == np.random.default_rng(5).random()
    first.reset()
    second.reset()
    assert first.scene() == second.scene()


def test_outputs_that_share_memory_are_refused():
    batch = make_batch("harvest", 2, roles=ROLES)
    memory = np.zeros((3, 1, 15, 15, 3), np.uint8)
    with pytest.raises(ValueError, match="shares memory"):
        batch.reset(0, out={"red": memory[:2], "blue": memory[1:]})
    batch = make_batch("harvest", 3, num_agents=1, observation={"a": Camera(), "b": Camera()})
    with pytest.raises(ValueError, match="shares memory"):
        batch.reset(0, out={"a": memory, "b": memory})


@pytest.mark.parametrize("speed", [10, 7])  # the second is one role's
def test_an_option_that_every_role_overrules_is_refused(speed):
    message = rf"run_speed={speed}.0 would have no effect.*Role\('striker', run_speed"
    with pytest.raises(ValueError, match=message):
        make("soccer", run_speed=speed)
    with pytest.raises(ValueError, match=message):
        make("soccer").set_options(run_speed=speed)
    make("soccer", run_speed=speed, roles=[Role("quick"), Role("slow", run_speed=2)])


def test_a_warehouses_map_replaces_a_presets_floor_but_not_the_callers():
    assert make("warehouse", preset="small-4ag", map="pillars").state_space.shape[:2] == (11, 10)
    with pytest.raises(ValueError, match="shelf_rows=2 and map both set the floor"):
        make("warehouse", shelf_rows=2, map="pillars")
