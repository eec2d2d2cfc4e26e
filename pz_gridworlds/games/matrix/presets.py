"""The fifteen substrates of Melting Pot, as presets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pz_gridworlds.engine import Camera, Vector

OBSERVATION = {"view": Camera(3, 1, 2), "self": Vector()}

_GAMES: dict[str, dict[str, Any]] = {
    "prisoners_dilemma": {"payoffs": [[3, 0], [5, 1]]},
    "stag_hunt": {"payoffs": [[4, 0], [2, 2]]},
    "chicken": {"payoffs": [[3, 2], [5, 0]]},
    "bach_or_stravinsky": {
        "payoffs": [[3, 0], [0, 2]],
        "column_payoffs": [[2, 0], [0, 3]],
        "fixed_sides": True,
    },
    "pure_coordination": {"payoffs": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]},
    "rationalizable_coordination": {"payoffs": [[1, 0, 0], [0, 2, 0], [0, 0, 3]]},
    "running_with_scissors": {"payoffs": [[0, -10, 10], [10, 0, -10], [-10, 10, 0]]},
}
_NAMES = {  # of each game, and of its strategies
    "prisoners_dilemma": ("The prisoner's dilemma", "cooperate", "defect"),
    "stag_hunt": ("Stag hunt", "stag", "hare"),
    "chicken": ("Chicken", "dove", "hawk"),
    "bach_or_stravinsky": ("Bach or Stravinsky", "Bach", "Stravinsky"),
    "pure_coordination": ("Pure coordination",),
    "rationalizable_coordination": ("Rationalizable coordination",),
    "running_with_scissors": ("Running with scissors", "rock", "paper", "scissors"),
}
_REPEATED = {
    "num_agents": 2,
    "max_cycles": 5000,
    "observation": OBSERVATION,
    "colour_mode": "relative",
    "column_payoffs": None,
    "fixed_sides": False,
    "regrowth_prob": 0.02,
    "regrowth_delay": 10,
    "respawn_delay": 5,
    "refill": True,
    "end_prob": 0.1,
    "one_shot": False,
}
_VARIANTS: dict[str, dict[str, Any]] = {
    "repeated": {},
    "arena": {
        "num_agents": 8,
        "observation": OBSERVATION | {"view": Camera(9, 1, 5)},
        "regrowth_prob": 0.04,
        "respawn_delay": 50,
        "refill": False,
        "end_prob": 0.2,
    },
    "one_shot": {
        "max_cycles": 1000,
        "regrowth_prob": 0.0,
        "refill": False,
        "end_prob": 0.0,
        "one_shot": True,
    },
}
_RECOGNISABLE = {"colour_mode": "fixed"}
_DEPARTURES: dict[str, dict[str, Any]] = {
    "stag_hunt_repeated": {"max_cycles": 2500},
    "running_with_scissors_repeated": {"regrowth_delay": 15, "end_prob": 0.2},
    "prisoners_dilemma_arena": _RECOGNISABLE | {"end_prob": 0.15},
    "stag_hunt_arena": _RECOGNISABLE | {"end_prob": 0.1},
    "chicken_arena": _RECOGNISABLE,
    "running_with_scissors_arena": _RECOGNISABLE,
}


def described(payoffs: Sequence[Sequence[float]]) -> tuple[str, Sequence[str]]:
    """The name of the game with these payoffs, and its strategies' names or colours."""
    known = (key for key, game in _GAMES.items() if game["payoffs"] == [*map(list, payoffs)])
    name, *strategies = _NAMES.get(next(known, ""), ("A matrix game",))
    return name, strategies or ("green", "red", "purple")[: len(payoffs)]


def _preset(game: str, variant: str) -> dict[str, Any]:
    sites = "stags" if game == "stag_hunt" else ("two", "three")[len(_GAMES[game]["payoffs"]) - 2]
    own = _GAMES[game] | {"map": f"{sites}_{variant}"} | _DEPARTURES.get(f"{game}_{variant}", {})
    return _REPEATED | _VARIANTS[variant] | own


PRESETS = {
    f"{game}_{variant}": _preset(game, variant)
    for game in _GAMES
    for variant in _VARIANTS
    if variant != "one_shot" or game == "running_with_scissors"
}
