"""Whether training's memory stays flat: python benchmarks/training_memory.py (Linux only)."""

import os
import tempfile
from pathlib import Path

from pz_gridworlds.training import train

STEPS = 50_000_000
sizes = {}


def note_size(trainer):
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    tenth = min(10 * trainer.steps // STEPS, 9)
    sizes[tenth] = max(sizes.get(tenth, 0), pages * os.sysconf("SC_PAGE_SIZE") / 2**20)


with tempfile.TemporaryDirectory() as folder:
    train("harvest", STEPS, folder, callback=note_size)
print("The most MiB resident in each tenth:", *(f"{size:.0f}" for size in sizes.values()))
