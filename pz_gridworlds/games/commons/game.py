"""The look, keys and scenes that Harvest and Cleanup share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pz_gridworlds.engine import (
    FLOOR_COLOUR,
    Drawing,
    GridGame,
    Kind,
    Look,
    SocialDilemma,
    basic_kinds,
    scenery,
)

from .rules import RIVER

INVARIANTS = {
    "exactly those who are timed out are off the board": lambda w: all(
        agent.on_board == (agent.away == 0) for agent in w.agents
    ),
}
KEYS = {
    "up": "forward",
    "down": "backward",
    "left": "turn_anticlockwise",
    "right": "turn_clockwise",
    "side_left": "step_left",
    "side_right": "step_right",
    "fire": "fire",
    "idle": "stay",
}
RECIPE = {
    "worlds": 128,
    "minibatch_size": 1280,
    "epochs": 1,
    "optimiser": "muon",
    "learning_rate": 0.002,
    "hidden": 64,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "reward_scale": 0.1,
    "normalise_values": False,  # with it, the collective reward is learnt more slowly
}
_KINDS = (
    Kind(
        "apple",
        (0, 158, 115),
        "fruit",
        "o",
        scene_key="apples",
        managed=True,
        drawing=scenery.apple((214, 48, 48)),
    ),
    Kind("river", (176, 216, 242), "water", "~", managed=True),
    Kind("waste", (128, 100, 56), "sludge", "%", scene_key="waste", lies_on=RIVER, managed=True),
    Kind("stream", (208, 232, 246), "water", "-", managed=True),
    Kind("fire beam", (255, 190, 30), "glow", "+", scene_key="beams", mark=True, managed=True),
    Kind(
        "cleaning beam",
        (40, 220, 220),
        "glow",
        "=",
        scene_key="clean_beams",
        mark=True,
        managed=True,
    ),
)


def look(*scene_keys: str, floor: Drawing, wall: Drawing) -> Look:
    """Both games number their kinds alike, but each has its own keys in a scene."""
    own = (k if k.scene_key in scene_keys else replace(k, scene_key=None) for k in _KINDS)
    kinds = (*basic_kinds(outside=FLOOR_COLOUR, floor=floor, wall=wall), *own)
    return Look(kinds, site=scenery.hollow((170, 150, 104)))


def dilemma(defector: str) -> SocialDilemma:
    """Equality is of apples: fines make returns negative, and the Gini coefficient meaningless."""
    return SocialDilemma(
        defector=defector,
        resource="apples",
        rates={"cleaning_effort": "cleaned"},
        totals={"hits": "hits_taken"},
        lower_is_better=["hits"],
    )


class CommonsGame(GridGame):
    def setup(self, options: Any) -> dict[str, Any]:
        return super().setup(options) | {"sites": self.most(options, self.legend.site)}

    def state_planes(self, options: Any) -> dict[str, int]:
        return {"away": 1}

    def load_agent(self, w: Any, agent: Any, entry: Mapping[str, Any], name: str) -> None:
        super().load_agent(w, agent, entry, name)
        if agent.away and agent.on_board:
            raise ValueError(f"{name} is away, so its row and col must be None")
