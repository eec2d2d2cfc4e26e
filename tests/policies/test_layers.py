"""The layers against their formulas, and members against each other."""

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Camera, Overhead, Vector, registry
from pz_gridworlds.engine.definition.roster import Roster
from pz_gridworlds.policies.specs import Input, spec_for

pytest.importorskip("safetensors", reason="needs the train extra")

import torch

from pz_gridworlds.policies.networks.building import build
from pz_gridworlds.policies.networks.encoders import SetEncoder, SparseEncoder
from pz_gridworlds.policies.networks.layers import LSTM, Normaliser, Scan
from pz_gridworlds.policies.networks.network import Forward, Inputs
from pz_gridworlds.training import Outputs


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_with_gradients(results, inputs):
    weights = torch.randn_like(results[0])
    first, *others = ([r, *torch.autograd.grad((r * weights).sum(), inputs)] for r in results)
    for other in others:
        torch.testing.assert_close(other, first, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("width", "cells", "stack"), [(3, 1, 1), (48, 20, 2), (128, 64, 1), (64, 127, 1), (16, 50, 3)]
)
def test_the_sparse_layer_is_a_dense_one_on_one_hot_kinds(width, cells, stack, monkeypatch):
    monkeypatch.setattr("pz_gridworlds.policies.networks.sparse._MOST_INDICES", 1000)
    encoder = SparseEncoder(3, Input("kinds", (1, cells, stack), levels=(7,) * stack), width)
    views = torch.randint(
        9, (3, 11, cells, stack), dtype=torch.uint8
    )  # two kinds beyond those it knows
    one_hot = torch.nn.functional.one_hot(views.long().clamp(max=6), 7)[..., [1, 3, 4, 5, 6]]
    dense = one_hot.flatten(2).float() @ encoder.table
    sums = (each(views[:, :, None]) for each in (encoder, encoder.encode))
    assert_same_with_gradients([dense, *sums], [encoder.table])


def test_the_scan_is_the_closed_form_of_its_recurrence():
    sums = torch.randn(2, 6, 5, 19, requires_grad=True)
    gates = sums.sigmoid()
    candidates = torch.randn(2, 6, 5, 19, requires_grad=True)
    first, starts = torch.randn(2, 5, 19), torch.rand(2, 6, 5) < 0.3
    kept = (1 - gates) * ~starts[..., None]
    closed = [
        first * kept[:, : t + 1].prod(dim=1)
        + sum(
            gates[:, s] * candidates[:, s] * kept[:, s + 1 : t + 1].prod(dim=1)
            for s in range(t + 1)
        )
        for t in range(6)
    ]
    given = {"gates": sums, "candidates": candidates, "starts": starts}
    given = {name: each.flatten(1, 2) for name, each in given.items()} | {"memory": first}
    scans = (Scan().run(given, compiled)["states"] for compiled in (True, False))
    assert_same_with_gradients([torch.cat(closed, dim=1), *scans], [sums, candidates])


def test_the_lstm_is_torchs():
    ours, theirs = LSTM(1, 4), torch.nn.LSTM(4, 4)
    order = torch.arange(16).view(4, 4)[[1, 0, 3, 2]].flatten()
    with torch.no_grad():
        for kind, dense in (("ih", ours.of_input), ("hh", ours.of_state)):
            getattr(theirs, f"weight_{kind}_l0").copy_(dense.weight[0].T[order])
            getattr(theirs, f"bias_{kind}_l0").copy_(dense.bias[0, 0][order])
    inputs, starts = torch.randn(5, 3, 4), torch.zeros(1, 5, 3, dtype=torch.bool)
    starts[:, 0] = True
    outputs, _ = ours(inputs.view(1, 15, 4), torch.randn(1, 3, 8), starts.flatten(1))
    torch.testing.assert_close(outputs.view(5, 3, 4), inputs + theirs(inputs)[0])


