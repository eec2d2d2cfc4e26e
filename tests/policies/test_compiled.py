"""Each compiled layer, sampling and the optimiser, against the torch code that defines them."""

import numpy as np
import pytest

from pz_gridworlds.policies.specs import Input, NetworkSpec

pytest.importorskip("safetensors", reason="needs the train extra")

import torch

from pz_gridworlds.policies.networks.building import build
from pz_gridworlds.policies.networks.layers import Linear
from pz_gridworlds.policies.networks.network import MASKED, Inputs
from pz_gridworlds.training import Outputs
from pz_gridworlds.training.optimisers import Optimiser

from ..helpers import in_torch

VIEW = Input("kinds", (9, 15, 1), levels=(7,))
SENSORS = {
    "view": {"": VIEW},
    "one cell": {"": Input("kinds", (1, 1, 1), levels=(5,))},
    "a word": {"": Input("kinds", (8, 8, 1), levels=(5,))},
    "scaled stack": {"": Input("kinds", (10, 6, 3), scale=2, levels=(6,) * 3)},
    "planes": {"": Input("planes", (4, 5, 7), levels=(2, 1, 6, 3))},
    "numbers": {"": Input("numbers", (19,), emphasis=tuple(np.linspace(0.5, 2, 19)))},
    "many numbers": {"": Input("numbers", (3, 97))},
    "set": {"": Input("set", (27,), rows=(6, 7, 1))},
    "empty set": {"": Input("set", (3,), rows=(3, 2, 0))},
    "mixed": {
        "view": VIEW,
        "picture": Input("pixels", (3, 3, 1), levels=(9,)),
        "self": Input("numbers", (2,)),
        "mask": Input("mask", (5,)),
    },
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def network_for(sensors="view", members=2, **sizes):
    """With weights and statistics that are nowhere zero."""
    usual = {"inputs": SENSORS[sensors], "outputs": 5, "hidden": 19, "layers": 1}
    network = build(NetworkSpec(**usual | sizes), members)
    for name, tensor in network.state_dict().items():
        tensor += (torch.rand_like if "variance" in name else torch.randn_like)(tensor) / 20
    return network


def reading(given, *lead):
    shape = (*lead, *given.shape)
    if given.form == "mask":
        return torch.randint(2, shape, dtype=torch.int8)
    if given.dtype == np.uint8:  # with kinds beyond those that it knows
        return (torch.randint(9, shape) * (torch.rand(shape) < 0.4)).byte()
    numbers = torch.randn(shape) * 10 ** (4 * torch.rand(shape) - 2)
    if given.form == "set":
        numbers[..., given.rows[2]] = torch.randint(4, lead)
    return numbers


def inputs_for(network, steps=3, sequences=25):
    lead = network.members, steps * sequences
    return Inputs(
        {name: reading(given, *lead) for name, given in network.spec.inputs.items()},
        torch.randn(network.members, sequences, network.memory_size),
        torch.rand(network.members, steps, sequences) < 0.3,
    )


def with_gradients(outputs, inputs):
    """Those of a random sum of the outputs."""
    factors = torch.Generator().manual_seed(1)
    loss = sum((each * torch.randn(each.shape, generator=factors)).sum() for each in outputs)
    return [*outputs, *torch.autograd.grad(loss, inputs, materialize_grads=True)]


def assert_agree(work, tolerance=2e-5):
    """Compiled and in torch, relative to each result's greatest number."""
    found = work()
    with in_torch():
        wanted = work()
    for own, other in zip(found, wanted, strict=True):
        sizes = other.detach().abs().flatten()
        size = max([1, *sizes[sizes != -MASKED].tolist()])
        torch.testing.assert_close(own, other, rtol=0, atol=tolerance * size)


def assert_the_network_agrees(network, inputs):
    assert "_Compiled" in str(network.layers(inputs).features.grad_fn)
    assert_agree(lambda: with_gradients(network(inputs), [*network.parameters()]))
    with torch.no_grad():
        assert_agree(lambda: network(inputs))


@pytest.mark.parametrize("hidden", [3, 64, 83])
@pytest.mark.parametrize("sensors", SENSORS)
def test_each_encoder(sensors, hidden):
    network = network_for(sensors, hidden=hidden)
    assert_the_network_agrees(network, inputs_for(network))


@pytest.mark.parametrize(("steps", "sequences"), [(1, 1), (1, 130), (47, 3), (3, 64), (2, 71)])
@pytest.mark.parametrize("memory", ["mingru", "lstm"])
def test_memory_across_blocks_of_rows(memory, steps, sequences):
    network = network_for(members=3, memory=memory)
    assert_the_network_agrees(network, inputs_for(network, steps, sequences))


@pytest.mark.parametrize(
    "sizes",
    [
        {"hidden": 1, "layers": 0, "outputs": 1},
        {"hidden": 16, "outputs": 15, "layer_norm": True},
        {"hidden": 37, "outputs": 16, "layer_norm": True, "layers": 3, "memory": "mingru"},
        {"hidden": 112, "outputs": 70, "layers": 2, "memory": "lstm"},
    ],
)
def test_odd_sizes_and_layer_normalisation(sizes):
    network = network_for(**sizes)
    assert_the_network_agrees(network, inputs_for(network))


@pytest.mark.parametrize(("inputs", "outputs"), [(64, 129), (7, 3), (81, 64)])
def test_a_linear_layer(inputs, outputs):
    layer, x = Linear(inputs, outputs), torch.randn(3, 50, inputs, requires_grad=True)
    assert_agree(lambda: with_gradients([layer(x)], [x, layer.weight, layer.bias]))


def test_a_wide_network_compiles_only_its_sparse_layer_and_scan():
    network = network_for(hidden=147, memory="mingru")
    inputs = inputs_for(network, sequences=4)
    assert "Relu" in str(network(inputs).features.grad_fn)
    assert_agree(lambda: with_gradients(network(inputs), [*network.parameters()]))


@pytest.mark.parametrize("count", [1, 5, 16, 37])
def test_log_probabilities_and_entropies(count):
    network = network_for(outputs=count)
    logits = (5 * torch.randn(2, 131, count)).masked_fill(torch.rand(2, 131, count) < 0.2, MASKED)
    actions = logits.requires_grad_().argmax(dim=2).where(torch.rand(2, 131) < 0.5, 0)
    assert_agree(lambda: with_gradients(network.evaluate_actions(logits, actions), [logits]))


@pytest.mark.parametrize("action", [-1, 5])
def test_an_action_that_the_policy_lacks_is_refused(action):
    with pytest.raises(IndexError, match="none of the policy's"):
        network_for().evaluate_actions(torch.zeros(2, 3, 5), torch.full((2, 3), action))


def test_passes_stay_apart_and_can_go_backwards_twice():
    network = network_for(memory="mingru")
    first, second = inputs_for(network), inputs_for(network, sequences=7)

    def work():
        outputs = [network(first).logits, network(second).values, network.only(1)(alone).features]
        loss = sum(each.square().sum() for each in outputs)
        gradients = (
            torch.autograd.grad(loss, [*network.parameters()], retain_graph=True) for _ in "ab"
        )
        return [each for own in gradients for each in own]

    alone = inputs_for(network.only(1))
    assert_agree(work)


def test_gradients_reach_observations_and_memory_and_can_be_differentiated():
    network = network_for("numbers", memory="lstm", layer_norm=True)
    inputs, weights = inputs_for(network, sequences=4), [*network.parameters()]

    def curvature():
        loss = network(inputs).logits.square().sum()
        slopes = torch.autograd.grad(loss, weights, create_graph=True)
        return with_gradients(slopes, weights)

    assert_agree(curvature, 1e-4)
    inputs.memory.requires_grad_()
    assert_agree(lambda: with_gradients(network(inputs), [inputs.memory]))


def test_a_batch_of_gradients():
    network = network_for(memory="mingru")
    inputs, slopes = inputs_for(network, sequences=2), torch.randn(4, 2, 6)
    weights = [*network.parameters()]
    assert_agree(
        lambda: torch.autograd.grad(network(inputs).values, weights, slopes, is_grads_batched=True)
    )


def test_the_heads_gradient_passes_through_features_that_a_method_has_read():
    network = network_for(memory="lstm")
    inputs = inputs_for(network)

    def work():
        outputs = Outputs(network, network(inputs))
        loss = outputs.logits.square().sum() + outputs.values.sum()  # before they are read
        (slopes,) = torch.autograd.grad(loss, outputs.features, create_graph=True)
        outputs.features.register_hook(lambda gradient: 0.1 * gradient)
        return [slopes, *torch.autograd.grad(loss + slopes.square().sum(), [*network.parameters()])]

    assert_agree(work)


def test_a_loss_on_the_features_alone_gives_the_head_no_gradient():
    network = network_for()
    network(inputs_for(network)).features.sum().backward()
    unmoved = [name for name, weight in network.named_parameters() if weight.grad is None]
    assert unmoved == ["head.weight", "head.bias"]


def test_frozen_layers_get_no_gradient_and_pass_it_on():
    network = network_for(memory="mingru")
    network.hidden.requires_grad_(False)
    network.recurrent.gate.bias.requires_grad_(False)
    inputs, moving = inputs_for(network), [p for p in network.parameters() if p.requires_grad]
    assert_agree(lambda: with_gradients(network(inputs), moving))


def test_weights_that_change_between_the_passes_are_refused():
    network = network_for()
    loss = network(inputs_for(network)).logits.sum()
    with torch.no_grad():
        network.hidden[0].weight.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_what_is_not_finite_has_torchs_effect(number):
    network = network_for("numbers")
    inputs = inputs_for(network)
    inputs.obs[""][1, 70, 3] = number
    with torch.no_grad():
        found = network(inputs).logits
        with in_torch():
            torch.testing.assert_close(found, network(inputs).logits, equal_nan=True)


@pytest.mark.parametrize("part", ["memory", "starts"])
def test_inputs_of_another_size_are_refused(part):
    network = network_for(memory="mingru")
    inputs = inputs_for(network)
    with pytest.raises((ValueError, RuntimeError)):
        network(inputs._replace(**{part: getattr(inputs, part)[..., :-1]}))


@pytest.mark.parametrize("most", [0.01, 1e6])
@pytest.mark.parametrize("kind", ["adam", "muon"])
def test_the_optimiser(kind, most):
    def work():
        torch.manual_seed(0)
        network = network_for("mixed", 3, memory="lstm", outputs=5)
        optimiser = Optimiser(network, kind)
        for members in ([0, 1, 2], [1], [0, 1, 2], [0, 2]):
            for weight in [*network.parameters()][len(members) == 2 :]:
                weight.grad = torch.randn_like(weight)
            optimiser.step(0.02, most, members)
        return [
            *network.parameters(),
            *optimiser.state_of(0).values(),
            *optimiser.state_of(1).values(),
        ]

    assert_agree(work)
