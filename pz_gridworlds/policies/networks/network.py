"""The network behind trained policies: encoders, any memory, hidden layers, and two heads."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from ..specs import ALONE, NetworkSpec
from .encoders import Encoder, encoder_for
from .layers import LSTM, Dense, MinGRU, OneByOne

Tensors = dict[str, Tensor]
# From the observation space to a module that gives (count, features) for a batch from it.
EncoderFactory = Callable[[spaces.Space[Any]], nn.Module]

FIRST_LOG_DEVIATION = -0.5
_MASKED = -1e9


class Inputs(NamedTuple):
    """Sequences of observations, led by (members, steps × sequences)."""

    obs: Tensors  # by sensor
    memory: Tensor  # (members, sequences, size), before the first step
    starts: Tensor  # (members, steps, sequences): an episode starts with this observation
    state: Tensor | None = None  # for a central critic: the global state,
    seats: Tensor | None = None  # and whose value is wanted


class Network(nn.Module):
    """Several policies of one shape, called members. Every tensor in it is led by them.

    Calling it gives logits, values and the memory after the last step. Scores are the logits
    of discrete actions, or the means of continuous ones.
    """

    memory_size = 0

    def __init__(self, spec: NetworkSpec, members: int) -> None:
        super().__init__()
        self.spec, self.members = spec, members
        if spec.ranges:
            self.log_std = nn.Parameter(torch.full((members, spec.outputs), FIRST_LOG_DEVIATION))

    def update_statistics(self, inputs: Inputs, mask: Tensor) -> None:
        """Update the running statistics, from the rows where `mask` is 1."""

    def choose(
        self, logits: Tensor, rng: np.random.Generator, greedy: bool = False
    ) -> NDArray[Any]:
        """It draws from `rng`, so that playing leaves torch's generator alone."""
        values = logits.detach().cpu().numpy()
        if self.spec.ranges:
            deviations = self.log_std.detach().exp().cpu().numpy()[:, None]
            return values if greedy else np.asarray(rng.normal(values, deviations))
        return np.asarray((values if greedy else values + self.gumbel(rng, values.shape)).argmax(2))

    @staticmethod
    def gumbel(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        """Noise under which the highest logit wins with its softmax probability."""
        return np.asarray(-np.log(rng.standard_exponential(shape, np.float32) + 1e-30))

    def for_game(self, actions: NDArray[Any]) -> NDArray[Any]:
        """Continuous actions are chosen on a scale from -1 to 1."""
        if not self.spec.ranges:
            return actions
        low, high = np.transpose(self.spec.ranges)
        return np.asarray((high + low) / 2 + actions * (high - low) / 2)

    def evaluate_actions(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities of these actions, and the entropies."""
        if not self.spec.ranges:
            logs = logits.transpose(1, 2).log_softmax(1)  # quicker than along a short last axis
            return logs.gather(1, actions[:, None])[:, 0], -(logs.exp() * logs).sum(1)
        log_std = self.log_std[:, None]
        constant = (log_std + 0.5 * math.log(2 * math.pi)).sum(2)
        squares = ((actions - logits) * torch.exp(-log_std)).square().sum(2)
        return -0.5 * squares - constant, (constant + 0.5 * logits.shape[2]).expand_as(squares)

    def weights_of(self, member: int) -> Tensors:
        return {name: tensor[member] for name, tensor in self.state_dict().items()}

    def set_weights(self, member: int, weights: Tensors) -> None:
        for name, tensor in self.weights_of(member).items():
            if name not in weights or weights[name].shape != tensor.shape:
                raise ValueError(f"it has no {name} shaped {tuple(tensor.shape)}")
            tensor.copy_(weights[name])


class ActorCritic(Network):
    """The actor and the critic share all but their heads."""

    def __init__(self, spec: NetworkSpec, members: int, encoder: EncoderFactory | None) -> None:
        super().__init__(spec, members)
        width, inputs = spec.hidden, spec.inputs
        self.masks = [name for name, given in inputs.items() if given.form == "mask"]
        self.sensors = [name for name in inputs if name not in self.masks] or self.masks
        self.encoders = nn.ModuleList(
            () if encoder else (encoder_for(members, inputs[name], width) for name in self.sensors)
        )
        self.own_encoder = encoder and _OwnEncoder(members, spec, encoder)
        kind = {"mingru": MinGRU, "lstm": LSTM}.get(spec.memory)
        self.recurrent = kind and kind(members, width)
        self.memory_size = width * {"none": 0, "mingru": 1, "lstm": 2}[spec.memory]
        self.hidden = nn.ModuleList(Dense(members, width, width) for _ in range(spec.layers))
        self.head = Dense(members, width, spec.outputs + 1, gain=1)  # the last is the value
        with torch.no_grad():  # it starts close to uniform
            self.head.weight[..., :-1] *= 0.01
        self.critic = spec.state and _CentralCritic(members, spec)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        features, memory = self._encode(inputs.obs).relu(), inputs.memory
        if self.recurrent:
            features, memory = self.recurrent(features, memory, inputs.starts)
        for layer in self.hidden:
            features = layer(features).relu_()
        logits, values = self.head(features).split([self.spec.outputs, 1], dim=2)
        for name in self.masks:
            logits = logits.masked_fill(inputs.obs[name] == 0, _MASKED)
        if self.critic and inputs.state is not None:
            values = self.critic(features, inputs.state, inputs.seats)
        return logits, values.squeeze(2), memory

    def update_statistics(self, inputs: Inputs, mask: Tensor) -> None:
        for name, encoder in zip(self.sensors, self.encoders, strict=False):
            assert isinstance(encoder, Encoder)
            encoder.update_statistics(inputs.obs[name], mask)
        if self.critic and inputs.state is not None:
            self.critic.encoder.update_statistics(inputs.state, mask)

    def _encode(self, obs: Tensors) -> Tensor:
        if self.own_encoder:
            return self.own_encoder(obs.get(ALONE, obs))  # type: ignore[no-any-return]
        first, *others = (e(obs[name]) for name, e in zip(self.sensors, self.encoders, strict=True))
        return sum(others, first)  # type: ignore[no-any-return]


class _OwnEncoder(nn.Sequential):
    def __init__(self, members: int, spec: NetworkSpec, build: EncoderFactory) -> None:
        blank = {
            name: torch.from_numpy(np.zeros((2, *given.shape), given.dtype))
            for name, given in spec.inputs.items()
        }
        shape = build(spec.space)(blank.get(ALONE, blank)).shape
        if len(shape) != 2 or shape[0] != 2:
            raise ValueError(
                f"For 2 observations, the encoder gave {tuple(shape)}, not (2, features)"
            )
        encoder = OneByOne(members, lambda: build(spec.space))
        super().__init__(encoder, Dense(members, shape[1], spec.hidden))


class _CentralCritic(nn.Module):
    """A value from the global state, the agent's seat and its own features, as in MAPPO."""

    def __init__(self, members: int, spec: NetworkSpec) -> None:
        super().__init__()
        assert spec.state
        width, self.agents = spec.hidden, spec.agents
        self.encoder = encoder_for(members, spec.state, width)
        self.joined = Dense(members, 2 * width + self.agents, width)
        self.value = Dense(members, width, 1, gain=1)

    def forward(self, features: Tensor, state: Tensor, seats: Tensor) -> Tensor:
        seat = nn.functional.one_hot(seats, self.agents)
        joined = torch.cat([features, self.encoder(state).relu(), seat], dim=2)
        values: Tensor = self.value(self.joined(joined).relu_())
        return values
