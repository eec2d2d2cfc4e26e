import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ..helpers import EXHAUSTIVE, few, in_own_network, make, same
from .reference import options_for

pytest.importorskip("ray.rllib", reason="needs the rllib extra")

from pz_gridworlds.integrations.rllib import RLlibEnv, _save

pytestmark = few("snake", "collision_avoidance")

TWO_ROLES = """
import os
import numpy as np, ray
from ray.rllib.core.rl_module import RLModule
from pz_gridworlds import Camera, Role, Vector
from pz_gridworlds.integrations import rllib

roles = [Role("fast", 2, {"view": Camera(5, 5, 5), "self": Vector()}), Role("slow", 2, boost=False)]

def train(**keywords):
    small = lambda config: config.training(train_batch_size_per_learner=200, minibatch_size=100)
    results = rllib.train(
        "snake", 1, "run", workers=2, roles=roles, respawn_mode="all", max_cycles=20,
        configure=small, **keywords,
    )
    assert results["fault_tolerance"]["num_healthy_workers"] == 2
    assert results["env_runners"]["num_episodes"] > 0
    assert {"fast", "slow"} < set(results["learners"])
    path = os.path.abspath("run/learner_group/learner/rl_module/slow")
    return results["training_iteration"], RLModule.from_checkpoint(path).get_state()["actor.weight"]

first, before = train()
assert not ray.is_initialized()

from ray.cluster_utils import Cluster
cluster = Cluster(True, head_node_args={"num_cpus": 3, "include_dashboard": False})
try:
    second, after = train(resume=True, address=cluster.address)
finally:
    cluster.shutdown()
assert (first, second) == (1, 2)
assert before.shape == (4, 128) and 0 < np.abs(after - before).max() < 0.02
"""

# The namespace gets an address that is not loopback's, as a machine on a network has.
LISTENING = """
import subprocess
from ray.rllib.callbacks.callbacks import RLlibCallback
from pz_gridworlds.integrations import rllib

subprocess.run("ip address add 192.0.2.1/24 dev lo".split(), check=True)
subprocess.run("ip route add default dev lo src 192.0.2.1".split(), check=True)
lines = []

class Look(RLlibCallback):
    def on_train_result(self, **_):
        lines.extend(subprocess.check_output(["ss", "-Hltn"], text=True).splitlines())

def small(config):
    return config.training(train_batch_size_per_learner=40, minibatch_size=40).callbacks(Look)

rllib.train("foraging", 1, "run", workers=1, configure=small)
print(*(line.split()[3] for line in lines))
"""
LOOPBACK = {"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"}


@EXHAUSTIVE
def test_two_workers_and_two_roles_train_save_and_go_on_in_a_cluster(tmp_path):
    in_own_network("-c", TWO_ROLES, cwd=tmp_path)
    assert (tmp_path / "run" / "rllib_checkpoint.json").exists()


@EXHAUSTIVE
def test_a_local_ray_listens_on_loopback_alone(tmp_path):
    if not shutil.which("ss"):
        pytest.skip("needs ss")
    addresses = in_own_network("-c", LISTENING, cwd=tmp_path).splitlines()[-1].split()
    assert len(addresses) > 2
    assert {each.rpartition(":")[0] for each in addresses} <= LOOPBACK


def test_a_save_that_fails_leaves_the_one_before(tmp_path):
    def save_to_path(path):
        Path(path, "state.pkl").write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "state.pkl").write_text("whole")
    with pytest.raises(OSError, match="No space"):
        _save(SimpleNamespace(save_to_path=save_to_path), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_it_plays_the_plain_episode(game):
    env, plain = RLlibEnv(make(game, **options_for(game))), make(game, **options_for(game))
    assert same(env.reset(seed=5), plain.reset(seed=5))
    rng = np.random.default_rng(0)
    while plain.agents:
        actions = {agent: rng.integers(plain.action_space(agent).n) for agent in plain.agents}
        found, wanted = env.step(actions), plain.step(actions)
        assert found[2].pop("__all__") + found[3].pop("__all__") == (not plain.agents)
        assert same(found, wanted)


@EXHAUSTIVE
def test_a_large_error_of_the_value_is_not_clipped(tmp_path):
    code = "from pz_gridworlds.integrations.rllib import ppo_config\n"
    code += "print(ppo_config('harvest').vf_clip_param)"
    assert float(in_own_network("-c", code, cwd=tmp_path)) > 1000**2
