"""The network in checkpoints of format 1, and their migration.

It was Stable-Baselines3's `ActorCriticPolicy` behind `SensorEncoder`. The names and order
of its parameters, and its arithmetic, are part of that format.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...engine.sensors.images import ImageSensor
from ...foundation.serialise import from_plain
from ..specs import Input, NetworkSpec, by_name
from .copies import Copies, shares_of
from .encoders import Convolutions
from .network import Forward, Inputs, Network, Tensors

_EMBEDDING = 4
_PREFIX = "body.module."


class _ImageEncoder(Convolutions):
    def __init__(self, given: Input, hidden: int) -> None:
        (height, width, channels), is_symbolic = given.shape, given.form == "kinds"
        depth = channels * (_EMBEDDING if is_symbolic else 1)
        super().__init__(height // given.scale, width // given.scale, depth, hidden)
        self.scale = given.scale
        self.kinds = nn.Embedding(256, _EMBEDDING) if is_symbolic else None

    def forward(self, cells: Tensor) -> Tensor:
        cells = cells[:, :: self.scale, :: self.scale]
        cells = self.kinds(cells.long()).flatten(3) if self.kinds else 2 - cells / 120
        return torch.relu(super().forward(cells))


class _NumberEncoder(nn.Module):
    """Leaves small numbers alone and squashes large ones, so it needs no running statistics."""

    def forward(self, numbers: Tensor) -> Tensor:
        numbers = numbers.flatten(1)
        return numbers.sign() * torch.log(numbers.abs() + torch.sqrt(numbers * numbers + 1))


class _SensorEncoder(nn.Module):
    def __init__(self, hidden: int, inputs: Mapping[str, Input]) -> None:
        super().__init__()
        self.names, self.encoders, self.features_dim = list(inputs), nn.ModuleList(), 0
        for given in inputs.values():
            is_image = given.dtype == np.uint8
            self.encoders.append(_ImageEncoder(given, hidden) if is_image else _NumberEncoder())
            self.features_dim += hidden if is_image else math.prod(given.shape)

    def forward(self, observations: Any) -> Tensor:
        named = by_name(observations)
        parts = (
            encode(named[name]) for name, encode in zip(self.names, self.encoders, strict=True)
        )
        return torch.cat(list(parts), dim=1)


class _Towers(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.features_extractor = _SensorEncoder(spec.hidden, spec.inputs)
        sizes = [self.features_extractor.features_dim, *[spec.hidden] * spec.layers]

        def tower() -> nn.Module:
            layers = ((nn.Linear(size, spec.hidden), nn.ReLU()) for size in sizes[:-1])
            return nn.Sequential(*(part for layer in layers for part in layer))

        self.mlp_extractor = nn.ModuleDict({"policy_net": tower(), "value_net": tower()})
        self.action_net = nn.Linear(sizes[-1], spec.outputs)
        self.value_net = nn.Linear(sizes[-1], 1)

    def forward(self, obs: Tensors) -> Tensor:
        features = self.features_extractor(obs)
        logits = self.action_net(self.mlp_extractor["policy_net"](features))
        return torch.cat([logits, self.value_net(self.mlp_extractor["value_net"](features))], dim=1)


class FirstNetwork(Network):
    def __init__(self, spec: NetworkSpec, members: int) -> None:
        super().__init__(spec, members)
        self.body = Copies(members, lambda: _Towers(spec))

    def layers(self, inputs: Inputs) -> Forward:
        outputs = self.body(inputs.obs)
        return Forward(outputs[..., :-1], outputs[..., -1], inputs.memory, outputs)

    def noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        return super().noise(rng, shape) if self.spec.ranges else rng.gumbel(size=shape)


def migrate(description: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    """As format 2 would hold the same run."""
    members, renamed = {}, {}
    for name, facts in description["interfaces"].items():
        spec = _spec(facts, description["recipe"], f"policy/{name}/log_std" in tensors)
        members[name] = {"policy": name, "blueprint": spec.to_json()}
        with torch.device("meta"):
            names = _in_optimiser_order(FirstNetwork(spec, 1))
        pools = (f"pool/{name}/{index}" for index in range(len(description["pools"][name])))
        for owner in (f"policy/{name}", *pools):
            for key in names:
                if (old := f"{owner}/{key.removeprefix(_PREFIX)}") in tensors:
                    renamed[f"{owner}/{key}"] = tensors[old]
        for index, key in enumerate(names):
            for part in ("step", "exp_avg", "exp_avg_sq"):
                if (old := f"optimiser/{name}/{index}/{part}") in tensors:
                    renamed[f"optimiser/{name}/{key}/{part}"] = tensors[old]
    return description | {"members": members}, renamed


def _spec(facts: dict[str, Any], recipe: dict[str, Any], is_continuous: bool) -> NetworkSpec:
    shapes, inputs = by_name(facts["shape"]), {}
    for name, sensor in by_name(from_plain(facts["observation"])).items():
        if isinstance(sensor, ImageSensor):
            is_symbolic = sensor.mode == "symbolic"
            inputs[name] = Input(
                "kinds" if is_symbolic else "pixels", tuple(shapes[name]), sensor.scale
            )
        else:
            inputs[name] = Input("numbers", tuple(shapes[name]))
    count = len(facts["actions"])
    return NetworkSpec(
        inputs=inputs,
        outputs=count,
        ranges=((-1.0, 1.0),) * count * is_continuous,
        hidden=recipe["hidden"],
        layers=recipe["layers"],
        encoder="format_1",
    )


def _in_optimiser_order(network: FirstNetwork) -> list[str]:
    """A picture's embedding came before its convolutions."""
    names = list(shares_of(network, dict(network.named_parameters()), 0))
    for name in [name for name in names if name.endswith(".kinds.weight")]:
        names.remove(name)
        names.insert(names.index(name.replace("kinds", "convolutions.0")), name)
    return names
