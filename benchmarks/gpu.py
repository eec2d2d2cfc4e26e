"""All that there is to check and measure on a GPU, within eight minutes.

    python benchmarks/gpu.py --out gpu_results
    python benchmarks/gpu.py --out gpu_results steps profile   # these two share the time
    python benchmarks/gpu.py --out rehearsal --device cudasim  # tiny sizes, and no GPU

The most important parts come first. Each runs in its own process and writes `PART.txt` line by
line, so a crash or its time limit loses only what was still to come. Time that a part leaves goes
to the next. It needs Linux, and the extras `train` and `test`.
"""

import argparse
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import torch
from loky import cpu_count, get_reusable_executor

from pz_gridworlds import bench, evaluate, registry
from pz_gridworlds.bench.timing import best_times
from pz_gridworlds.engine.core.machine_code import ENTRY
from pz_gridworlds.environments.factories import Factories
from pz_gridworlds.training import train

HERE = Path(__file__).resolve().parent
THREADS = cpu_count()  # those that this process may use
SECONDS = 465  # with the imports, eight minutes
GRACE = 4  # seconds in which an interrupted pytest says what has failed
EFFICIENCY = 1.2  # that of a group which has learnt to spare Harvest's orchard
WARM_UP = 2  # updates: the first loads the kernels, and the second is captured
STEPS_PER_WORLD = 16  # in a minibatch, as in Harvest's own recipe
TESTS = [str(HERE.parent / "tests" / part) for part in ("training/test_graphs.py", "devices")]
# The workers take the tests in their order, in which the plainest come first.
WORKERS = ["-n", str(min(THREADS, 16)), "--dist", "load", "--maxschedchunk", "1"]
PYTEST = [sys.executable, "-m", "pytest", "-vv", "--tb=short", "--exhaustive", *WORKERS, *TESTS]


@dataclass(frozen=True)
class Plan:
    device: str
    tests: tuple[str, ...]  # pytest's arguments that choose them
    games: tuple[str, ...]
    sizes: tuple[int, ...]  # in worlds, the most telling first
    small_sizes: tuple[int, ...]
    training_sizes: tuple[int, ...]
    training_steps: int
    learning_sizes: tuple[int, ...]  # the first is one core's
    learning_steps: tuple[int, ...]
    seeds: range

    def wait(self) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()


PLANS = {
    "cuda": Plan(
        "cuda",
        tests=("-m", "gpu"),
        games=("harvest", *(name for name in registry.BUILT_IN if name != "harvest")),
        sizes=(16_384, 131_072, 1024),
        small_sizes=(256, 512, 2048, 128, 4096, 64),
        training_sizes=(2560, 10_240, 160),
        training_steps=50_000_000,
        learning_sizes=(160, 640),
        learning_steps=(1_400_000, 2_000_000, 4_000_000, 8_000_000),
        seeds=range(3),
    ),
    "cudasim": Plan(
        "cudasim",
        tests=("-k", "test_the_default_game and harvest and cudasim"),
        games=("harvest", "soccer"),
        sizes=(2, 4),
        small_sizes=(1,),
        training_sizes=(2,),
        training_steps=1000,
        learning_sizes=(2,),
        learning_steps=(1000,),
        seeds=range(1),
    ),
}


class Run(NamedTuple):
    steps: int
    seconds: float  # of the whole call
    speed: float  # agent steps a second, after the warm-up
    efficiency: float


def tests(plan: Plan) -> None:
    """The device plays the CPU's episodes, and replays learn what plain updates do."""
    subprocess.run([*PYTEST, *plan.tests], check=True)


