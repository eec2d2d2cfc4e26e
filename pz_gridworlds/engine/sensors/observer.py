"""One role's observation: a sensor, or a dict of them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation import checks
from ..core.storage import Snapshot
from ..definition.game import Game
from ..definition.observations import Observation, Sensors, named_sensors
from ..definition.options import Options
from .base import Mount, Sensor


class Observer:
    """Works on a list of arrays, one for each sensor; `pack` gives it the user's form."""

    def __init__(self, mount: Mount, observation: Sensors, seats: list[int]) -> None:
        self.sensors = _named_sensors(observation)
        self.is_dict = isinstance(observation, Mapping)
        self.readers = [sensor.attach(mount, seats) for sensor in self.sensors.values()]
        self._observation, self._game, self._options = observation, mount.game, mount.options

    def space(self) -> spaces.Space[Any]:
        return space_of(self._observation, self._game, self._options)

    def allocate(self, rows: int) -> list[NDArray[Any]]:
        return [np.empty((rows, *reader.shape), reader.dtype) for reader in self.readers]

    def read(self, worlds: range) -> list[NDArray[Any]]:
        arrays = self.allocate(len(worlds))
        for reader, out in zip(self.readers, arrays, strict=True):
            for stage in reader.stages:
                stage.run(out, worlds=worlds)
        return arrays

    def pack(self, arrays: Sequence[Any]) -> Observation:
        return dict(zip(self.sensors, arrays, strict=True)) if self.is_dict else arrays[0]

    def unpack(self, observation: Observation) -> list[Any]:
        """The other way round, for a caller's buffers. A missing one is None."""
        if not self.is_dict:
            return [observation]
        return [checks.mapping("out", observation).get(name) for name in self.sensors]

    def refresh(self, mount: Mount) -> None:
        for reader in self.readers:
            reader.refresh(mount)

    def state(self) -> Snapshot:
        readers = enumerate(self.readers)
        return {f"{i}/{name}": array for i, r in readers for name, array in r.state.items()}


def space_of(observation: Sensors, game: Game, options: Options) -> spaces.Space[Any]:
    boxes = [(name, s.space(game, options)) for name, s in _named_sensors(observation).items()]
    return spaces.Dict(boxes) if isinstance(observation, Mapping) else boxes[0][1]


def sensor_bytes(observation: Sensors, game: Game, options: Options) -> int:
    """The most memory that one agent's observation and its history take."""
    return sum(
        2 * math.prod(sensor.shape(game, options)) * np.dtype(sensor.dtype).itemsize
        for sensor in _named_sensors(observation).values()
    )


def _named_sensors(observation: Sensors) -> dict[str, Sensor]:
    return cast(dict[str, Sensor], named_sensors(observation))
