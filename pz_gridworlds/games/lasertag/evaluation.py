"""How LaserTag is measured."""

from __future__ import annotations

from functools import partial

from pz_gridworlds.engine import FOCAL, Competition, Maze, Scenario

MEASURES = Competition(events=["landed_hit"])

_scenario = partial(Scenario, yardsticks=("hunter", "dodger", "sentry"))
SCENARIOS = {
    "duel_v0": _scenario("A hunter, on an unseen map", [FOCAL, "hunter"], {"map": "small2b"}),
    "chase_v0": _scenario("A dodger, on a wider map", [FOCAL, "dodger"], {"map": "small3"}),
    "sentries_v0": _scenario("Three that lie in wait", [FOCAL, *["sentry"] * 3], {"map": "small4"}),
    "mazes_v0": _scenario("A hunter, in a new maze each time", [FOCAL, "hunter"], {"map": Maze()}),
    "idle_v0": _scenario("A player that stands still", [FOCAL, "idle"]),
    "strangers_v0": _scenario("One of six trained players", [FOCAL, "strangers_v0"]),
}
