"""`Rays`: a fan of rays, each with its distance and what it hit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation.settings import Range
from ..core.kernels import kernel
from ..core.primitives import fill
from ..definition.game import Game, Kernel
from ..definition.options import Options
from ..definition.world import Numbers
from ..sensors.numbers import NumberSensor
from .discs import PlaneAgent, PlaneWorld, Positive
from .game import on_plane


@dataclass(frozen=True)
class Rays(NumberSensor):
    """A row for each ray, from right to left, in a fan about `direction` from the heading.

    A row has a flag for each of the game's ray targets, and then the distance as a share
    of `max_range`. A ray that meets nothing has no flag, and a distance of 1. By default, the
    targets are a wall, a team-mate, an opponent and each kind of prop. In a full circle, row
    `count // 2` points along `direction`.

    Attributes:
        count: How many rays there are.
        field_of_view: The angle that they span, in radians.
    """

    count: Annotated[int, Range(1, 4096)] = 16
    field_of_view: Annotated[float, Range(0, 2 * math.pi)] = 2 * math.pi
    max_range: Positive = 10.0
    direction: Annotated[float, Range(-2 * math.pi, 2 * math.pi)] = 0.0

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        targets = on_plane(self, game).all_ray_targets
        return spaces.Box(0, 1, (self.count, len(targets) + 1), np.float32)

    def reading(self, game: Game) -> Kernel:
        return _reading(on_plane(self, game).ray)

    def rays(self, observation: NDArray[Any]) -> NDArray[Any]:
        angles = [_angle(self, ray) for ray in range(self.count)]
        return np.stack([angles, observation[-self.count :, -1] * self.max_range], 1)


@kernel
def _angle(rays: Rays, ray: int) -> float:
    """In a full circle, one ray points straight along `direction`, and none is doubled."""
    if rays.field_of_view == 2 * math.pi:
        return rays.direction + rays.field_of_view * (ray - rays.count // 2) / rays.count
    spacing = rays.field_of_view / max(rays.count - 1, 1)
    return rays.direction + spacing * (ray - (rays.count - 1) / 2)


def _reading(cast: Any) -> Kernel:
    @kernel
    def read(w: PlaneWorld, agent: PlaneAgent, rays: Rays, out: Numbers) -> None:
        width = len(out) // rays.count
        fill(out, 0.0)
        for ray in range(rays.count):
            angle = agent.heading + _angle(rays, ray)
            length, hit = cast(w, agent, math.cos(angle), math.sin(angle), rays.max_range)
            if 0 <= hit < width - 1:
                out[ray * width + hit] = 1.0
            out[ray * width + width - 1] = length / rays.max_range

    return read
