import copy
import pickle

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Camera, Vector
from pz_gridworlds.engine.definition.observations import each

from ..helpers import GAMES, ROOT, few, make, make_batch, python
from .reference import options_for

pytest.importorskip("torchrl", reason="needs the torchrl extra")

import torch
from torchrl.envs.utils import check_env_specs

from pz_gridworlds.integrations.torchrl import batched_env

SETTINGS = [
    *(pytest.param(game, options_for(game), marks=few("snake")) for game in GAMES),
    ("soccer", {"max_cycles": 12}),
    ("matrix", {"max_cycles": 7}),
    ("lasertag", {"preset": "squads", "max_cycles": 5}),
    ("collision_avoidance", {"preset": "mixed", "bots": {"agent_1": "orca"}, "time_ratio": 0.3}),
]


def numpy(value):
    return value.numpy() if torch.is_tensor(value) else {k: numpy(v) for k, v in value.items()}


@pytest.mark.parametrize(("game", "options"), SETTINGS)
def test_it_has_the_specs_and_the_results_of_the_batch(game, options):
    env = batched_env(make_batch(game, 3, **options))
    check_env_specs(env, break_when_any_done=False)
    plain = make_batch(game, 3, return_state=True, **options)

    def of(role, values):
        return values[role] if plain.options.roles else values

    env.set_seed(5)
    rollout, (seen, infos) = env.rollout(30, break_when_any_done=False), plain.reset(5)
    for entry in rollout.unbind(1):
        np.testing.assert_equal(entry["state"].numpy(), infos["state"])
        for role in env.group_map:
            np.testing.assert_equal(numpy(entry[role, "observation"]), of(role, seen))
            np.testing.assert_equal(entry[role, "mask"].numpy(), of(role, plain.playing))
        actions = {role: entry[role, "action"].numpy() for role in env.group_map}
        seen, rewards, terminated, truncated, infos = plain.step(
            actions if plain.options.roles else actions["agent"]
        )
        done = infos["world_done"]
        np.testing.assert_equal(entry["next", "done"].numpy()[:, 0], done)
        np.testing.assert_equal(entry["next", "state"].numpy()[done], infos["final_state"])
        for role in env.group_map:
            own = numpy(entry["next", role])
            last = each(lambda array, done=done: array[done], own["observation"])
            np.testing.assert_equal(last, of(role, infos["final_obs"]))
            np.testing.assert_equal(own["reward"][..., 0], of(role, rewards))
            np.testing.assert_equal(own["info"]["alive"][..., 0], of(role, infos["alive"]))
            assert own["terminated"][of(role, terminated)].all()
            assert own["truncated"][of(role, truncated)].all()
            assert not own["done"][of(role, infos["alive"]) & ~done[:, None] & own["mask"]].any()
    assert rollout["next", "done"].any()


def test_an_action_mask_lies_beside_the_observation():
    sensors = {"observation": Vector(), "action_mask": ActionMask()}
    env = batched_env(make_batch("foraging", 2, observation=sensors), return_state=False)
    check_env_specs(env)
    first, wanted = env.reset(seed=0), make_batch("foraging", 2, observation=sensors).reset(0)[0]
    for key, array in wanted.items():
        np.testing.assert_equal(first["agent", key].numpy(), array)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_its_tensors_are_on_the_device():
    env = batched_env(make_batch("foraging"), device="cuda")
    check_env_specs(env)
    assert {tensor.device.type for tensor in env.rollout(2).values(True, True)} == {"cuda"}


def test_a_single_world_is_refused():
    with pytest.raises(TypeError, match="batch_env"):
        batched_env(make("snake"))


def test_benchmarls_mappo_trains(tmp_path):
    pytest.importorskip("benchmarl", reason="needs the benchmarl extra")
    code = (
        (ROOT / "examples" / "benchmarl_mappo.py")
        .read_text(encoding="utf-8")
        .replace("else 12", "else 1")
    )
    assert 0 < float(python(code, cwd=tmp_path).rpartition("Mean return:")[2]) < 1


def test_benchmarl_tells_tasks_apart_and_follows_their_config():
    pytest.importorskip("benchmarl", reason="needs the benchmarl extra")
    from pz_gridworlds.integrations.benchmarl import task

    options = [{}, {"preset": "8x8-2p-2f-c"}, {"preset": "10x10-3p-3f"}, {"height": 9}]
    tasks = [task("foraging", **each) for each in options]
    assert [each.name for each in tasks[:2]] == ["foraging_v0", "foraging_v0_8x8-2p-2f-c"]
    tasks.append(edited := task("foraging"))
    edited.config["num_agents"] = 4
    assert len({each.name for each in tasks}) == 5
    assert len(edited.get_env_fun(2, False, 0, "cpu")().group_map["agent"]) == 4


@pytest.mark.parametrize("mode", ["rgb", "symbolic"])
def test_benchmarl_gets_states_and_views_that_fill_the_unit_range(mode):
    pytest.importorskip("benchmarl", reason="needs the benchmarl extra")
    from torchrl.envs import Compose, TransformedEnv

    from pz_gridworlds.integrations.benchmarl import task

    own = task("lasertag", observation=Camera(9, 9, 9, mode=mode), colour_mode="fixed")
    bare = own.get_env_fun(8, False, 0, "cpu")()
    first = TransformedEnv(bare, Compose(*own.get_env_transforms(bare))).reset()
    for scaled in (first["state"][..., :3], first["agent", "observation"]):
        assert 0.9 < scaled.max() <= 1


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike(twin_of):
    env = batched_env(make_batch("foraging"))
    env.set_seed(0)
    start = env.rand_action(env.step_mdp(env.rand_step(env.reset())))
    twin = twin_of(env)
    for _ in range(3):
        assert (env.step(start.clone()) == twin.step(start.clone())).all()
