"""What a batch with a device takes and gives."""

import numpy as np
import pytest
import torch

from pz_gridworlds import Camera, Role
from pz_gridworlds.engine.runtime.devices.simulator import Simulator
from pz_gridworlds.integrations.gymnasium import vector_env
from pz_gridworlds.testing import _on_host

from ..engine.games import written
from ..helpers import make_batch, python, same

ROLES = [Role("red", 2), Role("blue", 1, Camera(1, 1, 1))]


@pytest.fixture(params=["cpu", "cudasim"])
def device(request):
    return request.param


def started(device, game="harvest", **options):
    batch = make_batch(game, device=device, **options)
    batch.reset(seed=0)
    return batch


@pytest.mark.parametrize("options", [{}, {"bots": {"agent_1": lambda seen: 3}}])
def test_tensors_hold_what_the_arrays_do(options):
    options = options | {"max_cycles": 4, "return_state": True}
    tensors, arrays = started("cpu", **options), started(None, **options)
    for step in range(9):
        if step == 2:  # from now on, they end at different times
            for batch in (tensors, arrays):
                batch.reset(options={"reset_mask": np.arange(4) < 1})
        found, wanted = (batch.step(batch.sample_actions(step)) for batch in (tensors, arrays))
        *found, infos = _on_host(found)
        for key in ("final_obs", "final_state"):
            assert len(infos[key]) == 4
            infos[key] = infos[key][infos["world_done"]]
        assert same([*found, infos], list(wanted))


def test_results_are_new_unless_out_is_given(device):
    batch, twin = started(device, max_cycles=3), started(device, max_cycles=3)
    first = batch.step(batch.sample_actions(0))
    kept = _on_host(twin.step(twin.sample_actions(0)))
    buffer = torch.zeros_like(first[0])
    assert batch.step(batch.sample_actions(1), out=buffer)[0] is buffer
    assert same(
        [_on_host(first), buffer.numpy()], [kept, twin.step(twin.sample_actions(1))[0].numpy()]
    )


@pytest.mark.parametrize("roles", [None, ROLES])
def test_out_may_be_a_whole_earlier_step(device, roles):
    batch, twin = (started(device, max_cycles=2, return_state=True, roles=roles) for _ in range(2))
    out, _ = (each.step(each.sample_actions(0)) for each in (batch, twin))
    batch.step(batch.sample_actions(1), out=out)
    assert same(_on_host(out), _on_host(twin.step(twin.sample_actions(1))))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good.to("meta"), "on the device meta"),
        (lambda good: good[:2], "shaped"),
        (lambda good: good.float(), "whole numbers"),
        (lambda good: good.bool(), "whole numbers"),
        (lambda good: None, "shaped"),
    ],
)
def test_unfit_actions_are_refused_at_once(device, spoil, message):
    batch, twin = started(device), started(device)
    good = batch.sample_actions(0)
    with pytest.raises((TypeError, ValueError), match=message):
        batch.step(spoil(good))
    assert same(
        _on_host(batch.step(good.to(torch.int8).T.contiguous().T)), _on_host(twin.step(good))
    )


def test_an_unfit_out_is_refused_at_once(device):
    batch = started(device)
    actions = batch.sample_actions(0)
    seen, rewards, *flags, infos = batch.step(actions)
    scene = batch.scene()
    for unfit in (seen[:2], seen.float(), seen.to("meta"), seen.transpose(2, 3), seen.numpy()):
        with pytest.raises(ValueError, match="contiguous uint8 tensor"):
            batch.step(actions, out=unfit)
    with pytest.raises(ValueError, match=r"shaped \(4, 5\) for 'reward'"):
        batch.step(actions, out=(seen, rewards[:1], *flags, infos))
    with pytest.raises(ValueError, match="shares memory"):
        batch.step(actions, out=(seen, rewards, *flags, infos | {"final_obs": seen}))
    assert batch.scene() == scene


