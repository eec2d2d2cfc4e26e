"""The time to one score in foraging, on one core and in one run (Linux).

It races our `train`, Stable-Baselines3's PPO and BenchMARL's MAPPO. BenchMARL holds TorchRL back,
so it may have an environment of its own:

    python -m venv marl && marl/bin/pip install -e ".[benchmarl]"
    python benchmarks/time_to_score.py marl/bin/python

All three play our default foraging, for the collective reward, with one policy for both agents.
One judge scores them as they learn, with the clock stopped: the team's mean return over the same
fresh episodes, with sampled actions. The clock counts CPU time from the making of the worlds on.
Start-up is what a new process takes to its first update, with compiled code in the cache.
"""

import argparse
import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import torch

from pz_gridworlds import Vector, batched, evaluate, foraging_v0
from pz_gridworlds.cli.terminal import print_table

OUR_STEPS = 2_000_000  # over which the learning rate falls. The recipe is the game's default
# Each rival's recipe was the quickest that learnt steadily, in a small search.
SB3_RECIPE = {
    "worlds": 128,
    "n_steps": 16,
    "batch_size": 512,
    "n_epochs": 1,
    "learning_rate": 3e-3,
    "gamma": 0.8,
    "gae_lambda": 0.9,
    "ent_coef": 0.003,
    "net_arch": [64, 64],
}
MAPPO_RECIPE = {
    "worlds": 512,
    "rollout_steps": 8,
    "minibatch_size": 1024,  # world steps
    "epochs": 2,
    "lr": 3e-3,
    "gamma": 0.8,
    "entropy_coef": 0.003,
    "num_cells": [64, 64],
}
DIFFERENCES = [
    ["The critic sees", "an agent's own view", "an agent's own view", "the global state"],
    ["Actor and critic", "share a network", "have one each", "have one each"],
    ["Inputs", "standardised", "standardised, by VecNormalize", "scaled by the game"],
    ["Optimiser", "Muon, at a falling rate", "Adam", "Adam"],
    ["Recipe", "the game's default", "tuned for this score", "tuned for this score"],
    ["The time includes", "logs and checkpoints", "no logs", "statistics, but no logs"],
]
FIRST_EPISODES, EPISODES = 200, 2000
NEAR = 0.04  # a policy that ends the first episodes further below the score plays no more
GROWTH = 1.05  # of a run's time, between two of its scores


class RaceOver(Exception):
    pass


class Judge:
    """Keeps one run's clock, and raises RaceOver at the score or at the limit."""

    def __init__(self, score, limit):
        self.score, self.limit = score, limit
        self.began, self.due, self.result = time.process_time(), 0.0, {}

    def watch(self, make_policy, steps, **options):
        """After each update."""
        seconds = time.process_time() - self.began
        if seconds < min(self.due, self.limit):
            return
        with torch.no_grad(), torch.random.fork_rng():
            play = partial(evaluate, "foraging", make_policy(), seed=0, **options)
            score = play(episodes=FIRST_EPISODES)["total_return"]
            if score > self.score - NEAR:
                score = play(episodes=EPISODES)["total_return"]
        self.began, self.due = time.process_time() - seconds, seconds * GROWTH
        reached = score >= self.score and seconds <= self.limit
        self.result = {"seconds": seconds, "steps": steps, "score": score, "reached": reached}
        if reached or seconds >= self.limit:
            raise RaceOver


def ours(judge, seed, folder):
    from pz_gridworlds.training import train
    from pz_gridworlds.training.runs.checkpoint import Notes, as_policy

    def watch(trainer):
        judge.watch(lambda: as_policy("the learner", trainer, Notes()), trainer.steps)

    train("foraging", OUR_STEPS, Path(folder, "run"), seed=seed, callback=watch)


def stable_baselines3(judge, seed, folder):
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import VecNormalize

    from pz_gridworlds.integrations.sb3 import vec_env

    recipe = dict(SB3_RECIPE)
    batch = foraging_v0.batch_env(recipe.pop("worlds"), collective_reward=True)
    env = VecNormalize(vec_env(batch), gamma=recipe["gamma"])
    network = {"net_arch": recipe.pop("net_arch"), "activation_fn": torch.nn.ReLU}
    ppo = PPO("MlpPolicy", env, **recipe, policy_kwargs=network, seed=seed, device="cpu")

    def act(observations):
        return ppo.predict(env.normalize_obs(observations))[0]

    class Watch(BaseCallback):
        def _on_rollout_start(self):
            if ppo.num_timesteps:
                judge.watch(lambda: batched(act), ppo.num_timesteps)

        def _on_step(self):
            return True

    ppo.learn(10**9, Watch(), log_interval=None)


