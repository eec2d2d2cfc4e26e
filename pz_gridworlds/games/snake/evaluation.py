"""How snake is measured."""

from __future__ import annotations

from typing import Any

from pz_gridworlds.engine import FOCAL, Competition, Scenario

MEASURES = Competition(events=["food_eaten"], episodes=20)  # an episode has 5,000 steps


def _among(about: str, rival: str | None, **options: Any) -> Scenario:
    seats, yardsticks = [FOCAL, *[rival] * 3], ("seeker", "forager", "circler")
    return Scenario(about, seats, {"max_cycles": 500, **options}, yardsticks=yardsticks)


SCENARIOS = {
    "among_seekers_v0": _among("Three careful rivals", "seeker"),
    "among_foragers_v0": _among("Three reckless rivals", "forager"),
    "pillars_v0": _among("Obstacles, and rivals that only cruise", "circler", map="pillars"),
    "rooms_v0": _among("Four rooms, shared with its own copies", FOCAL, map="rooms"),
    "idle_v0": _among("Three rivals that never steer", "idle"),
}
