"""Discs as parts of a scene."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ...foundation import checks
from ...foundation.checks import MAX_COORDINATE
from .discs import LARGEST, SMALLEST

Ranges = Mapping[str, tuple[float, float]]

DISC_RANGES: Ranges = {
    **dict.fromkeys(("px", "py", "heading", "vx", "vy"), (-MAX_COORDINATE, MAX_COORDINATE)),
    "radius": (SMALLEST, LARGEST),
}


def disc_numbers(entry: Mapping[str, Any], name: str, ranges: Ranges) -> dict[str, float]:
    """Returns those numbers of `ranges` that a scene's `entry` has, checked.

    An x, such as `px`, comes with its y. `name` is for messages.
    """
    for x in (key for key in ranges if key.endswith("x") and f"{key[:-1]}y" in ranges):
        if (x in entry) != (f"{x[:-1]}y" in entry):
            raise ValueError(f"{name} needs both {x} and {x[:-1]}y, or neither")
    numbers = {
        key: checks.real_number(f"{key} of {name}", entry[key], *bounds)
        for key, bounds in ranges.items()
        if key in entry
    }
    if "heading" in numbers:
        numbers["heading"] = math.remainder(numbers["heading"], 2 * math.pi)
    return numbers
