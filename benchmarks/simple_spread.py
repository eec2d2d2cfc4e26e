"""Our MAPPO and BenchMARL's on mpe2's simple_spread, at equal steps, with one core for each run.

BenchMARL holds TorchRL back, so it may have an environment of its own:

    python -m venv marl && marl/bin/pip install -e ".[benchmarl]" mpe2
    python benchmarks/simple_spread.py marl/bin/python

Both have their default recipes, discrete actions, and one policy for all three agents. One judge
scores them: an agent's mean return over the same episodes, with sampled actions. The clock counts
CPU time from the making of the first environment to the last update, with compiled code in the
cache. Our runs, of other recipes too, also measure the share that is spent inside mpe2.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from mpe2 import simple_spread_v4

from pz_gridworlds import batched, evaluate
from pz_gridworlds.cli.terminal import print_table

AGENTS, EPISODES = 3, 200
RECIPES = {"MAPPO": {"critic": "central"}, "IPPO": {"sharing": "none"}, "default PPO": {}}


def timed_env(seconds):
    """It adds the time of each call to `seconds`, by the method's name."""
    env = simple_spread_v4.parallel_env()

    def timed(name, method, *args, **keywords):
        began = time.process_time()
        result = method(*args, **keywords)
        seconds[name] += time.process_time() - began
        return result

    for name in seconds:
        setattr(env, name, partial(timed, name, getattr(env, name)))
    return env


def ours(method, steps, seed, folder):
    from pz_gridworlds.training import train

    seconds, run = dict.fromkeys(("step", "reset", "state"), 0.0), Path(folder, "run")
    began = time.process_time()
    train(partial(timed_env, seconds), AGENTS * steps, run, seed=seed, recipe=RECIPES[method])
    whole = time.process_time() - began
    return run, {"seconds": whole} | {name: own / whole for name, own in seconds.items()}


def benchmarl(steps, seed, folder):
    from benchmarl.algorithms import MappoConfig
    from benchmarl.environments import PettingZooTask
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig
    from tensordict import TensorDict
    from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type

    def make(seed):
        env = simple_spread_v4.parallel_env()
        return PettingZooWrapper(env, categorical_actions=True, return_state=True, seed=seed)

    # Its own task names a version that has left PettingZoo, and has longer episodes.
    task = PettingZooTask.SIMPLE_SPREAD.get_from_yaml()
    task.config["max_cycles"] = simple_spread_v4.raw_env().max_cycles
    type(task).get_env_fun = lambda *_, seed, **__: partial(make, seed)
    config = ExperimentConfig.get_from_yaml()
    config.max_n_frames, config.prefer_continuous_actions = steps, False
    config.evaluation = config.render = config.create_json = False
    config.loggers, config.save_folder = [], folder

    began = time.process_time()
    models = MappoConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    experiment = Experiment(task, *models, seed, config)
    experiment.run()
    result = {"seconds": time.process_time() - began}

    @torch.no_grad()
    def act(observations):
        """The agents share their weights, so the first acts for any."""
        views = torch.tensor(observations)[:, None].expand(-1, AGENTS, -1)
        own = TensorDict(observation=views, batch_size=views.shape[:2])
        with set_exploration_type(ExplorationType.RANDOM):
            chosen = experiment.policy(TensorDict(agent=own, batch_size=len(views)))
        return chosen["agent", "action"][:, 0].numpy()

    return batched(act), result


LEARNERS = {"BenchMARL's MAPPO": benchmarl} | {f"Our {k}": partial(ours, k) for k in RECIPES}


def score(policy):
    return evaluate(simple_spread_v4.parallel_env, policy, episodes=EPISODES)["own_return"]


def in_new_process(python, name, steps, seed):
    line = [python, __file__, f"--steps={steps}", "--one", name, str(seed)]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(line, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stderr}")
    print(name, seed, last := done.stdout.splitlines()[-1], file=sys.stderr)
    return json.loads(last)


def row_of(name, results):
    def mean(*keys):
        return statistics.fmean(sum(each[key] for key in keys) for each in results)

    by_seed = ", ".join(f"{each['score']:.1f}" for each in results)
    shares = (("step", "reset"), ("state",)) if "step" in results[0] else ()
    cells = [f"{mean(*keys):.0%}" for keys in shares] or ["", ""]
    return [name, f"{mean('score'):.1f}", by_seed, f"{mean('seconds'):.0f}", *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", nargs="?", default=sys.executable, help="one that has BenchMARL")
    parser.add_argument("--steps", type=int, default=36_000, help="world steps, in 6,000s")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        with tempfile.TemporaryDirectory() as folder:
            policy, result = LEARNERS[given.one[0]](given.steps, int(given.one[1]), folder)
            return print(json.dumps(result | {"score": score(policy)}))

    with tempfile.TemporaryDirectory() as folder:  # so that all compiled code is in the cache
        for method in RECIPES:
            ours(method, 1, 0, Path(folder, method))
    with ThreadPoolExecutor(given.jobs) as pool:
        runs = {
            name: [
                pool.submit(in_new_process, python, name, given.steps, seed)
                for seed in range(given.seeds if "MAPPO" in name else 1)
            ]
            for name in LEARNERS
            for python in [given.python if "BenchMARL" in name else sys.executable]
        }
    header = ["learner", "return", "by seed", "seconds", "in step and reset", "in state"]
    rows = [row_of(name, [run.result() for run in own]) for name, own in runs.items()]
    title = f"simple_spread, after {given.steps:,} world steps. Random play: {score('random'):.1f}"
    print_table(header, rows, title)


if __name__ == "__main__":
    main()
