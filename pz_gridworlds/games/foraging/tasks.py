"""The tasks of Papoudakis et al. (2021), a map with walls, and how foraging is measured."""

from __future__ import annotations

import re
from typing import Any

from pz_gridworlds.engine import FOCAL, Measures, Scenario


def _task(side: int, agents: int, food: int, sight: int | None, coop: bool) -> dict[str, Any]:
    sizes = {"height": side, "width": side, "num_agents": agents, "num_food": food}
    return sizes | {"sight": sight, "force_coop": coop}


def options_of(name: str) -> dict[str, Any] | None:
    """From an id of lbforaging, or from a name like our presets'."""
    if not (size := re.search(r"(\d{1,3})x\1-(\d{1,3})p-(\d{1,3})f", name)):
        return None
    sight, is_forced = re.search(r"\b(\d)s\b", name), bool(re.search(r"-(c|coop)\b", name))
    side, agents, food = map(int, size.groups())
    task = _task(side, agents, food, int(sight[1]) if sight else None, is_forced)
    return task | {"food_levels": "2024" if name.endswith("-v3") else "2021"}


PRESETS = {
    "8x8-2p-2f-c": _task(8, 2, 2, None, True),
    "8x8-2p-2f-2s-c": _task(8, 2, 2, 2, True),
    "10x10-3p-3f": _task(10, 3, 3, None, False),
    "10x10-3p-3f-2s": _task(10, 3, 3, 2, False),
    "15x15-3p-5f": _task(15, 3, 5, None, False),
    "15x15-4p-3f": _task(15, 4, 3, None, False),
    "15x15-4p-5f": _task(15, 4, 5, None, False),
}
MAPS = {
    "hedges": (
        "........",
        "........",
        "..##....",
        "......#.",
        ".#....#.",
        ".#......",
        "....##..",
        "........",
    ),
}
MEASURES = Measures(events=["loaded"], episodes=1000, training_only=["collective_reward"])
SCENARIOS = {
    "helper_v0": Scenario("All food needs both", [FOCAL, "team_player"], {"force_coop": True}),
    "rival_v0": Scenario("A partner that serves itself first", [FOCAL, "greedy"]),
    "alone_v0": Scenario("A partner that never helps", [FOCAL, "loner"]),
    "hedges_v0": Scenario("Two of its copies, among walls", [FOCAL, FOCAL], {"map": "hedges"}),
    "idle_v0": Scenario("A partner that stands still", [FOCAL, "idle"]),
}
