"""Scenarios: a policy among unfamiliar bots, or on a map that it has not seen.

A name is a promise. To change a scenario, add it again under the next version.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import checks
from ..engine.game import Game
from ..engine.grid.maps import Maze
from ..policies import Policy, resolve
from . import statistics
from .episodes import Trial
from .statistics import Report

FOCAL = None


@dataclass(frozen=True)
class Scenario:
    about: str
    seats: Sequence[str | None]  # a bot, or FOCAL for the policy under test
    options: Mapping[str, Any] = field(default_factory=dict)
    measure: str = "own_return"  # of the focal agents: this, or the sum of an info


def _snake(about: str, rival: str | None, **options: Any) -> Scenario:
    return Scenario(about, [FOCAL, *[rival] * 3], {"max_cycles": 500, **options})


def _discs(about: str, seats: Sequence[str | None], **options: Any) -> Scenario:
    return Scenario(about, seats, options, "at_goal")


SCENARIOS: dict[str, dict[str, Scenario]] = {
    "snake_v0": {
        "among_seekers_v0": _snake("Three careful rivals", "seeker"),
        "among_foragers_v0": _snake("Three reckless rivals", "forager"),
        "pillars_v0": _snake("Obstacles, and rivals that only cruise", "circler", map="pillars"),
        "rooms_v0": _snake("Four rooms, shared with its own copies", FOCAL, map="rooms"),
    },
    "lasertag_v0": {
        "duel_v0": Scenario("A hunter, on an unseen map", [FOCAL, "hunter"], {"map": "small2b"}),
        "chase_v0": Scenario("A dodger, on a wider map", [FOCAL, "dodger"], {"map": "small3"}),
        "sentries_v0": Scenario(
            "Three that lie in wait", [FOCAL, *["sentry"] * 3], {"map": "small4"}
        ),
        "mazes_v0": Scenario(
            "A hunter, in a new maze each time", [FOCAL, "hunter"], {"map": Maze()}
        ),
    },
    "harvest_v0": {
        "visitor_v0": Scenario("One among the restrained", [FOCAL, *["sustainable"] * 4]),
        "residents_v0": Scenario("Four, and one greedy visitor", [*[FOCAL] * 4, "greedy"]),
        "policed_v0": Scenario("Two among punishers", [FOCAL, FOCAL, *["punisher"] * 3]),
        "rooms_v0": Scenario("Its own copies, in walled orchards", [FOCAL] * 5, {"map": "rooms"}),
    },
    "cleanup_v0": {
        "visitor_v0": Scenario("One among cleaners", [FOCAL, *["cleaner"] * 4]),
        "residents_v0": Scenario("Four, and one free-rider", [*[FOCAL] * 4, "free_rider"]),
        "reciprocators_v0": Scenario(
            "Others clean only if it does", [FOCAL, *["reciprocator"] * 4]
        ),
        "island_v0": Scenario(
            "Its own copies, inside a ring of river", [FOCAL] * 5, {"map": "island"}
        ),
    },
    "collision_avoidance_v0": {
        "among_orca_v0": _discs("Three others that give way", [FOCAL, *["orca"] * 3]),
        "among_noncoop_v0": _discs("Three others that never do", [FOCAL, *["noncoop"] * 3]),
        "obstacles_v0": _discs("Two, among six parked discs", [FOCAL, FOCAL, *["static"] * 6]),
        "circle_v0": _discs("Six of its copies cross a circle", [FOCAL] * 6, generator="circle"),
    },
}


# The bots whose best result scores 1. Later bots do not join, and `static` gives up its goal.
YARDSTICKS = {
    "snake_v0": ("seeker", "forager", "circler"),
    "lasertag_v0": ("hunter", "dodger", "sentry"),
    "harvest_v0": ("sustainable", "greedy", "punisher"),
    "cleanup_v0": ("cleaner", "free_rider", "reciprocator"),
    "collision_avoidance_v0": ("orca", "noncoop"),
}


def find(game: Game, name: str) -> dict[str, Scenario]:
    """One scenario by its name, or `all` of the game's."""
    known = SCENARIOS.get(game.id, {})
    if name == "all" and known:
        return known
    return {name: known[checks.one_of(f"{game.name} scenario", name, known)]}


def score(trial: Trial, scenario: Scenario, policy: Policy) -> Report:
    """On a scale where the random bot gets 0 and the best bot 1, all on the same seed."""
    game, focal = trial.game, [seat is FOCAL for seat in scenario.seats]
    names = (*YARDSTICKS[game.id], "random")
    trial = trial.split(len(names) + 1)

    def result(contender: Policy) -> Any:
        line_up = [contender if bot is FOCAL else resolve(game, bot) for bot in scenario.seats]
        return trial.play(line_up)[scenario.measure][:, focal].mean(axis=1)

    own = result(policy)
    bots = {name: result(resolve(game, name)) for name in names}
    best = max(bots, key=lambda name: bots[name].mean())

    def scaled(rows: NDArray[np.float64]) -> float:
        value, low, high = rows.mean(axis=0)
        return float((value - low) / (high - low)) if high != low else 0.0

    return {
        **statistics.bootstrap("score", scaled, np.transpose([own, bots["random"], bots[best]])),
        **statistics.mean("value", own),
        "random": float(bots["random"].mean()),
        "best": float(bots[best].mean()),
        "best_bot": best,
    }