def steps(plan: Plan) -> None:
    """The device, the CPU's threads and a copy of the observations on the device take turns."""
    list(get_reusable_executor(THREADS).map(partial(_compile, device=plan.device), plan.games))
    _row("game", "worlds", "world steps/s", f"times {THREADS} threads", "times the copy's time")
    cases = [(name, worlds) for worlds in plan.sizes for name in plan.games]
    for name, worlds in sorted(cases, key=lambda case: case[0] != "harvest"):
        try:
            there, count = _stepping(name, worlds, device=plan.device)
            here, cpu_count = _stepping(name, worlds, threads=THREADS)
        except ValueError as error:  # too large a batch
            _row(name, worlds, f"refused: {error}")
            continue
        copying = _copying(plan, name, worlds, count // worlds)
        seconds, cpu_seconds, copy_seconds = best_times(there, here, copying, seconds=0.2)
        speed = count / seconds
        _row(name, worlds, round(speed), speed * cpu_seconds / cpu_count, seconds / copy_seconds)


def training(plan: Plan) -> None:
    """How fast Harvest trains. A slow run is stopped early, so that the next gets its turn."""
    _row("worlds", "minibatch", "agent steps", "steps/s from end to end", "after the warm-up")
    _train(plan.device, plan.training_sizes[-1], plan.training_steps, 0, most_seconds=0)  # compiles
    for worlds in plan.training_sizes:
        run = _train(plan.device, worlds, plan.training_steps, seed=0, most_seconds=10)
        speeds = round(run.steps / run.seconds), round(run.speed)
        _row(worlds, STEPS_PER_WORLD * worlds, run.steps, *speeds)


def learning(plan: Plan) -> None:
    """Runs grow until they have learnt, since the learning rate's fall depends on their length."""
    _row("device", "worlds", "agent steps", "median seconds without start-up", "each efficiency")
    cases = [(plan.device, worlds) for worlds in plan.learning_sizes]
    cases.insert(1, ("cpu", plan.learning_sizes[0]))
    for device, worlds in cases:
        for total in plan.learning_steps:
            spread = get_reusable_executor(THREADS).map if device == "cpu" else map
            runs = list(spread(partial(_train, device, worlds, total), plan.seeds))
            seconds = statistics.median(run.steps / run.speed for run in runs)
            efficiencies = [run.efficiency for run in runs]
            _row(device, worlds, runs[0].steps, seconds, *efficiencies)
            if statistics.median(efficiencies) >= EFFICIENCY:
                break


def sanitizer(plan: Plan) -> None:
    """With the kernels that users get, and with each tensor in an allocation of its own."""
    if not (tool := shutil.which("compute-sanitizer")):
        print("Skipped: compute-sanitizer, which comes with the CUDA toolkit, is not on the PATH")
        return
    chosen = ["-k", "default_game or (every_sensor and random)", *plan.tests]
    settings = os.environ | {"NUMBA_BOUNDSCHECK": "0", "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    line = [tool, "--target-processes", "all", "--error-exitcode", "1", *PYTEST, *chosen]
    subprocess.run(line, env=settings, check=True)


def break_even(plan: Plan) -> None:
    """From how many worlds of Harvest the device pays."""
    _row("worlds", "world steps/s", "times 1 thread", f"times {THREADS} threads")
    for worlds in plan.small_sizes:
        rivals = [_stepping("harvest", worlds, device=plan.device)]
        rivals += [_stepping("harvest", worlds, threads=threads) for threads in (1, THREADS)]
        works, counts = zip(*rivals, strict=True)
        times = best_times(*works, seconds=0.2)
        speed, *others = (count / seconds for count, seconds in zip(counts, times, strict=True))
        _row(worlds, round(speed), *(speed / other for other in others))


def peer(plan: Plan) -> None:
    """JaxMARL's Overcooked."""
    if not find_spec("jaxmarl"):
        print("Skipped: JaxMARL is not installed")
        return
    backend = _last_word("-c", "import jax; print(jax.default_backend())")
    _row("JAX's device", "worlds", "world steps/s")
    for worlds in plan.sizes:
        _row(backend, worlds, _last_word(HERE / "peers.py", "jaxmarl_overcooked", worlds))


def profile(plan: Plan) -> None:
    """Where a step's time goes."""
    _row("game", "the microseconds of each of a step's kernels in turn", "those of torch's copies")
    for name in plan.games:
        work, count = _stepping(name, plan.sizes[0], device=plan.device)
        work()
        with torch.profiler.profile() as profiler:
            work()
        rounds = count // plan.sizes[0]
        events = [event for event in profiler.events() if event.device_type.name == "CUDA"]
        events.sort(key=lambda event: event.time_range.start)
        ours = [event.device_time for event in events if event.name == ENTRY]
        others = (sum(event.device_time for event in events) - sum(ours)) / rounds
        _row(name, " ".join(f"{each:.0f}" for each in ours[-len(ours) // rounds :]), others)


def _train(device: str, worlds: int, total: int, seed: int, most_seconds: float = 60) -> Run:
    """On one of the CPU's cores, with the run's usual logs and checkpoints."""
    marks: list[tuple[int, float]] = []  # the steps and the time after each update

    def note(trainer: Any) -> bool:
        home = getattr(trainer.batch.device, "type", "cpu")
        if device == "cuda" and home != "cuda":
            raise RuntimeError(f"The worlds are on {home}, so this is no figure of a GPU")
        marks.append((trainer.steps, time.perf_counter()))
        return len(marks) > WARM_UP and marks[-1][1] - marks[WARM_UP - 1][1] > most_seconds

    torch.set_num_threads(1)
    recipe = {"worlds": worlds, "minibatch_size": STEPS_PER_WORLD * worlds}
    keywords = {"recipe": recipe, "seed": seed, "device": device, "collective_reward": True}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        train("harvest", total, folder, callback=note, **keywords)
        seconds = time.perf_counter() - start
        efficiency = evaluate("harvest", folder, episodes=8)["efficiency"]
    (warm_steps, warm), (last_steps, last) = marks[WARM_UP - 1], marks[-1]
    return Run(last_steps, seconds, (last_steps - warm_steps) / (last - warm), efficiency)


def _stepping(name: str, worlds: int, **where: Any) -> tuple[Callable[[], Any], int]:
    """Some steps with random actions, and how many world steps they are.

    A batch that cannot live on its device is refused, and never stays on the CPU.
    """
    return bench.batch_work(registry.find(name), worlds, in_place=True, **where)[:2]


def _compile(name: str, device: str) -> None:
    for batch in (Factories(name).batch_env(2, device=each) for each in (device, None)):
        batch.reset(0)
        batch.step(batch.sample_actions(0))


def _copying(plan: Plan, name: str, worlds: int, times: int) -> Callable[[], None]:
    batch = Factories(name).batch_env(1, device=plan.device)
    size = worlds * _bytes_of(batch.reset(0)[0])
    source, target = torch.ones((2, size), dtype=torch.uint8, device=batch.device)

    def work() -> None:
        for _ in range(times):
            target.copy_(source)
        plan.wait()

    return work


def _bytes_of(observations: Any) -> int:
    if isinstance(observations, dict):
        return sum(map(_bytes_of, observations.values()))
    return int(observations.nbytes)


def _last_word(*arguments: object) -> str:
    """That a new Python prints."""
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True).split()[-1]


def _row(*cells: object) -> None:
    print(*(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells), sep=", ")


# In order, with each one's share of the time.
SHARES = {
    tests: 20,
    steps: 23,
    training: 11,
    learning: 18,
    sanitizer: 12,
    break_even: 5,
    peer: 6,
    profile: 5,
}
PARTS = {part.__name__: part for part in SHARES}


def run_apart(name: str, device: str, out: Path, seconds: float) -> str:
    """Gives how the part has ended. Whatever it has started ends with it."""
    line = [sys.executable, __file__, name, "--device", device]
    settings = os.environ | {"PYTHONUNBUFFERED": "1"}
    with (out / f"{name}.txt").open("w") as log:
        part = subprocess.Popen(line, stdout=log, stderr=log, env=settings, start_new_session=True)
        try:
            return "failed" if part.wait(seconds - GRACE) else "done"
        except subprocess.TimeoutExpired:
            print(f"\nStopped at its limit of {seconds:.0f} s.", file=log, flush=True)
            os.killpg(part.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                part.wait(GRACE)
            return "out of time"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(part.pid, signal.SIGKILL)


def run_all(names: list[str], device: str, out: Path, seconds: float) -> bool:
    """Gives whether every part has run to its end."""
    out.mkdir(parents=True, exist_ok=True)
    deadline, endings = time.monotonic(), []
    whole = sum(SHARES[PARTS[name]] for name in names)
    for name in names:
        start, deadline = time.monotonic(), deadline + seconds * SHARES[PARTS[name]] / whole
        endings.append(run_apart(name, device, out, deadline - start))
        print(f"{name}: {endings[-1]} after {time.monotonic() - start:.0f} s", flush=True)
    return set(endings) == {"done"}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default, all.")
    parser.add_argument("--device", choices=PLANS, default="cuda")
    parser.add_argument("--out", type=Path, help="Without it, they print here, with no limit.")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="For all parts together.")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    if given.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU. To rehearse without one, use --device cudasim")
    names = given.parts or list(PARTS)
    if given.out:
        sys.exit(not run_all(names, given.device, given.out, given.seconds))
    where = torch.cuda.get_device_name() if given.device == "cuda" else "cudasim, which is no GPU"
    print(f"On {where}, beside {THREADS} CPU threads, with torch {torch.__version__}")
    for name in names:
        PARTS[name](PLANS[given.device])


if __name__ == "__main__":
    main()
