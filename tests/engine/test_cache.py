"""Compiled code is cached, and never stale."""

import errno
import itertools
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pz_gridworlds import Camera
from pz_gridworlds.engine.core import disk_cache
from pz_gridworlds.engine.runtime.simulation import simulation_of

from ..helpers import EXHAUSTIVE, ROOT, make, python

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
        pytest.param("kernel", "settings.PRIZE", marks=EXHAUSTIVE),
        pytest.param("kernel", "TABLE[1]", marks=EXHAUSTIVE),
        pytest.param("numba.njit", "PRIZE", marks=EXHAUSTIVE),
    ],
)
def test_a_changed_constant_reaches_a_helper_in_this_process_and_the_next(decorator, source):
    code = PRIZE_GAME.replace("DECORATOR", decorator).replace("SOURCE", source)
    assert python(code.replace("PRIZES", "[1, 5]")) == "1.0 5.0"
    assert python(code.replace("PRIZES", "[5, 1]")) == "5.0 1.0"


@pytest.mark.parametrize(
    ("decorator", "source"),
    [("kernel", "settings.PRIZE"), ("kernel", "TABLE[1]"), ("numba.njit", "PRIZE")],
)
def test_a_changed_constant_changes_the_digest(decorator, source, capsys):
    code = PRIZE_GAME.replace("DECORATOR", decorator).replace("SOURCE", source)
    exec(code.replace("PRIZES", "[2, 7]"), {"__name__": "prizes"})
    assert capsys.readouterr().out == "2.0 7.0\n"


def test_code_is_found_by_its_digest_whatever_its_file_and_its_game_are_called(tmp_path):
    """The command line runs a file under a name that no other process can import."""
    source = COINS.read_text(encoding="utf-8")
    (tmp_path / "coins.py").write_text(source)
    (tmp_path / "tokens.py").write_text(
        source.replace('"coins"', '"tokens"').replace("Coin", "Token")
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0"}
    run = "from pz_gridworlds.cli.arguments import find_game\n"
    run += "from pz_gridworlds import register\ncoins_v0 = register(find_game('coins.py'))"
    assert (
        python(FIRST_REWARD.replace("from coins import coins_v0", run), cwd=tmp_path, env=env)
        == "1.0"
    )
    written = set(tmp_path.rglob("*.nbc"))
    del env["NUMBA_BOUNDSCHECK"]
    check = "import sys; assert 'numba.np.arraymath' not in sys.modules  # nothing was compiled"
    for name in ("coins", "tokens"):
        assert (
            python(
                FIRST_REWARD.replace("from coins", f"from {name}") + check, cwd=tmp_path, env=env
            )
            == "1.0"
        )
    assert set(tmp_path.rglob("*.nbc")) == written != set()


def test_games_whose_agents_lie_alike_share_a_sensor():
    def digest(game):
        return (
            simulation_of(make(game, observation=Camera()))
            .observers[0]
            .readers[0]
            .stages[0]
            .loop.digest
        )

    assert digest("harvest") == digest("cleanup") == digest("lasertag") != digest("matrix")


def test_an_entry_that_does_not_load_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "_folder", lambda: tmp_path)
    disk_cache.fetch("entry", lambda: b"old", bytes)
    assert disk_cache.fetch("entry", lambda: b"7", int) == 7
    assert disk_cache.fetch("entry", lambda: b"8", int) == 7


def test_a_damaged_or_full_cache_only_costs_a_compilation(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "_folder", lambda: tmp_path)
    path, code = tmp_path / "entry", bytes(range(256)) * 64
    disk_cache.fetch(path.name, lambda: code, bytes)
    whole = path.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:4096] + bytes(4096) + whole[8192:]):
        path.write_bytes(damaged)
        assert (disk_cache.fetch(path.name, lambda: code, bytes), path.read_bytes()) == (
            code,
            whole,
        )

    def run_out_of_room(partial, contents):
        partial.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", run_out_of_room)
    with pytest.warns(UserWarning, match="could not be saved"):
        assert disk_cache.fetch("another", lambda: code, bytes) == code
    assert list(tmp_path.iterdir()) == [path]


@EXHAUSTIVE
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


@EXHAUSTIVE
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


@EXHAUSTIVE
def test_a_game_plays_on_with_a_damaged_or_full_cache(tmp_path):
    shutil.copy(COINS, tmp_path)
    where = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    python(FIRST_REWARD, **where)
    damages = [
        lambda b: b"",
        lambda b: b[: len(b) // 2],
        lambda b: b[:400] + bytes(400) + b[800:],
    ]
    for path, damage in zip(sorted(tmp_path.rglob("*.nbc")), itertools.cycle(damages)):
        path.write_bytes(damage(path.read_bytes()))
    damaged = {path: path.read_bytes() for path in tmp_path.rglob("*.nbc")}

    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    line = [sys.executable, "-c", full + FIRST_REWARD]
    done = subprocess.run(line, capture_output=True, text=True, **where)
    assert (done.stdout, "could not be saved" in done.stderr) == ("1.0\n", True)
    assert {path for path in (tmp_path / "cache").rglob("*") if path.is_file()} == damaged.keys()

    assert python(FIRST_REWARD, **where) == "1.0"
    assert all(path.read_bytes() != contents for path, contents in damaged.items())


@EXHAUSTIVE
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")
def test_each_kind_of_processor_has_files_of_its_own(tmp_path):
    code = "from pz_gridworlds import lasertag_v0; lasertag_v0.parallel_env().reset()"
    here = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    other = here | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    racing = [subprocess.Popen([sys.executable, "-c", code], env=env) for env in (here, other)]
    assert [process.wait() for process in racing] == [0, 0]
    assert len(list(tmp_path.rglob("*.nbc"))) == 2 * 3  # a reset, a sensor and their chain
