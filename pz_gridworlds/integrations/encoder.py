"""A small encoder of our observations, for other libraries' trainers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ..policies.networks.encoders import Convolutions
from ..policies.specs import by_name


class SensorEncoder(nn.Module):
    """Joins the features of all sensors: `hidden` for each picture, and one for each number."""

    def __init__(self, space: Any, hidden: int) -> None:
        super().__init__()
        boxes = by_name(dict(space) if isinstance(space, spaces.Dict) else space)
        self.names, self.encoders, self.features_dim = list(boxes), nn.ModuleList(), 0
        for box in boxes.values():
            if box.dtype == np.uint8:
                height, width, channels = box.shape
                self.encoders.append(_Picture(height, width, channels, hidden))
                self.features_dim += hidden
            else:
                self.encoders.append(_Numbers())
                self.features_dim += math.prod(box.shape)

    def forward(self, observations: Any) -> Tensor:
        named, encoders = by_name(observations), zip(self.names, self.encoders, strict=True)
        return torch.cat([encode(named[name]) for name, encode in encoders], dim=1)


class _Picture(Convolutions):
    def forward(self, cells: Tensor) -> Tensor:
        return torch.relu(super().forward(2 - cells / 120))


class _Numbers(nn.Module):
    """Leaves small numbers alone and squashes large ones, so it needs no running statistics."""

    def forward(self, cells: Tensor) -> Tensor:
        return cells.flatten(1).asinh()
