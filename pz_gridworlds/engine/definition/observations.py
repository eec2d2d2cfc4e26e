"""What agents observe: a sensor or a dict of them, and the arrays that these give."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from ...foundation import checks
from ...foundation.settings import Settings
from .actions import ActionSet


@dataclass(frozen=True)
class SensorSpec(Settings):
    """A sensor, as options and roles name it. `sensors.base.Sensor` adds how it is read."""

    def fitted(self, actions: ActionSet) -> SensorSpec:
        """This sensor, for a role with these actions."""
        return self


Sensors: TypeAlias = SensorSpec | Mapping[str, SensorSpec]
Observation = Any  # an array, or a dict of them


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


def each(function: Callable[..., Any], first: Observation, *others: Observation) -> Observation:
    """Apply a function to an array, or sensor by sensor to dicts of them."""
    if isinstance(first, dict):
        return {name: function(first[name], *(other[name] for other in others)) for name in first}
    return function(first, *others)


def select(observations: Observation, index: Any) -> Observation:
    return each(lambda array: array[index], observations)
