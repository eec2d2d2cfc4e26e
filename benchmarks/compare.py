"""This suite beside its peers, on one core and in one run (Linux).

The peers pin old libraries, so they get an environment of their own. Some need a newer
PettingZoo or Gymnasium than POGEMA allows, and so a second one:

    python -m venv peers && peers/bin/pip install -r benchmarks/peers.txt
    python -m venv newer && newer/bin/pip install -r benchmarks/newer_peers.txt
    python benchmarks/compare.py peers/bin/python newer/bin/python
"""

import os
import subprocess
import sys
from pathlib import Path

from pz_gridworlds import bench, registry
from pz_gridworlds.bench.steps import parallel_work
from pz_gridworlds.bench.timing import best_times
from pz_gridworlds.cli.terminal import print_table
from pz_gridworlds.environments.factories import Factories
from pz_gridworlds.registry import BUILT_IN

WORLDS = {"jaxmarl": 1024, "jaxmarl_overcooked": 1024, "vmas": 1024, "pogema": 1}
NEWER_WORLDS = {"mpe2": 1, "lbforaging": 1, "rware": 1, "overcooked": 1}

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
speeds = bench.throughputs(*(bench.batch_work(registry.find(name), 256) for name in BUILT_IN))
singles = best_times(
    *(parallel_work(Factories(n).parallel_env(), 2000) for n in BUILT_IN), seconds=5
)
rows = []
for name, speed, seconds in zip(BUILT_IN, speeds, singles, strict=True):
    rows += [(name, 256, speed["world_steps_per_second"]), (name, 1, 2000 / seconds)]
for python, peers in zip(sys.argv[1:], (WORLDS, NEWER_WORLDS), strict=True):
    for name, worlds in peers.items():
        line = [python, str(Path(__file__).with_name("peers.py")), name]
        rows.append((name, worlds, float(subprocess.check_output(line).split()[-1])))
print_table(
    ["suite", "worlds", "world steps/s", "copies"],
    ([*row, 1e9 / row[2] / speeds[0]["copy_nanoseconds"]] for row in rows),
)
