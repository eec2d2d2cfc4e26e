"""Discs as plain data, and moving one from outside."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, get_args

from pz_gridworlds.engine import checks
from pz_gridworlds.engine.game import Scene

from .cases import RANGES as CASE_RANGES
from .geometry import sort_by_x
from .state import MAX_COORDINATE, Disc, Plane, Status

_RANGES = CASE_RANGES | {
    **dict.fromkeys(("heading", "vx", "vy"), (-MAX_COORDINATE, MAX_COORDINATE)),
    "time_left": (-1e15, 1e15),
}
_MOTION = ("px", "py", "vx", "vy", "heading")


def disc_scene(disc: Disc) -> Scene:
    numbers = {key: getattr(disc, key) for key in _RANGES} if disc.on_board else {}
    return numbers | {"status": disc.status}


def load_disc(disc: Disc, entry: Mapping[str, Any], name: str) -> None:
    checks.mapping(name, entry, [*_RANGES, "status"])
    for key, value in _numbers(entry, name).items():
        setattr(disc, key, value)
    status: Any = checks.one_of(
        f"status of {name}:", entry.get("status", "active"), get_args(Status)
    )
    disc.status = status
    disc.has_start, disc.has_goal = "px" in entry, "gx" in entry
    disc.has_heading, disc.has_budget = "heading" in entry, "time_left" in entry


def move_disc(w: Plane, disc: Disc, values: Mapping[str, Any], name: str) -> None:
    """Velocity defaults to the displacement over `dt`, and heading to its direction."""
    if disc.options.dynamics != "external" or disc.finished:
        raise ValueError(f"{name} can be moved only while active, and with dynamics='external'")
    new = _numbers(checks.mapping("set_agent", values, _MOTION), name)
    if "px" not in new:
        raise ValueError(f"Give {name} a position: px and py")
    disc.vx = new.get("vx", (new["px"] - disc.px) / w.options.dt)
    disc.vy = new.get("vy", (new["py"] - disc.py) / w.options.dt)
    disc.px, disc.py = new["px"], new["py"]
    disc.heading = new.get("heading", math.atan2(disc.vy, disc.vx))
    sort_by_x(w)


def _numbers(entry: Mapping[str, Any], name: str) -> dict[str, float]:
    for x, y in (("px", "py"), ("gx", "gy"), ("vx", "vy")):
        if (x in entry) != (y in entry):
            raise ValueError(f"{name} needs both {x} and {y}, or neither")
    numbers = {
        key: checks.real_number(f"{key} of {name}", entry[key], *bounds)
        for key, bounds in _RANGES.items()
        if key in entry
    }
    if "heading" in numbers:
        numbers["heading"] = math.remainder(numbers["heading"], 2 * math.pi)
    return numbers
