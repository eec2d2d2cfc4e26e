import gymnasium
import numpy as np
import pytest

from pz_gridworlds import Camera, Vector, extras

from ..helpers import few, make, make_batch
from .reference import assert_same_step, episodes, options_for

pytest.importorskip("stable_baselines3", reason="needs the train extra")

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from pz_gridworlds.integrations.sb3 import vec_env

pytestmark = few("snake", "collision_avoidance")


def test_it_plays_the_plain_episodes(game):
    venv = vec_env(make_batch(game, 2, **options_for(game)))
    venv.seed(5)
    seen, kept = venv.reset(), []
    for first, steps in episodes(game):
        own = slice(len(first))
        np.testing.assert_equal(seen[own], np.array(first))
        for actions, *wanted in steps:
            seen, rewards, dones, infos = venv.step(np.tile(actions, 2))
            assert dones.dtype == bool
            last = [
                info.get("terminal_observation", s) for info, s in zip(infos, seen, strict=True)
            ]
            truncated = np.array([info.get("TimeLimit.truncated", False) for info in infos])
            kept.append(
                ([last[own], rewards[own], (dones & ~truncated)[own], truncated[own]], wanted)
            )
    for found, wanted in kept:
        assert_same_step(found, *wanted)


def test_its_checker(game):
    more = {"observation": Camera(scale=3)} if game != "collision_avoidance" else {}
    check_env(gymnasium.make(f"pz_gridworlds/{game}-v0", **more))


def test_a_seeded_ppo_update(game):
    def weights(seed, steps):
        batch = make_batch(
            game, 2, observation={"view": Camera(scale=3), "self": Vector()}, max_cycles=5
        )
        model = PPO(
            "MultiInputPolicy",
            VecMonitor(vec_env(batch)),
            n_steps=8,
            batch_size=4,
            n_epochs=1,
            seed=seed,
        )
        return torch.nn.utils.parameters_to_vector(model.learn(steps).policy.parameters())

    assert torch.equal(trained := weights(0, 1), weights(0, 1))
    assert not torch.equal(trained, weights(0, 0))


def test_its_wrappers():
    batch = make_batch("collision_avoidance", 2, action_mode="continuous", max_cycles=2)
    venv = VecNormalize(VecFrameStack(vec_env(batch), 3))
    venv.reset()
    infos = [venv.step(np.zeros((8, 2)))[3] for _ in range(2)]
    assert infos[-1][0]["terminal_observation"].shape == (81,)


def test_what_it_cannot_take_is_refused_when_it_is_built():
    with pytest.raises(TypeError, match="batch_env"):
        vec_env(make("snake"))
    with pytest.raises(ValueError, match="One shared policy"):
        vec_env(make_batch("lasertag", preset="squads"))
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[train\]"'):
        extras.require("train", "a_library_that_is_absent")


def test_indices_are_honoured_or_refused():
    venv = vec_env(make_batch("harvest", 2))
    venv.reset()
    for call in (
        lambda: venv.set_attr("max_cycles", 1, indices=[0, 1, 2, 3, 4]),
        lambda: venv.env_method("set_options", max_cycles=1, indices=0),
    ):
        with pytest.raises(ValueError, match="all worlds"):
            call()
    with pytest.raises(ValueError, match="index"):
        venv.get_attr("max_cycles", [10])
    venv.set_attr("max_cycles", 1, indices=[])
    assert venv.get_attr("max_cycles", np.int64(9)) == [1000]
    venv.set_attr("hit_fine", 3, indices=range(10))
    assert venv.get_attr("hit_fine", [0, -1]) == [3, 3]
    assert venv.env_method("scene", indices=[7, 0]) == [venv.batch.scene(1), venv.batch.scene(0)]
    assert (venv.has_attr("hit_fine"), venv.has_attr("hit_fines")) == (True, False)


def test_each_world_takes_its_own_reset_options():
    venv = vec_env(make_batch("harvest", 2))
    apples = [{"scene": {"apples": []}}] * 5 + [{"scene": {}}] * 5
    venv.set_options(apples)
    venv.reset()
    assert [bool(venv.batch.scene(world)["apples"]) for world in (0, 1)] == [False, True]
    venv.set_options(apples[1:] + apples[:1])
    with pytest.raises(ValueError, match="all the agents of a world"):
        venv.reset()


def test_each_slot_has_an_image_of_its_world():
    venv = vec_env(make_batch("lasertag", 2, render_mode="rgb_array"))
    venv.seed(0)
    venv.reset()
    images = venv.get_images()
    assert [np.array_equal(images[0], image) for image in images] == [True, True, False, False]
    with pytest.raises(ValueError, match="render_mode"):
        venv.render("ansi")


@pytest.mark.parametrize("name", [None, "view"])
def test_a_picture_that_its_cnn_would_read_sideways_is_refused(name):
    camera = Camera(scale=3, stack=16)  # 45 × 45 × 48
    with pytest.raises(ValueError, match=r"rows of a picture shaped \(45, 45, 48\)"):
        vec_env(make_batch("harvest", observation={name: camera} if name else camera))
