"""How Cleanup is measured."""

from __future__ import annotations

from functools import partial

from pz_gridworlds.engine import FOCAL, Scenario

from ..commons.game import dilemma

MEASURES = dilemma(defector="free_rider")

_scenario = partial(Scenario, yardsticks=("cleaner", "free_rider", "reciprocator"))
SCENARIOS = {
    "visitor_v0": _scenario("One among cleaners", [FOCAL, *["cleaner"] * 4]),
    "residents_v0": _scenario("Four, and one free-rider", [*[FOCAL] * 4, "free_rider"]),
    "reciprocators_v0": _scenario("Others clean only if it does", [FOCAL, *["reciprocator"] * 4]),
    "island_v0": _scenario(
        "Its own copies, inside a ring of river", [FOCAL] * 5, {"map": "island"}
    ),
    "idle_v0": _scenario("Four, and one that stands still", [*[FOCAL] * 4, "idle"]),
}
