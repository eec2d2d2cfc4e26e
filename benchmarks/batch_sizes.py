"""Plots throughput against batch size: python benchmarks/batch_sizes.py OUT.png"""

import sys

from pz_gridworlds import registry
from pz_gridworlds.bench.steps import batch_work
from pz_gridworlds.bench.timing import best_times
from pz_gridworlds.evaluation.plots import colour, panels

SIZES = [4**power for power in range(8)]

figure, (axes,) = panels(1, 7.5, 3.8)
for index, name in enumerate(registry.BUILT_IN):
    works, steps, _ = zip(*(batch_work(registry.find(name), size) for size in SIZES), strict=True)
    speeds = [
        count / seconds for count, seconds in zip(steps, best_times(*works, seconds=4), strict=True)
    ]
    axes.loglog(SIZES, speeds, "osD^v<>PX*h"[index] + "-", ms=4, color=colour(index), label=name)
axes.set(xlabel="worlds in the batch", ylabel="world steps a second, one thread")
axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
axes.tick_params(axis="x", which="minor", bottom=False)
axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
figure.savefig(sys.argv[1])
