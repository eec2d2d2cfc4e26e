"""Small tools that several test files use."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings

from pz_gridworlds import Camera, registry
from pz_gridworlds.engine import GridGame

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
GAMES = registry.BUILT_IN
GRID_GAMES = tuple(name for name in GAMES if isinstance(registry.find(name), GridGame))
EXHAUSTIVE = pytest.mark.exhaustive  # runs only with --exhaustive
few = pytest.mark.few  # names the games that a test needs. With any other, it is exhaustive
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # which on Windows cannot be caught either
FLOOR, WALL, OUTSIDE = range(3)


def module(game):
    return import_module(f"pz_gridworlds.{game}_v0")


def make(game, **options):
    return module(game).parallel_env(**options)


def make_batch(game, num_worlds=4, **options):
    return module(game).batch_env(num_worlds, **options)


def plain(game):
    """Options under which the agents are agent_0, agent_1 and so on, with discrete actions."""
    found = registry.find(game)
    options = {"roles": None, "num_agents": 4} if found.options.roles else {}
    is_continuous = found.action_set(found.make_options()).shape
    return options | ({"action_mode": "discrete"} if is_continuous else {})


def crowded(game):
    """The same, with four agents."""
    room = {"map": ["XOPXDSX", "O1.2.3P", "X..4..X", "XDXSXOX"]} if game == "kitchen" else {}
    return plain(game) | room | {"num_agents": 4}


def by_chance(game):
    """Options under which no two episodes start alike."""
    return {"random_start": True, "map": "counter_circuit"} if game == "kitchen" else {}


def one_array(game):
    """The same, and an observation is no dict."""
    is_dict = isinstance(registry.find(game).observation, dict)
    return plain(game) | ({"observation": Camera(3, 1, 2)} if is_dict else {})


def examples(count):
    """Hypothesis's settings: this many examples with --exhaustive, and otherwise a tenth."""
    return settings(max_examples=count * settings.default.max_examples // 100)


def staged(game, agents, seed=0, scene=None, **options):
    """An environment that has been reset to a scene with these agents."""
    if "roles" not in options:
        options["num_agents"] = len(agents)
    env = make(game, **options)
    env.first_observations, _ = env.reset(seed, {"scene": {"agents": agents, **(scene or {})}})
    return env


def at(row, col, facing="up", **more):
    return {"row": row, "col": col, "facing": facing, **more}


def disc(px, py, gx, gy, **more):
    return {"px": px, "py": py, "gx": gx, "gy": gy, "pref_speed": 1.0, "radius": 0.5, **more}


def step(env, *actions):
    """Step with an action for every seat, and give each result as a list in seat order."""
    results = env.step(dict(zip(env.possible_agents, actions, strict=True)))
    return [[result.get(agent) for agent in env.possible_agents] for result in results]


def play(env, steps, seed=0):
    """Up to this many steps of random play, whose actions depend on `seed` alone."""
    for index, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(1000 * seed + index)
    history = []
    while env.agents and len(history) < steps:
        history.append(env.step({agent: env.action_space(agent).sample() for agent in env.agents}))
    return history


def same(first, second):
    try:
        np.testing.assert_equal(first, second)
    except AssertionError:
        return False
    return True


def load(name):
    return json.loads((DATA / name).read_text(encoding="utf-8"))


def public_data(name):
    """A CSV file of gym-collision-avoidance's cases, which the repository does not carry."""
    path = ROOT.parent / "shared" / "rules" / "collision_avoidance" / name
    if not path.exists():
        pytest.skip("the public collision-avoidance cases are not beside this checkout")
    return path


def python(code, **keywords):
    """Run code in a new process, and give what it printed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def assert_near_figure(samples, figure, tolerance, per=None):
    """Compare a mean over runs, or a ratio of totals, in combined standard errors."""
    samples = np.asarray(samples, float)
    per = np.ones_like(samples) if per is None else np.asarray(per, float)
    mean = samples.sum() / per.sum()
    error = (samples - mean * per).std(ddof=1) / per.mean() / np.sqrt(len(samples))
    assert abs(mean - figure["mean"]) <= tolerance * np.hypot(error, figure["se"]), (mean, figure)


def command(*arguments, **keywords):
    """Run the command line in a new process."""
    line = [sys.executable, "-m", "pz_gridworlds", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, **keywords)


def room(height, width, wall="@", floor="P"):
    return [wall * width, *[wall + floor * (width - 2) + wall] * (height - 2), wall * width]


def in_own_network(*arguments, cwd):
    """Run Python where only loopback exists. Ray may otherwise listen on every interface."""
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("Ray runs only in a network namespace, which needs unshare and ip")
    quiet = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "HOME": str(cwd)}
    line = [*isolated, sys.executable, *map(str, arguments)]
    done = subprocess.run(line, env=quiet, capture_output=True, text=True, timeout=300, cwd=cwd)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def wait_until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


@contextmanager
def in_torch():
    """Networks and optimisers run as on a device that has no compiled code."""
    with mock.patch("pz_gridworlds.policies.networks.compiled.passes.IS_ON", False):
        yield
