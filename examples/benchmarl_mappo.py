"""BenchMARL's MAPPO on level-based foraging: python examples/benchmarl_mappo.py [ITERATIONS]"""

import sys
from pathlib import Path

from benchmarl.algorithms import MappoConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig

from pz_gridworlds import Vector
from pz_gridworlds.integrations.benchmarl import task

config = ExperimentConfig.get_from_yaml()
config.max_n_iters = int(sys.argv[1]) if sys.argv[1:] else 12
config.on_policy_n_envs_per_worker = 256
config.on_policy_collected_frames_per_batch = config.evaluation_interval = 256 * 50
config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = 4, 1600
config.lr, config.loggers, config.render = 1e-3, ["csv"], False
config.save_folder = "runs/benchmarl"
Path(config.save_folder).mkdir(parents=True, exist_ok=True)

experiment = Experiment(
    task("foraging", observation=Vector(scaled=True), collective_reward=True),
    MappoConfig.get_from_yaml(),
    MlpConfig.get_from_yaml(),
    seed=0,
    config=config,
)
experiment.run()
print(f"Mean return: {experiment.mean_return:.3f}")
