"""What the checks on a user's code cost, as ratios of CPU time within one run.

    python benchmarks/checks.py                  # variants, with checks and with unchecked=True
    python benchmarks/checks.py --against DIR    # the built-in games, here and in another checkout

Each rival has a process of its own and an empty cache. Both compile at once on one core, so that
the machine's changes of speed hit them alike, and then they play rounds in turn. A figure is the
median of the pairs' ratios. Compiling lasts from making a batch to the end of its first step.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).parent.parent
VARIANTS = ("harvest", "lasertag", "kitchen")
WORLDS, STEPS, ROUNDS = 256, 50, 30


def variant(game, **changes):
    """The manual's: living has a cost. Its reset is a user's too, so all its rules are checked."""
    usual_reset, usual_step = game.reset, game.step

    def reset(w):
        usual_reset(w)

    def step(w):
        usual_step(w)
        for agent in w.agents:
            agent.reward -= 0.01

    return replace(game, name="variant", reset=reset, step=step, **changes)


def serve(name, form):
    """Prints the seconds to compile, and then those of a round for each line that it reads."""
    from pz_gridworlds import register, registry

    game = registry.find(name)
    if form != "built-in":
        game = variant(game, unchecked=form == "unchecked")
    start = time.process_time()
    batch = register(game).batch_env(WORLDS)
    batch.reset(seed=0)
    batch.step(batch.sample_actions(0))
    print(time.process_time() - start, flush=True)
    actions = [batch.sample_actions(seed) for seed in range(STEPS)]
    for _ in sys.stdin:
        start = time.process_time()
        for each in actions:
            batch.step(each)
        print(time.process_time() - start, flush=True)


@contextmanager
def rival(name, form, checkout=ROOT):
    """Gives the process that serves it."""
    with tempfile.TemporaryDirectory() as cache:
        settings = {"NUMBA_CACHE_DIR": cache, "NUMBA_BOUNDSCHECK": "0", "PYTHONPATH": str(checkout)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        line = [sys.executable, __file__, "--serve", name, form]
        with subprocess.Popen(line, env=os.environ | settings, **pipes) as process:
            yield process


def seconds_to_play(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compare(name, first, second, starts):
    """Prints the first's speed and time to compile, each over the second's."""
    compiling, playing = [], []
    for _ in range(starts):
        with rival(name, *first) as one, rival(name, *second) as other:
            compiling.append(float(one.stdout.readline()) / float(other.stdout.readline()))
            playing += [seconds_to_play(other) / seconds_to_play(one) for _ in range(ROUNDS)]
    speed, time_to_compile = map(statistics.median, (playing, compiling))
    print(f"{name:20} speed {speed:.2f}   time to compile {time_to_compile:.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*")
    parser.add_argument("--against", type=Path, help="another checkout")
    parser.add_argument("--starts", type=int, default=3, help="how often each rival compiles")
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if arguments.serve:
        serve(*arguments.serve)
    elif arguments.against:
        from pz_gridworlds.registry import BUILT_IN

        for name in arguments.games or BUILT_IN:
            compare(name, ["built-in"], ["built-in", arguments.against], arguments.starts)
    else:
        for name in arguments.games or VARIANTS:
            compare(name, ["checked"], ["unchecked"], arguments.starts)


if __name__ == "__main__":
    main()
