"""Compiled code is cached, and never stale."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from ..helpers import ROOT, python

COINS = ROOT / "examples" / "coins.py"
FIRST_REWARD = """
from coins import coins_v0
env = coins_v0.parallel_env()
agents = [{"row": 2, "col": 1}, {"row": 5, "col": 5}]
env.reset(seed=0, options={"scene": {"agents": agents, "blue_coins": [[1, 1]]}})
print(env.step({"agent_0": 2, "agent_1": 0})[1]["agent_0"])
"""


PRIZE_GAME = """
import sys, types
from dataclasses import replace
import numba, numpy as np
from pz_gridworlds import register, registry
from pz_gridworlds.engine import kernel

settings = types.ModuleType("settings")
TABLE = np.zeros(2)

def set_prize(prize):
    global PRIZE
    PRIZE = settings.PRIZE = TABLE[1] = prize

@DECORATOR
def prize():
    return SOURCE

def make():
    def step(w):
        w.agents[0].reward += prize()
    env = register(replace(registry.find("lasertag"), name="prize", step=step)).parallel_env()
    env.reset(seed=0)
    return env

envs = []
for value in PRIZES:  # none is compiled before the last change
    set_prize(value)
    envs.append(make())
print(*(env.step({"agent_0": 0, "agent_1": 0})[1]["agent_0"] for env in envs))
"""


@pytest.mark.parametrize(
    ("decorator", "source"),
    [
        ("kernel", "PRIZE"),
        ("kernel", "settings.PRIZE"),
        ("kernel", "TABLE[1]"),
        ("numba.njit", "PRIZE"),
    ],
)
def test_a_changed_constant_reaches_a_helper_in_this_process_and_the_next(decorator, source):
    code = PRIZE_GAME.replace("DECORATOR", decorator).replace("SOURCE", source)
    assert python(code.replace("PRIZES", "[1, 5]")) == "1.0 5.0"
    assert python(code.replace("PRIZES", "[5, 1]")) == "5.0 1.0"


def test_the_cache_serves_many_processes_and_never_goes_stale(tmp_path):
    source = COINS.read_text(encoding="utf-8").replace("reward += 1", "reward += prize.VALUE")
    (tmp_path / "coins.py").write_text("import prize\n" + source)
    (tmp_path / "prize.py").write_text("VALUE = 3")
    cache = tmp_path / "cache"
    where = {
        "cwd": tmp_path,
        "env": os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"},
    }
    line = [sys.executable, "-c", FIRST_REWARD]
    racing = [subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **where) for _ in range(3)]
    assert [process.communicate()[0] for process in racing] == ["3.0\n"] * 3

    written = {path: path.stat().st_mtime_ns for path in cache.rglob("*.nb?")}
    assert python(FIRST_REWARD, **where) == "3.0"
    assert written == {path: path.stat().st_mtime_ns for path in cache.rglob("*.nb?")} != {}

    (tmp_path / "prize.py").write_text("VALUE = 4")
    assert python(FIRST_REWARD, **where) == "4.0"


def test_with_nowhere_to_cache_it_warns_and_plays(tmp_path):
    shutil.copytree(
        ROOT / "pz_gridworlds", tmp_path / "pz_gridworlds", ignore=lambda *_: ["__pycache__"]
    )
    for folder in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # a file in the folder's place stops even root
    shutil.copy(COINS, tmp_path)
    nowhere = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "coins.py")
    )
    line = [sys.executable, "-c", FIRST_REWARD]
    done = subprocess.run(
        line, cwd=tmp_path, env=os.environ | nowhere, capture_output=True, text=True
    )
    assert (done.stdout, "Set NUMBA_CACHE_DIR" in done.stderr) == ("1.0\n", True)


def test_a_damaged_or_full_cache_only_costs_a_compilation(tmp_path):
    shutil.copy(COINS, tmp_path)
    where = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    python(FIRST_REWARD, **where)
    damages = [
        lambda b: b"",
        lambda b: b[: len(b) // 2],
        lambda b: b[:4096] + bytes(4096) + b[8192:],
    ]
    for path, damage in zip(sorted(tmp_path.rglob("*.nbc")), damages, strict=True):
        path.write_bytes(damage(path.read_bytes()))
    damaged = {path: path.read_bytes() for path in tmp_path.rglob("*.nbc")}

    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    line = [sys.executable, "-c", full + FIRST_REWARD]
    done = subprocess.run(line, capture_output=True, text=True, **where)
    assert (done.stdout, "could not be saved" in done.stderr) == ("1.0\n", True)
    assert {path for path in (tmp_path / "cache").rglob("*") if path.is_file()} == damaged.keys()

    assert python(FIRST_REWARD, **where) == "1.0"
    assert all(path.read_bytes() != contents for path, contents in damaged.items())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")
def test_each_kind_of_processor_has_files_of_its_own(tmp_path):
    code = "from pz_gridworlds import lasertag_v0; lasertag_v0.parallel_env().reset()"
    here = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    other = here | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    racing = [subprocess.Popen([sys.executable, "-c", code], env=env) for env in (here, other)]
    assert [process.wait() for process in racing] == [0, 0]
    assert len(list(tmp_path.rglob("reset_loop*.nbc"))) == 2
