"""All that there is to check and measure on a GPU, in one run.

    python benchmarks/gpu.py --out gpu_results               # or only some parts: steps profile
    python benchmarks/gpu.py --out rehearsal --device cudasim  # tiny sizes, and no GPU

Each part runs in its own process and writes `PART.txt` line by line, so a crash or a time limit
loses only what was still to come. The tests need the `test` extra.
"""

import argparse
import os
import shutil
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

from pz_gridworlds import bench, evaluate, registry
from pz_gridworlds.bench.timing import best_times
from pz_gridworlds.environments.factories import Factories
from pz_gridworlds.training import train

HERE = Path(__file__).parent
EFFICIENCY = 1.2  # that of a group which has learnt to spare Harvest's orchard
PYTEST = [sys.executable, "-m", "pytest", "--exhaustive", str(HERE.parent / "tests/devices")]


@dataclass(frozen=True)
class Plan:
    device: str
    tests: str  # which of them, as pytest's -k
    sizes: tuple[int, ...]
    games: tuple[str, ...]
    training_steps: tuple[int, ...]
    recipes: tuple[dict[str, int], ...]

    @property
    def is_rehearsal(self) -> bool:
        return self.device == "cudasim"

    def wait(self) -> None:
        if not self.is_rehearsal:
            torch.cuda.synchronize()


def recipe(worlds: int, steps: int, minibatch: int) -> dict[str, int]:
    return {"worlds": worlds, "rollout_steps": steps, "minibatch_size": minibatch}


PLANS = {
    "cuda": Plan(
        "cuda",
        "cuda and not cudasim and not ptxas",
        (1024, 16_384, 131_072),
        registry.BUILT_IN,
        (2_000_000, 8_000_000, 32_000_000),
        (recipe(1024, 16, 8192), recipe(4096, 8, 16_384), recipe(16_384, 8, 65_536)),
    ),
    "cudasim": Plan(
        "cudasim",
        "test_the_default_game and harvest and cudasim",
        (2, 4),
        ("harvest", "soccer"),
        (200,),
        (recipe(2, 8, 40),),
    ),
}


def tests(plan: Plan) -> None:
    subprocess.run([*PYTEST, "-k", plan.tests], check=True)


def sanitizer(plan: Plan) -> None:
    if not (tool := shutil.which("compute-sanitizer")):
        sys.exit("compute-sanitizer, which comes with the CUDA toolkit, is not on the PATH")
    chosen = f"({plan.tests}) and (default_game or every_sensor)"
    subprocess.run([tool, "--error-exitcode", "1", *PYTEST, "-k", chosen], check=True)


def steps(plan: Plan) -> None:
    """The device, the CPU's threads and a copy of the observations on the device take turns."""
    threads = min(os.cpu_count() or 1, 16)
    print(f"game, worlds, world steps/s, times {threads} CPU threads, times as long as the copy")
    for name in plan.games:
        for worlds in plan.sizes:
            game = registry.find(name)
            there, count, _ = bench.batch_work(game, worlds, in_place=True, device=plan.device)
            here, cpu_count, _ = bench.batch_work(game, worlds, threads, in_place=True)
            copying = _copying(plan, name, worlds, count // worlds)
            seconds, cpu_seconds, copy_seconds = best_times(there, here, copying)
            speed = count / seconds
            ratios = speed / (cpu_count / cpu_seconds), seconds / copy_seconds
            print(name, worlds, f"{speed:.0f}", *(f"{each:.3g}" for each in ratios), sep=", ")


def peer(plan: Plan) -> None:
    if not find_spec("jaxmarl"):
        sys.exit("JaxMARL is not installed")
    print("JaxMARL's Overcooked: worlds, world steps/s")
    for worlds in plan.sizes:
        line = [sys.executable, str(HERE / "peers.py"), "jaxmarl_overcooked", str(worlds)]
        print(worlds, subprocess.check_output(line, text=True).split()[-1], sep=", ")


def profile(plan: Plan) -> None:
    """The time of each kernel, and the number of launches."""
    for name in plan.games:
        work, *_ = bench.batch_work(
            registry.find(name), plan.sizes[1], in_place=True, device=plan.device
        )
        work()
        with torch.profiler.profile() as profiler:
            work()
        print(name, profiler.key_averages().table("self_device_time_total", row_limit=8), sep="\n")


def training(plan: Plan) -> None:
    """Runs grow until one has learnt, since the learning rate's fall depends on a run's length."""
    torch.set_num_threads(1)
    print("device, recipe, agent steps, seconds, agent steps/s, efficiency")
    for device, settings in [("cpu", {}), *((plan.device, each) for each in plan.recipes)]:
        _train(device, settings, 1)  # compiles
        for total in plan.training_steps:
            done, seconds, efficiency = _train(device, settings, total)
            figures = f"{seconds:.1f}", f"{done / seconds:.0f}", f"{efficiency:.2f}"
            print(device, list(settings.values()), done, *figures, sep=", ")
            if efficiency >= EFFICIENCY:
                break


def _train(device: str, settings: dict[str, int], total: int) -> tuple[int, float, float]:
    start, last = time.perf_counter(), {}

    def note(trainer: Any) -> None:
        last.update(steps=trainer.steps, seconds=time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as run:
        keywords: dict[str, Any] = {"device": device, "recipe": settings, "callback": note}
        train("harvest", total, run, collective_reward=True, **keywords)
        efficiency = evaluate("harvest", run, episodes=4)["efficiency"]
    return last["steps"], last["seconds"], efficiency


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


PARTS = {part.__name__: part for part in (tests, sanitizer, steps, peer, profile, training)}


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
