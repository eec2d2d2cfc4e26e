"""The PTX, and the code that launches it. Only the last tests need a GPU."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager
from unittest.mock import MagicMock, call

import pytest
import torch

from pz_gridworlds.engine.runtime.devices import cuda, driver, ptx
from pz_gridworlds.engine.runtime.devices.ptx import ptx_of
from pz_gridworlds.testing import _on_host

from ..engine import student
from ..engine.games import written
from ..helpers import EXHAUSTIVE, few, make_batch, same
from .settings import everything, loops_of
from .stand_in import CONTEXT, StandIn
from .test_episodes import assert_play_alike, needs_a_gpu, twins


@pytest.fixture
def ptxas(tmp_path):
    folders = os.pathsep.join(str(toolkit / "bin") for toolkit in ptx.toolkits())
    if not (program := shutil.which("ptxas", path=folders)):
        pytest.skip("needs the cuda extra, or a CUDA toolkit")

    def assemble(text):
        (tmp_path / "kernel.ptx").write_bytes(text)
        line = [program, "-arch=sm_90", "-O1", "kernel.ptx"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")

    return assemble


@pytest.fixture
def forgetful():
    caches = driver._library, driver.context, cuda._function, ptx.libdevice
    for each in caches:
        each.cache_clear()
    yield
    for each in caches:
        each.cache_clear()


@pytest.fixture
def gpu(monkeypatch, ptxas, forgetful):
    return StandIn(monkeypatch)


@pytest.mark.parametrize("kind", ["default", pytest.param("everything", marks=EXHAUSTIVE)])
@few("harvest")
def test_ptxas_accepts_every_kernel(game, kind, ptxas):
    options = everything(game) if kind == "everything" else {}
    loops = loops_of(make_batch(game, device="cudasim", **options))
    assert len(loops) >= 5
    for loop in loops:
        ptxas(ptx_of(loop))


def test_ptxas_accepts_the_checks_on_a_users_code(ptxas):
    for game in (student.student_v0, student.student_plane_v0):
        loops = loops_of(game.batch_env(device="cudasim", bots={"agent_2": "bot"}))
        checked = [loop for loop in loops if loop.sources]
        assert len(checked) >= 3  # the reset, the step and the bot
        for loop in checked:
            ptxas(ptx_of(loop))


def test_arithmetic_rounds_as_on_the_cpu(tmp_path, ptxas):
    """ptxas fuses a product and a sum, unless they name their rounding."""
    game = written(tmp_path, step="agent.reward = agent.score * w.options.svo_angle + agent.reward")
    text = ptx_of(loops_of(game.batch_env(device="cudasim"))[1]).decode()
    assert set(re.findall(r"\b(?:add|sub|mul|fma)[.\w]*\.f64", text)) == {
        "add.rn.f64",
        "mul.rn.f64",
    }


@EXHAUSTIVE
def test_all_of_pythons_mathematics_runs(tmp_path, ptxas):
    functions = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp expm1 log log2 log10"
    functions += " log1p erf gamma"
    terms = [f"math.{name}(x)" for name in functions.split()]
    terms += [
        "x % 0.3",
        "x // 0.3",
        "x**x",
        "math.hypot(x, 1.0)",
        "math.atan2(x, 2.0)",
        "round(9 * x)",
    ]
    game = written(
        tmp_path, step=["x = 0.1 + 0.8 * engine.random(w)", f"agent.reward = {' + '.join(terms)}"]
    )
    batches = [game.batch_env(2, device=device) for device in ("cudasim", "cpu")]
    for batch in batches:
        batch.reset(seed=0)
    torch.testing.assert_close(*(batch.step(batch.sample_actions(0))[1] for batch in batches))
    ptxas(ptx_of(loops_of(batches[0])[1]))


def test_the_driver_is_called_as_it_should_be(gpu):
    batches = twins("harvest", "cuda:1", worlds=131, max_cycles=3, return_state=True)
    assert_play_alike(batches)
    assert {context for _, context in gpu._modules} == {CONTEXT + 1}
    assert (gpu.waits, gpu.contexts) == (0, [])


def test_a_captured_step_can_be_replayed(gpu):
    batch, twin = twins("harvest", "cuda", max_cycles=4)
    actions = batch.sample_actions(0)
    out, _ = batch.step(actions), twin.step(actions)
    gpu.is_capturing, start = True, len(gpu.launches)
    captured = batch.step(actions, out=out[0])
    for step in range(9):
        if step == 5:
            batch.set_options(fire_cost=9.0), twin.set_options(fire_cost=9.0)
        actions.copy_(batch.sample_actions(step))
        for launch in gpu.launches[start:]:
            gpu.run(launch)
        assert same(_on_host(captured[:4]), _on_host(twin.step(actions)[:4]))
    assert batch.scene(2) == twin.scene(2)


def test_a_warm_up_and_its_capture_share_a_side_stream(gpu, monkeypatch):
    calls = MagicMock()
    for name in ("Stream", "stream", "current_stream", "CUDAGraph", "graph", "device"):
        monkeypatch.setattr(torch.cuda, name, getattr(calls, name))
    device, side, usual = cuda.Gpu(0), calls.Stream.return_value, calls.current_stream.return_value
    with device.warming_up():
        assert (side.wait_stream.mock_calls, usual.wait_stream.mock_calls) == ([call(usual)], [])
    usual.wait_stream.assert_called_once_with(side)
    device.capture(lambda: None)
    calls.Stream.assert_called_once()
    assert calls.stream.call_args.args[0] is calls.graph.call_args.kwargs["stream"] is side


def test_an_error_comes_within_100_steps_however_far_the_gpu_lags(gpu):
    batch = make_batch("harvest", 1, device="cuda")
    batch.reset(seed=0)
    good, kept = batch.sample_actions(0), []  # the stand-in does not keep queued work's memory
    gpu.is_lazy, wrong = True, good + 8
    kept.append(batch.step(wrong))
    with pytest.raises(ValueError, match="world 0 must be between"):
        kept.extend(batch.step(good) for _ in range(100))
    assert len(kept) > 40


def test_a_batch_too_large_for_the_gpu_is_refused_with_its_size(gpu):
    gpu.free = 2**28
    with pytest.raises(ValueError, match=r"65,536 worlds need \d\.\d\d GiB, but cuda:0 has 0.25"):
        make_batch("harvest", 2**16, device="cuda")


def test_a_failure_of_the_driver_is_named(gpu):
    batch = make_batch("harvest", device="cuda")
    gpu.failing["cuLaunchKernel"] = 719
    with pytest.raises(RuntimeError, match=r"cuLaunchKernel failed: it went wrong \(719\)"):
        batch.reset()
    assert gpu.contexts == []


def test_whatever_is_missing_is_named(gpu, monkeypatch):
    def message(device="cuda"):
        with pytest.raises((RuntimeError, ValueError)) as raised:
            make_batch("harvest", device=device)
        return str(raised.value)

    assert "no GPU cuda:2" in message("cuda:2")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "driver is too old" in message()
    gpu.failing["cuInit"] = 100
    assert re.search("be used: the driver finds no GPU", message())
    driver._library.cache_clear()
    monkeypatch.setattr(driver, "CDLL", lambda _: ctypes.CDLL("no_such_driver"))
    assert re.search("be used: there is no NVIDIA driver", message())
    monkeypatch.setattr(torch.version, "cuda", None)
    assert re.search("CPU-only build.*no NVIDIA driver", message())


@pytest.fixture
def no_toolkit(monkeypatch, forgetful):
    monkeypatch.setattr(ptx, "_WHEELS", ())
    monkeypatch.setattr(ptx, "_USUAL_FOLDERS", ())
    for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "")


@pytest.mark.skipif(sys.platform == "win32", reason="its nvcc has another name")
@pytest.mark.parametrize(("variable", "folder"), [("CUDA_HOME", "."), ("PATH", "bin")])
def test_libdevice_is_found_in_a_toolkit(no_toolkit, monkeypatch, tmp_path, variable, folder):
    library, nvcc = tmp_path / "nvvm/libdevice/libdevice.10.bc", tmp_path / "bin/nvcc"
    for file in (library, nvcc):
        file.parent.mkdir(parents=True)
        file.touch(0o755)
    monkeypatch.setenv(variable, str(tmp_path / folder))
    assert ptx.libdevice().samefile(library)


def test_without_libdevice_nothing_trains(gpu, no_toolkit, monkeypatch, tmp_path):
    pytest.importorskip("safetensors", reason="needs the train extra")
    from pz_gridworlds.training import train

    zeros = torch.zeros  # all else about the stand-in's tensors is the CPU's too
    for name in ("zeros", "empty"):
        monkeypatch.setattr(torch, name, lambda *size, device=None, **more: zeros(*size, **more))
    with pytest.raises(FileNotFoundError, match=r"libdevice.*pip install.*CUDA_HOME"):
        train("harvest", 10, tmp_path / "run", device="cuda")
    assert not (tmp_path / "run").exists()


@contextmanager
def no_waiting():
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
            torch.cuda.set_sync_debug_mode("error")
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_a_gpu
def test_a_step_in_a_real_cuda_graph():
    batch, twin = twins("harvest", "cuda", worlds=300, max_cycles=7)
    actions = batch.sample_actions(0)
    out, _ = batch.step(actions), twin.step(actions.cpu())
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        batch.step(actions, out=out)
    for step in range(20):
        actions.copy_(batch.sample_actions(step))
        graph.replay()
        assert same(_on_host(out[:4]), _on_host(twin.step(actions.cpu())[:4]))


@needs_a_gpu
def test_a_real_step_never_waits_and_reports_a_wrong_action():
    batch = make_batch("soccer", 300, device="cuda", action_mode="discrete", return_state=True)
    batch.reset(seed=0)
    actions = batch.sample_actions(0)
    batch.step(actions)
    with no_waiting():
        batch.step(actions | {"back": actions["back"] - 99})
    with pytest.raises(ValueError, match="action of back_"):
        batch.synchronize()
