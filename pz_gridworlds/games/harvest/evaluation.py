"""How Harvest is measured."""

from __future__ import annotations

from functools import partial

from pz_gridworlds.engine import FOCAL, Scenario

from ..commons.game import dilemma

MEASURES = dilemma(defector="greedy")

_scenario = partial(Scenario, yardsticks=("sustainable", "greedy", "punisher"))
SCENARIOS = {
    "visitor_v0": _scenario("One among the restrained", [FOCAL, *["sustainable"] * 4]),
    "residents_v0": _scenario("Four, and one greedy visitor", [*[FOCAL] * 4, "greedy"]),
    "policed_v0": _scenario("Two among punishers", [FOCAL, FOCAL, *["punisher"] * 3]),
    "rooms_v0": _scenario("Its own copies, in walled orchards", [FOCAL] * 5, {"map": "rooms"}),
    "idle_v0": _scenario("Four, and one that stands still", [*[FOCAL] * 4, "idle"]),
}
