"""The built-in network: encoders, any memory, hidden layers, and two heads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from ..specs import NetworkSpec, as_given
from .compiled import elementwise
from .compiled.chains import Operand
from .compiled.passes import MEMORY, Compilable, LayerChain, Operands, compiles_for
from .encoders import Encoder, encoder_for
from .layers import LSTM, MOST_COMPILED_WIDTH, Dense, MinGRU
from .network import IS_SHOWN, CentralCritic, Forward, Inputs, Network, Tensors
from .own import EncoderFactory, OwnEncoder

_MEMORIES: dict[str, type[MinGRU | LSTM]] = {"mingru": MinGRU, "lstm": LSTM}
ENCODED = "encoded"  # among its inputs: the sum from the encoders that have no compiled form


class ActorCritic(Network, Compilable):
    """The actor and the critic share all but their heads."""

    def __init__(self, spec: NetworkSpec, members: int, encoder: EncoderFactory | None) -> None:
        super().__init__(spec, members)
        width, inputs = spec.hidden, spec.inputs
        self.sensors = [name for name in inputs if name not in self.masks] or self.masks
        self.encoders = nn.ModuleList(
            () if encoder else (encoder_for(members, inputs[name], width) for name in self.sensors)
        )
        self.own_encoder = encoder and OwnEncoder(members, spec, encoder)
        kind = _MEMORIES.get(spec.memory)
        self.recurrent = kind(members, width) if kind else None
        self.memory_size = width * {"none": 0, "mingru": 1, "lstm": 2}[spec.memory]
        self.hidden = nn.ModuleList(Dense(members, width, width) for _ in range(spec.layers))
        self.head = Dense(members, width, spec.outputs + 1, gain=1)  # the last is the value
        with torch.no_grad():  # it starts close to uniform
            self.head.weight[..., :-1] *= 0.01
        if spec.state:
            self.critic = CentralCritic(members, spec, width)

    def layers(self, inputs: Inputs) -> Forward:
        outputs = self.run(self.given(inputs), self.compiles())
        logits, values, features = outputs["logits"], outputs["values"], outputs["features"]
        if features.grad_fn is not None and features.grad_fn is logits.grad_fn:  # one operation
            head = self.head.weight, self.head.bias
            logits, values = _ThroughFeatures.apply(logits, values, features, *head)  # type: ignore[no-untyped-call]
        return Forward(logits, values, outputs.get(MEMORY, inputs.memory), features)

    def compiles(self) -> bool:
        return self.spec.hidden <= MOST_COMPILED_WIDTH and compiles_for(self.head.weight)

    def given(self, inputs: Inputs) -> Tensors:
        """What `in_torch` and `add_to` start from."""
        given, sums = {}, [self.own_encoder(as_given(inputs.obs))] if self.own_encoder else []
        for name, encoder in self.by_sensor():
            if encoder.compiles(obs := inputs.obs[name]):
                given[reading(name)] = obs
            else:
                sums.append(encoder(obs))
        if sums:
            given[ENCODED] = sum(sums[1:], sums[0])
        if self.recurrent:
            given |= {MEMORY: inputs.memory, "starts": inputs.starts.flatten(1)}
        return given

    def in_torch(self, given: Tensors) -> Tensors:
        sums = [e(given[reading(name)]) for name, e in self.by_sensor() if reading(name) in given]
        sums += [given[ENCODED]] if ENCODED in given else []
        features, outputs = self._activated(sum(sums[1:], sums[0])), {}
        if self.recurrent:
            features, outputs[MEMORY] = self.recurrent(features, given[MEMORY], given["starts"])
        for layer in self.hidden:
            features = self._activated(layer(features))
        logits, values = self.head.split(features, self.spec.outputs, 1)
        return outputs | {"logits": logits, "values": values.squeeze(2), "features": features}

    def add_to(self, chain: LayerChain, given: Operands) -> None:
        present = ((given.get(reading(name)), encoder) for name, encoder in self.by_sensor())
        sums = [encoder.chained(chain, obs) for obs, encoder in present if obs]
        if ENCODED in given:
            sums.append(chain.matrix(self.spec.hidden, has_gradient=True))
            elementwise.copy(chain, sums[-1], given[ENCODED])
        for other in sums[1:]:
            elementwise.add(chain, sums[0], other)
        features = self._activated_in(chain, sums[0])
        if self.recurrent:
            features = self.recurrent.chained(chain, features, given[MEMORY], given["starts"])
        for layer in self.hidden:
            assert isinstance(layer, Dense)
            features = self._activated_in(chain, layer.chained(chain, features))
        heads, count = self.head.chained(chain, features), self.spec.outputs
        chain.output("logits", heads.columns(0, count))
        chain.output("values", heads.columns(count, count + 1), is_number=True)
        chain.output("features", features)
        chain.serves_only(self.head, "logits", "values")

    def learns_through(self, name: str) -> bool:
        return name == ENCODED

    def update_statistics(self, inputs: Inputs, mask: Tensor) -> None:
        super().update_statistics(inputs, mask)
        for name, encoder in self.by_sensor():
            encoder.update_statistics(inputs.obs[name], mask)

    def check_rows(self) -> None:
        if self.own_encoder:
            self.own_encoder.check_rows()

    def _activated(self, sums: Tensor) -> Tensor:
        if self.spec.layer_norm:
            sums = nn.functional.layer_norm(sums, sums.shape[2:])
        return sums.relu()

    def _activated_in(self, chain: LayerChain, sums: Operand) -> Operand:
        if self.spec.layer_norm:
            sums = elementwise.layer_norm(chain, sums)
        return elementwise.relu(chain, sums)

    def by_sensor(self) -> Iterator[tuple[str, Encoder]]:
        return zip(self.sensors, self.encoders, strict=False)  # type: ignore[arg-type]


class _ThroughFeatures(torch.autograd.Function):
    """A compiled pass gives logits and values beside the features, though they come from them.

    Once a method has been shown the features, it may hook or ask for their gradient. The head's
    gradient then takes the long way, through them.
    """

    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits, values, features, weight, _ = inputs
        context.save_for_backward(features, weight)
        return logits.detach(), values.detach()

    @staticmethod
    def backward(context: Any, *of_outputs: Tensor) -> Any:
        features, weight = context.saved_tensors
        if IS_SHOWN not in features.grad_fn.metadata:
            return *of_outputs, None, None, None
        slopes = torch.cat([of_outputs[0], of_outputs[1][..., None]], dim=2)
        return None, None, slopes @ weight.mT, features.mT @ slopes, slopes.sum(1, keepdim=True)


def reading(sensor: str) -> str:
    """Its name among a network's inputs."""
    return f"the reading of {sensor!r}"
