"""The built-in network: encoders, any memory, hidden layers, and two heads."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ..specs import NetworkSpec, as_given
from .encoders import Encoder, encoder_for
from .layers import LSTM, Dense, MinGRU
from .network import CentralCritic, Forward, Inputs, Network, Tensors
from .own import EncoderFactory, OwnEncoder


class ActorCritic(Network):
    """The actor and the critic share all but their heads."""

    def __init__(self, spec: NetworkSpec, members: int, encoder: EncoderFactory | None) -> None:
        super().__init__(spec, members)
        width, inputs = spec.hidden, spec.inputs
        self.sensors = [name for name in inputs if name not in self.masks] or self.masks
        self.encoders = nn.ModuleList(
            () if encoder else (encoder_for(members, inputs[name], width) for name in self.sensors)
        )
        self.own_encoder = encoder and OwnEncoder(members, spec, encoder)
        kind = {"mingru": MinGRU, "lstm": LSTM}.get(spec.memory)
        self.recurrent = kind and kind(members, width)
        self.memory_size = width * {"none": 0, "mingru": 1, "lstm": 2}[spec.memory]
        self.hidden = nn.ModuleList(Dense(members, width, width) for _ in range(spec.layers))
        self.head = Dense(members, width, spec.outputs + 1, gain=1)  # the last is the value
        with torch.no_grad():  # it starts close to uniform
            self.head.weight[..., :-1] *= 0.01
        if spec.state:
            self.critic = CentralCritic(members, spec, width)

    def layers(self, inputs: Inputs) -> Forward:
        features, memory = self._activated(self._encode(inputs.obs)), inputs.memory
        if self.recurrent:
            features, memory = self.recurrent(features, memory, inputs.starts)
        for layer in self.hidden:
            features = self._activated(layer(features))
        logits, values = self.head.split(features, self.spec.outputs, 1)
        return Forward(logits, values.squeeze(2), memory, features)

    def update_statistics(self, inputs: Inputs, mask: Tensor) -> None:
        super().update_statistics(inputs, mask)
        for name, encoder in zip(self.sensors, self.encoders, strict=False):
            assert isinstance(encoder, Encoder)
            encoder.update_statistics(inputs.obs[name], mask)

    def check_rows(self) -> None:
        if self.own_encoder:
            self.own_encoder.check_rows()

    def _activated(self, sums: Tensor) -> Tensor:
        if self.spec.layer_norm:
            sums = nn.functional.layer_norm(sums, sums.shape[2:])
        return sums.relu_()

    def _encode(self, obs: Tensors) -> Tensor:
        if self.own_encoder:
            return self.own_encoder(as_given(obs))  # type: ignore[no-any-return]
        first, *others = (e(obs[name]) for name, e in zip(self.sensors, self.encoders, strict=True))
        return sum(others, first)  # type: ignore[no-any-return]
