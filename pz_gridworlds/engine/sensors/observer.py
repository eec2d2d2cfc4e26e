"""One role's observation: a sensor, or a dict of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation import checks
from ..actions import ActionSet
from ..core.storage import Snapshot
from ..game import Game
from .base import Mount, Sensor

Observation = Any  # an array, or a dict of them


class Observer:
    """Works on a list of arrays, one for each sensor; `pack` gives it the user's form."""

    def __init__(self, mount: Mount, observation: Any, seats: list[int]) -> None:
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


def each(function: Callable[..., Any], first: Observation, *others: Observation) -> Observation:
    """Apply a function to an array, or sensor by sensor to dicts of them."""
    if isinstance(first, dict):
        return {name: function(first[name], *(other[name] for other in others)) for name in first}
    return function(first, *others)


def select(observations: Observation, index: Any) -> Observation:
    return each(lambda array: array[index], observations)


def fitted(observation: Any, actions: ActionSet) -> Any:
    """A sensor or a dict of them, checked, for a role with these actions."""
    named = {name: sensor.fitted(actions) for name, sensor in _named_sensors(observation).items()}
    return named if isinstance(observation, Mapping) else named["observation"]


def space_of(observation: Any, game: Game, options: Any) -> spaces.Space[Any]:
    boxes = [(name, s.space(game, options)) for name, s in _named_sensors(observation).items()]
    return spaces.Dict(boxes) if isinstance(observation, Mapping) else boxes[0][1]


def sensor_bytes(observation: Any, game: Game, options: Any) -> int:
    """The most memory that one agent's observation and its history take."""
    return sum(
        2 * math.prod(sensor.shape(game, options)) * np.dtype(sensor.dtype).itemsize
        for sensor in _named_sensors(observation).values()
    )


def _named_sensors(observation: Any) -> dict[str, Sensor]:
    named = dict(observation) if isinstance(observation, Mapping) else {"observation": observation}
    if not named or not all(isinstance(n, str) and isinstance(s, Sensor) for n, s in named.items()):
        raise TypeError(
            "observation must be a sensor, such as Camera(), or a flat dict of names to sensors, "
            f"not {checks.shown(observation)}"
        )
    return named