def test_the_normaliser_knows_all_that_counted():
    normaliser, numbers = Normaliser(2, 3), torch.randn(2, 90, 3) * 4 + 7
    mask = (torch.rand(2, 90) < 0.6).float()
    for part in (slice(10), slice(10, 90)):
        normaliser.update_statistics(numbers[:, part], mask[:, part])
    for member in range(2):
        own = normaliser(numbers)[member][mask[member] == 1].numpy()
        assert [own.mean(axis=0), own.std(axis=0)] == pytest.approx(
            np.outer([0, 1], [1] * 3), abs=1e-3
        )


def test_a_set_of_neighbours_has_no_order_and_no_size():
    encoder = SetEncoder(1, Input("set", (9,), rows=(3, 2, 1)), 64)

    def encoded(*rows, unused=0):
        return encoder(
            torch.tensor([[[0.5, len(rows), -1, *np.ravel(rows), *[9, 9] * unused]]]).float()
        )

    a, b, c = [1, 2], [-3, 1], [0, -2]
    torch.testing.assert_close(encoded(c, a, b, unused=4), encoded(a, b, c))
    torch.testing.assert_close(encoded(unused=2), encoded())
    assert not torch.allclose(encoded(a, b), encoded(a, b, c))


@pytest.mark.parametrize("memory", ["none", "mingru", "lstm"])
def test_a_member_gives_alone_what_it_gives_among_others(memory):
    sensors = {
        "a": Camera(2, 2, 2, scale=2),
        "b": Overhead(mode="symbolic"),
        "c": Vector(),
        "m": ActionMask(),
    }
    game = registry.find("lasertag")
    options = game.make_options(observation=sensors)
    spec = spec_for(
        game, options, Roster(game, options).groups[0], True, hidden=8, layers=1, memory=memory
    )
    together, alone = build(spec, 3), build(spec, 1)
    alone.set_weights(0, together.weights_of(2))
    obs = {
        name: torch.from_numpy(
            np.random.default_rng(0).integers(2, size=(3, 6, *given.shape)).astype(given.dtype)
        )
        for name, given in (spec.inputs | {"state": spec.state}).items()
    }
    state = obs.pop("state")
    others = (
        torch.randn(3, 2, together.memory_size),
        torch.rand(3, 3, 2) < 0.3,
        state,
        torch.randint(2, (3, 6)),
    )
    outputs = together(Inputs(obs, *others))
    own = alone(
        Inputs({name: each[2:] for name, each in obs.items()}, *(each[2:] for each in others))
    )
    torch.testing.assert_close(own, tuple(each[2:] for each in outputs))
    assert not outputs[0].softmax(dim=2)[obs["m"] == 0].any()


def test_log_probabilities_and_entropies_are_torchs():
    game = registry.find("collision_avoidance")
    for mode in ("discrete", "continuous"):
        options = game.make_options(action_mode=mode)
        network = build(
            spec_for(game, options, Roster(game, options).groups[0], False, hidden=4, layers=0),
            2,
        )
        logits = torch.randn(2, 9, network.spec.outputs)
        if mode == "discrete":
            law = torch.distributions.Categorical(logits=logits)
        else:
            law = torch.distributions.Independent(
                torch.distributions.Normal(logits, np.exp(-0.5)), 1
            )
        actions = law.sample()
        torch.testing.assert_close(
            network.evaluate_actions(logits, actions), (law.log_prob(actions), law.entropy())
        )


def test_actions_are_drawn_with_their_probabilities():
    game = registry.find("snake")
    options = game.make_options(boost=False)
    network = build(
        spec_for(game, options, Roster(game, options).groups[0], False, hidden=4, layers=0), 1
    )
    shares = [0.1, 0.2, 0.7, 0.0]
    logits = torch.tensor(shares).log().expand(1, 20_000, 4)
    in_play = network.choose(logits.numpy(), np.random.default_rng(0))[0]
    in_training = Outputs(network, Forward(logits, *[None] * 3)).sample()
    for drawn in (in_play, in_training[0]):
        assert np.bincount(drawn, minlength=4) / 20_000 == pytest.approx(shares, abs=0.01)