@pytest.mark.parametrize("value", [-1, 8, 2**40])
def test_an_action_out_of_range(value):
    on_cpu, on_gpu, twin = started("cpu"), started(Simulator(check_races=True)), started("cpu")
    actions = on_cpu.sample_actions(0)
    actions[3, 1] = value
    with pytest.raises(ValueError, match="agent_1 in world 3"):
        on_cpu.step(actions)
    found = on_gpu.step(actions)
    actions[3, 1] = 0
    assert same([_on_host(found)] * 2, [_on_host(b.step(actions)) for b in (on_cpu, twin)])
    with pytest.raises(ValueError, match="agent_1 in world 3 must be between 0 and 7"):
        on_gpu.synchronize()
    on_gpu.synchronize()


@pytest.mark.parametrize("call", ["step", "scene", "close", "check_consistency"])
def test_an_error_on_the_device_is_never_lost(call):
    batch = started("cudasim", "collision_avoidance", action_mode="continuous")
    actions = batch.sample_actions(0)
    for _ in range(2):
        batch.step(actions.index_fill(0, torch.tensor([2]), torch.nan))
        with pytest.raises(ValueError, match="in world 2 must be finite"):
            getattr(batch, call)(*[actions] * (call == "step"))
    batch.check_consistency()


def test_an_error_of_the_rules_reaches_the_caller(tmp_path):
    batch = written(tmp_path, step="assert w.index != 1, 'no luck'").batch_env(3, device="cudasim")
    batch.reset(seed=0)
    batch.step(batch.sample_actions(0))
    with pytest.raises(AssertionError, match="no luck"):
        batch.synchronize()


def test_rules_that_print_run_on_the_cpu_alone(tmp_path, capsys):
    game = written(tmp_path, step="print(w.time + 0.5)")
    on_cpu, on_gpu = (
        game.batch_env(1, device=device, num_agents=1) for device in ("cpu", "cudasim")
    )
    for batch in (on_cpu, on_gpu):
        batch.reset(seed=0)
    on_cpu.step(on_cpu.sample_actions())
    assert capsys.readouterr().out == "0.5\n"
    with pytest.raises(ValueError, match="cannot run on a GPU: they print"):
        on_gpu.step(on_gpu.sample_actions())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "gpu"}, "cpu, cuda, cudasim"),
        ({"device": 0}, "cpu, cuda, cudasim"),
        ({"device": "cudasim", "num_threads": 2}, "num_threads is for the CPU"),
        ({"device": "cudasim", "bots": {"agent_1": lambda seen: 0}}, "agent_1 runs in Python"),
    ],
)
def test_what_cannot_run_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make_batch("harvest", **options)


def test_torchs_default_device_changes_nothing(device):
    def results():
        batch = started(device)
        return _on_host(batch.step(batch.sample_actions(0)))

    with torch.device("meta"):
        found = results()
    assert same(found, results())


def test_adapters_of_arrays_refuse_a_device():
    with pytest.raises(ValueError, match="without device="):
        vector_env(make_batch("harvest", device="cpu"))


def test_without_a_device_no_torch_is_needed():
    code = """
import sys, pytest
sys.modules["torch"] = None
from pz_gridworlds import harvest_v0
batch = harvest_v0.batch_env(2)
batch.reset()
batch.step(batch.sample_actions())
print(pytest.raises(ModuleNotFoundError, harvest_v0.batch_env, device="cuda").value)
"""
    assert 'pip install ".[cuda]"' in python(code)


def test_bench_takes_a_device(cli, monkeypatch):
    monkeypatch.setattr(
        "pz_gridworlds.bench.steps.best_times",
        lambda *works, seconds: [(w(), 1.0)[1] for w in works],
    )
    report = cli("bench", "harvest", "--device", "cudasim", "--worlds", 2, "--json")
    assert (report["device"], report["world_steps_per_second"]) == ("cudasim", 20)
