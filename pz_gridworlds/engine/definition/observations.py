"""What agents observe: a sensor or a dict of them, and the arrays that these give."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from numpy.typing import NDArray

from ...foundation import checks
from ...foundation.settings import Settings
from .actions import ActionSet


@dataclass(frozen=True)
class SensorSpec(Settings):
    """A sensor, as options and roles name it. `sensors.base.Sensor` adds how it is read."""

    def fitted(self, actions: ActionSet) -> SensorSpec:
        """Returns this sensor, for a role with these `actions`."""
        return self


T = TypeVar("T")
Sensors: TypeAlias = SensorSpec | Mapping[str, SensorSpec]
Array: TypeAlias = NDArray[Any]
Observation: TypeAlias = Array | dict[str, Array]  # by sensor, if there are several


def named_sensors(observation: Sensors) -> dict[str, SensorSpec]:
    named = dict(observation) if isinstance(observation, Mapping) else {"observation": observation}
    if not named or not all(
        isinstance(name, str) and isinstance(sensor, SensorSpec) for name, sensor in named.items()
    ):
        raise TypeError(
            "observation must be a sensor, such as Camera(), or a flat dict of names to sensors, "
            f"not {checks.shown(observation)}"
        )
    return named


def fitted(observation: Sensors, actions: ActionSet) -> Sensors:
    """A sensor or a dict of them, checked, for a role with these actions."""
    named = {name: sensor.fitted(actions) for name, sensor in named_sensors(observation).items()}
    return named if isinstance(observation, Mapping) else named["observation"]


def each(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply a function to arrays or tensors, or key by key to dicts of them."""
    if isinstance(first, dict):
        return {name: function(first[name], *(other[name] for other in others)) for name in first}
    return function(first, *others)


def select(observations: T, index: Any) -> T:
    chosen: T = each(lambda array: array[index], observations)
    return chosen
