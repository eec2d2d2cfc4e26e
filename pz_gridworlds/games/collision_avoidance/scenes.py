"""Discs as plain data, and moving one from outside."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, get_args

from pz_gridworlds.engine import Scene, checks
from pz_gridworlds.engine.plane import DISC_RANGES, disc_numbers

from .cases import RANGES as CASE_RANGES
from .state import Disc, Plane, Status
from .sweep import sort_by_x

_RANGES = {**CASE_RANGES, **DISC_RANGES, "time_left": (-1e15, 1e15)}
_MOTION = ("px", "py", "vx", "vy", "heading")


def disc_scene(disc: Disc) -> Scene:
    numbers = {key: getattr(disc, key) for key in _RANGES} if disc.on_board else {}
    return numbers | {"status": disc.status}


def load_disc(disc: Disc, entry: Mapping[str, Any], name: str) -> None:
    checks.mapping(name, entry, [*_RANGES, "status"])
    for key, value in disc_numbers(entry, name, _RANGES).items():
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
    new = disc_numbers(checks.mapping("set_agent", values, _MOTION), name, _RANGES)
    if "px" not in new:
        raise ValueError(f"Give {name} a position: px and py")
    disc.vx = new.get("vx", (new["px"] - disc.px) / w.options.dt)
    disc.vy = new.get("vy", (new["py"] - disc.py) / w.options.dt)
    disc.px, disc.py = new["px"], new["py"]
    disc.heading = new.get("heading", math.atan2(disc.vy, disc.vx))
    sort_by_x(w)
