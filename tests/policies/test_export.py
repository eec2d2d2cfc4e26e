"""A trained policy as a plain torch module, which leaves through torch.export and ONNX."""

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Camera, Vector, load_policy, registry

from ..helpers import EXHAUSTIVE, few, make_batch

torch = pytest.importorskip("torch", reason="needs the train extra")

from pz_gridworlds.engine.definition.observations import each  # noqa: E402
from pz_gridworlds.policies.networks.network import Inputs  # noqa: E402
from pz_gridworlds.policies.specs import by_name  # noqa: E402
from pz_gridworlds.training import train  # noqa: E402

SENSORS = {"view": Camera(2, 2, 2, mode="symbolic"), "picture": Camera(1, 1, 1)}
SENSORS |= {"self": Vector(), "mask": ActionMask()}


def arguments_for(game, policy, module, count):
    """The first agent's, some steps into its episodes."""
    batch = make_batch(game, count, **policy.options)
    obs, _ = batch.reset(seed=count)
    for step in range(5):
        obs, *_ = batch.step(batch.sample_actions(step))
    obs = next(iter(obs.values())) if isinstance(batch.agent_names, dict) else obs
    obs = each(lambda array: torch.tensor(array[:, 0]), obs)
    return (obs, torch.randn(count, module.memory_size)) if module.memory_size else (obs,)


def check_export(game, policy, path):
    """Exported with three observations, and run with seven."""
    module, (member,) = policy.module(), policy.members.values()
    example, given = (arguments_for(game, policy, module, count) for count in (3, 7))
    obs = {name: tensor[None] for name, tensor in by_name(given[0]).items()}
    memory = given[1][None] if module.memory_size else torch.zeros(1, 7, 0)
    played = member.network(Inputs(obs, memory, torch.zeros(1, 1, 7, dtype=torch.bool)))
    wanted = {name: getattr(played, name)[0].detach() for name in module(*given)}
    assert {"logits", *["memory"] * bool(module.memory_size)} <= wanted.keys()
    torch.testing.assert_close(module(*given), wanted, atol=1e-4, rtol=1e-4)

    count = torch.export.Dim("count")
    shapes = tuple(each(lambda _: {0: count}, argument) for argument in example)
    program = torch.export.export(module, example, dynamic_shapes=shapes)
    torch.testing.assert_close(program.module()(*given), wanted, atol=1e-4, rtol=1e-4)

    pytest.importorskip("onnxscript", reason="needs the peers extra")
    runtime = pytest.importorskip("onnxruntime", reason="needs the peers extra")
    torch.onnx.export(program, f=path, dynamo=True, verbose=False)
    session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
    arrays = [tensor.numpy() for argument in given for tensor in by_name(argument).values()]
    feed = {entry.name: array for entry, array in zip(session.get_inputs(), arrays, strict=True)}
    for array, tensor in zip(session.run(None, feed), wanted.values(), strict=True):
        np.testing.assert_allclose(array, tensor, atol=1e-3, rtol=1e-3)


@few("kitchen")
def test_a_shipped_policy_is_exported(game, tmp_path):
    path = registry.find(game).trained
    check_export(
        game, load_policy(path, next(iter(load_policy(path).members))), tmp_path / "a.onnx"
    )


@pytest.mark.parametrize("memory", ["mingru", pytest.param("lstm", marks=EXHAUSTIVE)])
def test_so_is_one_with_memory_masks_and_several_sensors(tmp_path, undrawn_curves, memory):
    recipe = {"worlds": 4, "hidden": 8, "memory": memory, "critic": "central", "self_play": False}
    train("lasertag", 1, tmp_path, recipe=recipe, observation=SENSORS, max_cycles=9)
    policy = load_policy(tmp_path)
    with pytest.raises(TypeError, match=r"takes \(obs, memory\)"):
        policy.module()(arguments_for("lasertag", policy, policy.module(), 2)[0])
    check_export("lasertag", policy, tmp_path / "a.onnx")


def test_the_module_is_a_copy_and_needs_one_member():
    policy = load_policy(registry.find("foraging").trained)
    for weight in policy.module().parameters():
        weight.detach().zero_()
    assert all(weight.any() for weight in policy.module().parameters())
    with pytest.raises(ValueError, match="Choose a member"):
        load_policy(registry.find("soccer").trained).module()