def benchmarl(judge, seed, folder):
    from benchmarl.algorithms import MappoConfig
    from benchmarl.experiment import Callback, Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig
    from tensordict import TensorDict
    from torchrl.envs import ExplorationType, set_exploration_type

    from pz_gridworlds.integrations.benchmarl import task

    recipe, scaled = MAPPO_RECIPE, Vector(scaled=True)
    config = ExperimentConfig.get_from_yaml()
    config.on_policy_n_envs_per_worker = recipe["worlds"]
    config.on_policy_collected_frames_per_batch = recipe["worlds"] * recipe["rollout_steps"]
    config.on_policy_minibatch_size = recipe["minibatch_size"]
    config.on_policy_n_minibatch_iters = recipe["epochs"]
    config.lr, config.gamma, config.max_n_frames = recipe["lr"], recipe["gamma"], 10**9
    config.evaluation = config.render = config.create_json = False
    config.loggers, config.save_folder = [], folder
    mappo, network = MappoConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    mappo.entropy_coef = recipe["entropy_coef"]
    network.num_cells, network.activation_class = recipe["num_cells"], torch.nn.ReLU

    game = task("foraging", observation=scaled, collective_reward=True)
    experiment = Experiment(game, mappo, network, seed, config)
    ((group, agents),) = experiment.group_map.items()

    def act(observations):
        """The agents share their weights, so the first acts for either."""
        views = torch.tensor(observations)[:, None].expand(-1, len(agents), -1)
        own = TensorDict(observation=views, batch_size=views.shape[:2])
        with set_exploration_type(ExplorationType.RANDOM):
            chosen = experiment.policy(TensorDict({group: own}, len(views)))
        return chosen[group, "action"][:, 0].numpy()

    class Watch(Callback):
        def on_train_end(self, training_td, group):
            steps = experiment.total_frames * len(agents)
            judge.watch(lambda: batched(act), steps, observation=scaled)

    experiment.callbacks.append(Watch())  # only now, since it would pickle them
    experiment.run()


LEARNERS = {"Ours": ours, "Stable-Baselines3": stable_baselines3, "BenchMARL": benchmarl}


def race(name, seed, score, limit):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(RaceOver):
        judge = Judge(score, limit)
        LEARNERS[name](judge, seed, folder)
    return judge.result


def warm_up_and_race(name, seed, score, limit):
    """A first update loads whatever a library leaves until then."""
    start_up = time.process_time() + race(name, seed, score, limit=0)["seconds"]
    print(json.dumps(race(name, seed, score, limit) | {"start_up": start_up}))


def in_new_process(python, name, seed, score, limit):
    line = [python, __file__, "--one", name, str(seed), f"--score={score}", f"--limit={limit}"]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(line, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def row_of(name, results):
    def shown(result):
        missed = f"not in {result['seconds']:.0f} (at {result['score']:.2f})"
        return f"{result['seconds']:.1f}" if result["reached"] else missed

    def median(key):
        return statistics.median(each[key] if each["reached"] else math.inf for each in results)

    medians = median("seconds"), median("steps") / 1e6
    return [
        name,
        *(f"{value:.2f}" if value < math.inf else "not reached" for value in medians),
        ", ".join(map(shown, results)),
        f"{statistics.median(each['start_up'] for each in results):.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", nargs="?", default=sys.executable, help="one that has BenchMARL")
    parser.add_argument("--score", type=float, default=0.99, help="the team's return, at most 1")
    parser.add_argument("--limit", type=float, default=30, help="seconds for a learner and seed")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        return warm_up_and_race(given.one[0], int(given.one[1]), given.score, given.limit)

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    pythons = dict.fromkeys(LEARNERS, sys.executable) | {"BenchMARL": given.python}
    for name, python in pythons.items():  # so that all compiled code is in the cache
        in_new_process(python, name, 0, given.score, limit=0)
    results = {name: [] for name in LEARNERS}
    for seed in range(given.seeds):
        for name, python in pythons.items():
            results[name].append(in_new_process(python, name, seed, given.score, given.limit))
            print(name, results[name][-1], file=sys.stderr)
    header = ["learner", "median seconds", "million agent steps", "by seed", "start-up"]
    rows = [row_of(name, own) for name, own in results.items()]
    print_table(header, rows, f"To a total return of {given.score} in foraging")
    print_table(["", *LEARNERS], DIFFERENCES, "What differs")
    print(f"Stable-Baselines3's PPO: {SB3_RECIPE}\nBenchMARL's MAPPO: {MAPPO_RECIPE}")


if __name__ == "__main__":
    main()
