"""The network behind a trained policy: an encoder for each sensor, then actor and critic."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from ..engine.sensors.images import ImageSensor
from ..engine.sensors.observer import each
from .policy import Actor

_FILTERS = 16
_EMBEDDING = 4
_MOST_CELLS = 128  # a picture is halved until it has no more


class ImageEncoder(nn.Module):
    """Sized for views of a few hundred cells, where a cell is a pixel."""

    def __init__(self, sensor: ImageSensor, shape: tuple[int, ...], hidden: int) -> None:
        super().__init__()
        self.scale = sensor.scale
        height, width, channels = shape[0] // sensor.scale, shape[1] // sensor.scale, shape[2]
        self.kinds = nn.Embedding(256, _EMBEDDING) if sensor.mode == "symbolic" else None
        channels *= _EMBEDDING if self.kinds else 1
        layers: list[nn.Module] = []
        while not layers or height * width > _MOST_CELLS:
            stride = 2 if height * width > _MOST_CELLS // 2 else 1
            layers += [nn.Conv2d(channels, _FILTERS, 3, stride, padding=1), nn.ReLU(inplace=True)]
            channels, height, width = _FILTERS, -(-height // stride), -(-width // stride)
        self.convolutions = nn.Sequential(*layers)
        self.summary = nn.Linear(channels * height * width, hidden)

    def forward(self, pictures: Tensor) -> Tensor:
        cells = pictures[:, :: self.scale, :: self.scale]
        # The floor is nearly white, so this makes an empty view nearly zero.
        cells = self.kinds(cells.long()).flatten(3) if self.kinds else 2 - cells / 120
        features = self.convolutions(cells.permute(0, 3, 1, 2))
        return torch.relu(self.summary(features.permute(0, 2, 3, 1).flatten(1)))


class NumberEncoder(nn.Module):
    """Leaves small numbers alone and squashes large ones, so it needs no running statistics."""

    def forward(self, numbers: Tensor) -> Tensor:
        numbers = numbers.flatten(1)
        return numbers.sign() * torch.log(numbers.abs() + torch.sqrt(numbers * numbers + 1))


class SensorEncoder(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Space[Any], observation: Any, hidden: int) -> None:
        sensors = observation if isinstance(observation, Mapping) else {"": observation}
        boxes: Any = space if isinstance(space, spaces.Dict) else {"": space}
        encoders: list[nn.Module] = []
        size = 0
        for name, sensor in sensors.items():
            if isinstance(sensor, ImageSensor):
                encoders.append(ImageEncoder(sensor, boxes[name].shape, hidden))
                size += hidden
            else:
                encoders.append(NumberEncoder())
                size += math.prod(boxes[name].shape)
        super().__init__(space, size)
        self.names, self.encoders = list(sensors), nn.ModuleList(encoders)

    def forward(self, observations: Any) -> Tensor:
        named = observations if isinstance(observations, dict) else {"": observations}
        parts = [
            encode(named[name]) for name, encode in zip(self.names, self.encoders, strict=True)
        ]
        return torch.cat(parts, dim=1)


def network_arguments(observation: Any, hidden: int, layers: int) -> dict[str, Any]:
    return {
        "features_extractor_class": SensorEncoder,
        "features_extractor_kwargs": {"observation": observation, "hidden": hidden},
        "net_arch": [hidden] * layers,
        "activation_fn": nn.ReLU,
        "normalize_images": False,
        "log_std_init": -0.5,
    }


def actor_of(network: ActorCriticPolicy, rng: np.random.Generator, greedy: bool = False) -> Actor:
    """It samples from `rng`, so that playing leaves torch's generator alone."""

    @torch.no_grad()
    def act(observations: Any) -> Any:
        tensors = each(lambda array: torch.as_tensor(array, device=network.device), observations)
        features = network.extract_features(tensors)
        scores = network.action_net(network.mlp_extractor.forward_actor(features)).cpu().numpy()  # type: ignore[arg-type]
        if not np.isfinite(scores).all():
            raise ValueError("The network's output is not finite")
        if isinstance(network.action_space, spaces.Discrete):
            return (scores if greedy else scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        return scores if greedy else rng.normal(scores, network.log_std.exp().cpu().numpy())

    return act
