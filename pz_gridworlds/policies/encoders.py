"""An encoder for each sensor. They need only torch, so any trainer can use them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ..engine.sensors.images import Camera, ImageSensor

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


class SensorEncoder(nn.Module):
    """Joins the features of all sensors. Without `observation`, pictures count as unscaled."""

    def __init__(self, space: Any, observation: Any, hidden: int) -> None:
        super().__init__()
        boxes: Any = space if isinstance(space, spaces.Dict) else {"": space}
        sensors = observation if isinstance(observation, Mapping) else {"": observation}
        self.names = list(boxes if observation is None else sensors)
        self.encoders, self.features_dim = nn.ModuleList(), 0
        for name in self.names:
            shape = boxes[name].shape
            if boxes[name].dtype == np.uint8:
                self.encoders.append(ImageEncoder(sensors.get(name) or Camera(), shape, hidden))
                self.features_dim += hidden
            else:
                self.encoders.append(NumberEncoder())
                self.features_dim += math.prod(shape)

    def forward(self, observations: Any) -> Tensor:
        named = observations if isinstance(observations, dict) else {"": observations}
        parts = [
            encode(named[name]) for name, encode in zip(self.names, self.encoders, strict=True)
        ]
        return torch.cat(parts, dim=1)
