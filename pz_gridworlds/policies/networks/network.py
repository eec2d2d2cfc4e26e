"""What every network of trained policies does, whatever its layers."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..specs import NetworkSpec
from .compiled import distributions
from .compiled.passes import Compilable, LayerChain, Operands, compiles_for
from .copies import one_member, shares_of
from .encoders import encoder_for
from .layers import Dense, Normaliser

Tensors = dict[str, Tensor]

FIRST_LOG_DEVIATION = -0.5
MASKED = -1e9
IS_SHOWN = "is_shown"  # in the `grad_fn.metadata` of features that a method has been given
_LEAST_VALUE_DEVIATION = 0.01  # so that noise is not magnified before any reward is found
_LEAST_VALUE_RATE = 0.05  # at which the returns' mean and deviation follow new rollouts


class Inputs(NamedTuple):
    """Sequences of observations, led by (members, steps × sequences)."""

    obs: Tensors  # by sensor
    memory: Tensor  # (members, sequences, size), before the first step
    starts: Any  # with memory, (members, steps, sequences): an episode starts here
    state: Tensor | None = None  # for a central critic: the global state,
    seats: Tensor | None = None  # and whose value is wanted


class Forward(NamedTuple):
    logits: Tensor  # of discrete actions, or the means of continuous ones
    values: Tensor
    memory: Tensor  # after the last step
    features: Tensor  # what the heads have read


class Network(nn.Module):
    """Several policies of one shape, called members, which share nothing.

    A subclass has the `layers`. This class adds masks and any central critic.
    """

    memory_size = 0

    def __init__(self, spec: NetworkSpec, members: int) -> None:
        super().__init__()
        self.spec, self.members = spec, members
        self.masks = [name for name, given in spec.inputs.items() if given.form == "mask"]
        self._numbers = [name for name, given in spec.inputs.items() if given.form == "numbers"]
        self.critic: CentralCritic | None = None
        self.value_scale = ValueScale(members) if spec.normalises_values else None
        self.heads = nn.ModuleDict()  # an algorithm's own, which playing does not need
        if spec.ranges:
            self.log_std = nn.Parameter(torch.full((members, spec.outputs), FIRST_LOG_DEVIATION))

    def layers(self, inputs: Inputs) -> Forward:
        raise NotImplementedError

    def forward(self, inputs: Inputs) -> Forward:
        logits, values, memory, features = self.layers(self._typed(inputs))
        for name in self.masks:
            logits = logits.masked_fill(inputs.obs[name] == 0, MASKED)
        if self.critic and inputs.state is not None:
            values = self.critic(features, inputs.state, inputs.seats)
        return Forward(logits, self.as_returns(values), memory, features)

    def as_returns(self, values: Tensor) -> Tensor:
        """From the scale on which the critic learns."""
        scale = self.value_scale
        return torch.addcmul(scale.mean, values, scale.deviation) if scale else values

    def _typed(self, inputs: Inputs) -> Inputs:
        """A sensor of a game's own may give numbers of any type."""
        if not self._numbers:
            return inputs
        return inputs._replace(obs=inputs.obs | {k: inputs.obs[k].float() for k in self._numbers})

    @cached_property
    def has_statistics(self) -> bool:
        return any(isinstance(module, Normaliser) for module in self.modules())

    def update_statistics(self, inputs: Inputs, mask: Tensor) -> None:
        """Of the inputs, from the rows where `mask` is 1."""
        if self.critic and inputs.state is not None:
            self.critic.encoder.update_statistics(inputs.state, mask)

    def choose(self, logits: NDArray[Any], rng: np.random.Generator | None) -> NDArray[Any]:
        """Actions, led by (members, rows). Without a generator they are the likeliest."""
        if not self.spec.ranges:
            noisy = logits if rng is None else logits + self.noise(rng, logits.shape)
            return np.asarray(noisy.argmax(axis=2))
        deviations = self.log_std.detach().exp().numpy()[:, None]
        return logits if rng is None else logits + deviations * self.noise(rng, logits.shape)

    def noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        """Gumbel's, or for continuous actions normal. Playing leaves torch's generator alone."""
        if self.spec.ranges:
            return rng.standard_normal(shape)
        return np.asarray(-np.log(rng.standard_exponential(shape, np.float32) + 1e-30))

    @property
    def action_scale(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Continuous actions are chosen from -1 to 1. The game gets middle + action × reach."""
        low, high = np.transpose(self.spec.ranges)
        return (high + low) / 2, (high - low) / 2

    def evaluate_actions(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities of these actions, and the entropies."""
        if not self.spec.ranges:
            fits = actions.dtype == torch.int64 and actions.shape == logits.shape[:2]
            given = {"logits": logits, "actions": actions}
            outputs = _CATEGORICAL.run(given, fits and compiles_for(logits))
            return outputs["log_probs"], outputs["entropies"]
        log_std = self.log_std[:, None]
        constant = (log_std + 0.5 * math.log(2 * math.pi)).sum(2)
        squares = ((actions - logits) * torch.exp(-log_std)).square().sum(2)
        return -0.5 * squares - constant, (constant + 0.5 * logits.shape[2]).expand_as(squares)

    def only(self, member: int) -> Network:
        """One member as a network, through which gradients reach this one."""
        view = one_member(self, member)
        view.members = 1
        return view

    def check_rows(self) -> None:
        """Refuse a user's module in which one row's inputs change another's outputs."""

    def weights_of(self, member: int) -> Tensors:
        tensors = {name: t for name, t in self.state_dict().items() if isinstance(t, Tensor)}
        return {name: s.of(s.tensor) for name, s in shares_of(self, tensors, member).items()}

    def set_weights(self, member: int, weights: Tensors) -> None:
        for name, tensor in self.weights_of(member).items():
            if name not in weights or weights[name].shape != tensor.shape:
                raise ValueError(f"it has no {name} shaped {tuple(tensor.shape)}")
            tensor.copy_(weights[name])


class Categorical(Compilable):
    """From logits and actions to the actions' log-probabilities, and the entropies."""

    def in_torch(self, given: Tensors) -> Tensors:
        logs = (
            given["logits"].transpose(1, 2).log_softmax(1)
        )  # quicker than along a short last axis
        log_probs = logs.gather(1, given["actions"][:, None])[:, 0]
        return {"log_probs": log_probs, "entropies": -(logs.exp() * logs).sum(1)}

    def add_to(self, chain: LayerChain, given: Operands) -> None:
        log_probs, entropies = distributions.log_probs_and_entropies(chain, **given)
        chain.output("log_probs", log_probs, is_number=True)
        chain.output("entropies", entropies, is_number=True)

    def learns_through(self, name: str) -> bool:
        return name == "logits"


_CATEGORICAL = Categorical()


class CentralCritic(nn.Module):
    """A value from the global state, the agent's seat and its own features, as in MAPPO."""

    def __init__(self, members: int, spec: NetworkSpec, features: int) -> None:
        super().__init__()
        assert spec.state
        self.agents = spec.agents
        self.encoder = encoder_for(members, spec.state, spec.hidden)
        self.joined = Dense(members, features + spec.hidden + self.agents, spec.hidden)
        self.value = Dense(members, spec.hidden, 1, gain=1)

    def forward(self, features: Tensor, state: Tensor, seats: Tensor) -> Tensor:
        seat = seats[..., None] == torch.arange(self.agents, device=seats.device)
        joined = torch.cat([features, self.encoder(state).relu(), seat], dim=2)
        values: Tensor = self.value(self.joined(joined).relu_())
        return values.squeeze(2)


class ValueScale(nn.Module):
    """The recent mean and deviation of each member's returns, in whose units its critic learns."""

    updates: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, members: int) -> None:
        super().__init__()
        self.register_buffer("updates", torch.zeros(members, 1))
        self.register_buffer("mean", torch.zeros(members, 1))
        self.register_buffer("deviation", torch.ones(members, 1))

    def follow(self, returns: Tensor, mask: Tensor) -> None:
        """Both are (members, count)."""
        counts = mask.sum(dim=1, keepdim=True)
        weights, has_any = mask / counts.clamp(min=1), counts.clamp(max=1)
        mean = (returns * weights).sum(dim=1, keepdim=True)
        variance = ((returns - mean).square() * weights).sum(dim=1, keepdim=True)
        self.updates += has_any
        rate = has_any * (1 / self.updates.clamp(min=1)).clamp(min=_LEAST_VALUE_RATE)
        mixed = (
            self.deviation.square().lerp(variance, rate)
            + rate * (1 - rate) * (mean - self.mean) ** 2
        )
        self.deviation.copy_(mixed.sqrt().clamp(min=_LEAST_VALUE_DEVIATION))
        self.mean.lerp_(mean, rate)
