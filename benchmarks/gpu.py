"""All that there is to check and measure on a GPU, in one run.

    python benchmarks/gpu.py --out gpu_results               # or only some parts: steps profile
    python benchmarks/gpu.py --out rehearsal --device cudasim  # tiny sizes, and no GPU

Each part runs in its own process and writes `PART.txt` line by line, so a crash or a time limit
loses only what was still to come. The tests need the `test` extra.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from joblib import Parallel, delayed

from pz_gridworlds import bench, evaluate, registry
from pz_gridworlds.bench.timing import best_times
from pz_gridworlds.engine.core.machine_code import ENTRY
from pz_gridworlds.environments.factories import Factories
from pz_gridworlds.training import train

HERE = Path(__file__).parent
THREADS = min(os.cpu_count() or 1, 16)
EFFICIENCY = 1.2  # that of a group which has learnt to spare Harvest's orchard
TESTS = [str(HERE.parent / "tests" / part) for part in ("devices", "training/test_graphs.py")]
PYTEST = [sys.executable, "-m", "pytest", "--exhaustive", "-n", str(THREADS), *TESTS]


@dataclass(frozen=True)
class Plan:
    device: str
    tests: str  # which of them, as pytest's -k
    games: tuple[str, ...]
    sizes: tuple[int, ...]
    small_sizes: tuple[int, ...]
    seeds: range
    short_runs: tuple[int, ...]
    long_runs: tuple[int, ...]

    @property
    def is_rehearsal(self) -> bool:
        return self.device == "cudasim"

    def wait(self) -> None:
        if not self.is_rehearsal:
            torch.cuda.synchronize()


PLANS = {
    "cuda": Plan(
        "cuda",
        tests="(cuda or real) and not cudasim and not ptxas",
        games=registry.BUILT_IN,
        sizes=(1024, 16_384, 131_072),
        small_sizes=(64, 128, 256, 512, 1024, 2048, 4096),
        seeds=range(3),
        short_runs=(1_000_000, 1_400_000, 2_000_000, 2_800_000, 4_000_000),
        long_runs=(50_000_000, 200_000_000),
    ),
    "cudasim": Plan(
        "cudasim",
        tests="test_the_default_game and harvest and cudasim",
        games=("harvest", "soccer"),
        sizes=(2, 4),
        small_sizes=(1,),
        seeds=range(1),
        short_runs=(1,),
        long_runs=(1,),
    ),
}


def tests(plan: Plan) -> None:
    subprocess.run([*PYTEST, "-k", plan.tests], check=True)


def sanitizer(plan: Plan) -> None:
    """With the kernels that users get, and with each tensor in an allocation of its own."""
    if not (tool := shutil.which("compute-sanitizer")):
        sys.exit("compute-sanitizer, which comes with the CUDA toolkit, is not on the PATH")
    chosen = f"({plan.tests}) and (default_game or (every_sensor and random))"
    settings = os.environ | {"NUMBA_BOUNDSCHECK": "0", "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    line = [tool, "--target-processes", "all", "--error-exitcode", "1", *PYTEST, "-k", chosen]
    subprocess.run(line, env=settings, check=True)


def steps(plan: Plan) -> None:
    """The device, the CPU's threads and a copy of the observations on the device take turns."""
    Parallel(THREADS)(delayed(_compile)(name, plan.device) for name in plan.games)
    print(f"game, worlds, world steps/s, times {THREADS} CPU threads, times as long as the copy")
    for name in plan.games:
        for worlds in plan.sizes:
            there, count = _stepping(name, worlds, device=plan.device)
            here, cpu_count = _stepping(name, worlds, threads=THREADS)
            copying = _copying(plan, name, worlds, count // worlds)
            seconds, cpu_seconds, copy_seconds = best_times(there, here, copying, seconds=0.5)
            speed = count / seconds
            ratios = speed / (cpu_count / cpu_seconds), seconds / copy_seconds
            print(name, worlds, f"{speed:.0f}", *(f"{each:.3g}" for each in ratios), sep=", ")


def break_even(plan: Plan) -> None:
    print(f"Harvest's worlds, world steps/s, times one CPU thread, times {THREADS}")
    for worlds in plan.small_sizes:
        there, count = _stepping("harvest", worlds, device=plan.device)
        rivals = [_stepping("harvest", worlds, threads=threads) for threads in (1, THREADS)]
        seconds, *others = best_times(there, *(work for work, _ in rivals), seconds=0.5)
        speeds = [own / time for (_, own), time in zip(rivals, others, strict=True)]
        ratios = (f"{count / seconds / speed:.3g}" for speed in speeds)
        print(worlds, f"{count / seconds:.0f}", *ratios, sep=", ")


def peer(plan: Plan) -> None:
    if not find_spec("jaxmarl"):
        sys.exit("JaxMARL is not installed")
    print("JaxMARL's Overcooked: worlds, world steps/s")
    for worlds in plan.sizes:
        line = [sys.executable, str(HERE / "peers.py"), "jaxmarl_overcooked", str(worlds)]
        print(worlds, subprocess.check_output(line, text=True).split()[-1], sep=", ")


def profile(plan: Plan) -> None:
    print("game, the microseconds of each of a step's kernels in turn, those of torch's copies")
    for name in plan.games:
        work, count = _stepping(name, plan.sizes[1], device=plan.device)
        work()
        with torch.profiler.profile() as profiler:
            work()
        rounds = count // plan.sizes[1]
        events = [event for event in profiler.events() if event.device_type.name == "CUDA"]
        events.sort(key=lambda event: event.time_range.start)
        ours = [event.device_time for event in events if event.name == ENTRY]
        others = (sum(event.device_time for event in events) - sum(ours)) / rounds
        last_step = " ".join(f"{each:.0f}" for each in ours[-len(ours) // rounds :])
        print(name, last_step, f"{others:.0f}", sep=", ")


def training(plan: Plan) -> None:
    """Runs grow until they have learnt, since the learning rate's fall depends on their length."""
    torch.set_num_threads(1)
    print("device, agent steps, median seconds, agent steps/s, each seed's efficiency")
    for device in ("cpu", plan.device):
        _train(device, 1, seed=0)  # compiles
        for total in plan.short_runs:
            if _report(device, total, plan.seeds) >= EFFICIENCY:
                break
    for total in plan.long_runs:
        _report(plan.device, total, plan.seeds[:1])


def _report(device: str, total: int, seeds: range) -> float:
    """Gives the median efficiency."""
    done, times, efficiencies = zip(*(_train(device, total, seed) for seed in seeds), strict=True)
    seconds, shown = statistics.median(times), (f"{each:.2f}" for each in efficiencies)
    print(device, done[0], f"{seconds:.2f}", f"{done[0] / seconds:.0f}", *shown, sep=", ")
    return float(statistics.median(efficiencies))


def _train(device: str, total: int, seed: int) -> tuple[int, float, float]:
    """The seconds run from the call to the end of the last update, with logs and checkpoints."""
    start, last = time.perf_counter(), {}

    def note(trainer: Any) -> None:
        last.update(steps=trainer.steps, seconds=time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as run:
        train(
            "harvest", total, run, seed=seed, device=device, callback=note, collective_reward=True
        )
        efficiency = evaluate("harvest", run, episodes=8)["efficiency"]
    return last["steps"], last["seconds"], efficiency


def _stepping(name: str, worlds: int, **where: Any) -> tuple[Callable[[], Any], int]:
    """Some steps with random actions, and how many world steps they are."""
    return bench.batch_work(registry.find(name), worlds, in_place=True, **where)[:2]


def _compile(name: str, device: str) -> None:
    for batch in (Factories(name).batch_env(2, device=each) for each in (device, "cpu")):
        batch.reset(0)
        batch.step(batch.sample_actions(0))


def _copying(plan: Plan, name: str, worlds: int, times: int) -> Callable[[], None]:
    batch = Factories(name).batch_env(1, device=plan.device)
    source = torch.ones(worlds * _bytes_of(batch.reset(0)[0]), dtype=torch.uint8).to(batch.device)
    target = source.clone()

    def work() -> None:
        for _ in range(times):
            target.copy_(source)
        plan.wait()

    return work


def _bytes_of(observations: Any) -> int:
    if isinstance(observations, dict):
        return sum(map(_bytes_of, observations.values()))
    return int(observations.nbytes)


PARTS = {
    part.__name__: part for part in (tests, sanitizer, steps, break_even, peer, profile, training)
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default, all.")
    parser.add_argument("--device", choices=PLANS, default="cuda")
    parser.add_argument("--out", type=Path, help="Without it, the parts run here and print.")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    plan, failed = PLANS[given.device], []
    for name in given.parts or PARTS:
        if not given.out:
            print("On", plan.device if plan.is_rehearsal else torch.cuda.get_device_name())
            PARTS[name](plan)
            continue
        given.out.mkdir(parents=True, exist_ok=True)
        with (given.out / f"{name}.txt").open("w") as log:
            line = [sys.executable, "-u", __file__, name, "--device", plan.device]
            if subprocess.run(line, stdout=log, stderr=subprocess.STDOUT).returncode:
                failed.append(name)
    if failed:
        sys.exit(f"These parts failed, and their files say why: {', '.join(failed)}")


if __name__ == "__main__":
    main()
