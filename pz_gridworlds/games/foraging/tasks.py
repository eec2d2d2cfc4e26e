"""The tasks of Papoudakis et al. (2021), a map with walls, and how foraging is measured."""

from __future__ import annotations

import re
from typing import Any

from pz_gridworlds.engine import FOCAL, Measures, Scenario

# The prefix is how `gymnasium.make`, and so EPyMARL, names the package to import.
_ID = re.compile(
    r"(lbforaging:)?Foraging(?P<grid>-grid)?(-(?P<sight>\d{1,3})s)?"
    r"-(?P<side>\d{1,3})x(?P=side)-(?P<agents>\d{1,3})p-(?P<food>\d{1,3})f"
    r"(?P<coop>-coop)?(?P<ind>-ind)?(?P<pen>-pen)?-v(?P<version>[0-3])"
)


def _task(side: int, agents: int, food: int, sight: int | None, coop: bool) -> dict[str, Any]:
    sizes = {"height": side, "width": side, "num_agents": agents, "num_food": food}
    return sizes | {"sight": sight, "force_coop": coop}


def options_of(name: str) -> dict[str, Any] | None:
    """From an id of lbforaging."""
    if _ID.fullmatch(f"{name}-v3"):
        raise ValueError(
            f"{name!r} needs its version, since they differ in the food's levels: "
            f"'{name}-v3' is the newest"
        )
    if not (task := _ID.fullmatch(name)):
        return None
    side, agents, food, version = map(int, task.group("side", "agents", "food", "version"))
    lacking = {
        "the grid observation (-grid)": task["grid"],
        "the cap of level 1 on food (-ind)": task["ind"],
        "the penalty for a failed load (-pen)": task["pen"],
        "food levels that add up over more than three agents (-v0)": version == 0 and agents > 3,
    }
    if parts := [part for part, is_needed in lacking.items() if is_needed]:
        raise ValueError(f"Foraging cannot play {name!r}, since it lacks {' and '.join(parts)}")
    sight = int(task["sight"]) if task["sight"] else None
    levels = {"max_agent_level": 2, "food_levels": "2024" if version == 3 else "2021"}
    return _task(side, agents, food, sight, bool(task["coop"])) | levels | {"max_cycles": 50}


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
