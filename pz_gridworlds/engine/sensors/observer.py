"""One role's observation: a sensor, or a dict of them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation import checks
from ..core.storage import Snapshot
from ..definition.game import Game
from ..definition.observations import Observation, Sensors, named_sensors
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

    def read(self, addresses: NDArray[np.int64], thread: int = 0) -> list[NDArray[Any]]:
        arrays = self.allocate(len(addresses))
        for reader, out in zip(self.readers, arrays, strict=True):
            reader.read(addresses, out, thread)
        return arrays

    def pack(self, arrays: list[NDArray[Any]]) -> Observation:
        return dict(zip(self.sensors, arrays, strict=True)) if self.is_dict else arrays[0]

    def read_each(self, addresses: NDArray[np.int64]) -> list[dict[str, Any]]:
        """Each seat's dict of sensors, in a single world."""
        arrays = [reader.read_one(addresses) for reader in self.readers]
        return [dict(zip(self.sensors, views, strict=True)) for views in zip(*arrays, strict=True)]

    def adopt(self, out: Observation, rows: int) -> list[NDArray[Any]]:
        """A caller's buffers, checked: compiled code is about to write to them."""
        arrays: list[Any] = (
            [checks.mapping("out", out).get(n) for n in self.sensors] if self.is_dict else [out]
        )
        for name, reader, array in zip(self.sensors, self.readers, arrays, strict=True):
            shape, dtype = (rows, *reader.shape), np.dtype(reader.dtype)
            is_array = type(array) is np.ndarray and array.flags.carray
            if not is_array or (array.shape, array.dtype) != (shape, dtype):
                raise ValueError(
                    f"out needs a writable, contiguous {dtype} array shaped {shape} for {name!r}"
                )
        return arrays

    def refresh(self, mount: Mount) -> None:
        for reader in self.readers:
            reader.refresh(mount)

    def state(self) -> Snapshot:
        readers = enumerate(self.readers)
        return {f"{i}/{name}": array for i, r in readers for name, array in r.state.items()}


def space_of(observation: Sensors, game: Game, options: Any) -> spaces.Space[Any]:
    boxes = [(name, s.space(game, options)) for name, s in _named_sensors(observation).items()]
    return spaces.Dict(boxes) if isinstance(observation, Mapping) else boxes[0][1]


def sensor_bytes(observation: Sensors, game: Game, options: Any) -> int:
    """The most memory that one agent's observation and its history take."""
    return sum(
        2 * math.prod(sensor.shape(game, options)) * np.dtype(sensor.dtype).itemsize
        for sensor in _named_sensors(observation).values()
    )


def _named_sensors(observation: Sensors) -> dict[str, Sensor]:
    return cast(dict[str, Sensor], named_sensors(observation))
