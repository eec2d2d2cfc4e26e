"""Players and the ball as parts of a scene."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from typing import Any

from pz_gridworlds.engine import Scene, checks
from pz_gridworlds.engine.plane import Body, beyond_arena, distance

from .state import TOP_BALL_SPEED, TOP_RUN_SPEED, Pitch

BALL_KEYS = {"x": "px", "y": "py", "vx": "vx", "vy": "vy"}  # and the fields that they name
PLAYER_KEYS = BALL_KEYS | {"heading": "heading"}
_TOLERANCE = 0.001


def scene_of(w: Pitch) -> Scene:
    def entry(disc: Body, keys: Mapping[str, str]) -> Scene:
        return {key: getattr(disc, field) for key, field in keys.items()}

    agents = [entry(player, PLAYER_KEYS) for player in w.agents]
    return {"agents": agents, "ball": entry(w.props[0], BALL_KEYS)}


def write_over(w: Pitch, scene: Scene, names: list[str]) -> None:
    """Over a kick-off, which stands for whatever the scene leaves out."""
    for player, entry, name in zip(w.agents, scene.get("agents", ()), names, strict=False):
        _write(player, entry, name, PLAYER_KEYS, TOP_RUN_SPEED)
        if not beyond_arena(w, player.px, player.py, player.radius)[0] <= _TOLERANCE:
            raise ValueError(f"The scene puts {name} in a wall")
    ball = w.props[0]
    _write(ball, scene.get("ball", {}), "the ball", BALL_KEYS, TOP_BALL_SPEED)
    if max(abs(ball.px) - w.half_width, abs(ball.py) - w.half_height) > _TOLERANCE:
        raise ValueError("The scene puts the ball off the pitch")


def _write(disc: Body, entry: Any, name: str, keys: Mapping[str, str], top_speed: float) -> None:
    for key, given in checks.mapping(name, entry, keys).items():
        value = checks.real_number(
            f"{key} of {name}", given, -sys.float_info.max, sys.float_info.max
        )
        setattr(disc, keys[key], math.remainder(value, math.tau) if key == "heading" else value)
    if distance(disc.vx, disc.vy) > top_speed + _TOLERANCE:
        raise ValueError(f"The speed of {name} must be at most {top_speed:g}")
