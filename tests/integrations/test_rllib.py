import numpy as np
import pytest

from ..helpers import EXHAUSTIVE, few, in_own_network, make, same
from .reference import options_for

pytest.importorskip("ray.rllib", reason="needs the rllib extra")

from pz_gridworlds.integrations.rllib import RLlibEnv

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


@EXHAUSTIVE
def test_two_workers_and_two_roles_train_save_and_go_on_in_a_cluster(tmp_path):
    in_own_network("-c", TWO_ROLES, cwd=tmp_path)
    assert (tmp_path / "run" / "rllib_checkpoint.json").exists()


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
