"""How collision avoidance is measured."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from pz_gridworlds.engine import FOCAL, Navigation, Scenario

from .state import CollisionOptions


def _straight_time(discs: Any, options: CollisionOptions) -> Any:
    way = np.hypot(discs["gx"] - discs["px"], discs["gy"] - discs["py"]) - options.goal_radius
    return way / np.where(discs["on_board"], discs["pref_speed"], 1)


MEASURES = Navigation(
    arrived="at_goal",
    collided="collided",
    shortest_time=_straight_time,
    episodes=500,
    training_only=("min_agents", "noncoop_share", "static_share", "orca_share", "cases"),
)

# `static` is no yardstick, since it gives up its goal.
_scenario = partial(Scenario, measure="at_goal", yardsticks=("orca", "noncoop"))
SCENARIOS = {
    "among_orca_v0": _scenario("Three others that give way", [FOCAL, *["orca"] * 3]),
    "among_noncoop_v0": _scenario("Three others that never do", [FOCAL, *["noncoop"] * 3]),
    "obstacles_v0": _scenario("Two, among six parked discs", [FOCAL, FOCAL, *["static"] * 6]),
    "circle_v0": _scenario(
        "Six of its copies cross a circle", [FOCAL] * 6, {"generator": "circle"}
    ),
    "idle_v0": _scenario("Three, and one that stands still", [*[FOCAL] * 3, "idle"]),
}
