"""What a player senses: fourteen rays and fifteen numbers, or a camera's picture."""

from __future__ import annotations

import math

import numpy as np

from pz_gridworlds.engine import Lens, Numbers, fill, kernel
from pz_gridworlds.engine.plane import (
    HIT_NOTHING,
    HIT_OPPONENT,
    HIT_TEAM_MATE,
    HIT_WALL,
    cast_ray,
    in_view,
    show_discs,
    show_spot,
    show_walls,
)

from .rules import is_in_reach, sign
from .state import TOP_BALL_SPEED, TOP_RUN_SPEED, Pitch, Player

BALL, OWN_GOAL, OTHER_GOAL = range(3, 6)  # kinds
RAY_TARGETS = ("ball", "own goal", "other goal", "wall", "team-mate", "opponent")
RAY_ANGLES = np.radians([*range(-60, 61, 12), 135, 180, 225])
_COSINES, _SINES = np.cos(RAY_ANGLES), np.sin(RAY_ANGLES)
REACH = 20.0
_RAY_NUMBERS = len(RAY_TARGETS) + 1
_REST = len(RAY_ANGLES) * _RAY_NUMBERS
NUMBERS = _REST + 15


@kernel
def vector(w: Pitch, player: Player, out: Numbers) -> None:
    cos, sin = math.cos(player.heading), math.sin(player.heading)
    ball, options = w.props[0], player.options
    fill(out, 0.0)
    for index in range(len(RAY_ANGLES)):
        dx = cos * _COSINES[index] - sin * _SINES[index]
        dy = sin * _COSINES[index] + cos * _SINES[index]
        length, target = ray(w, player, dx, dy, REACH)
        if target != HIT_NOTHING:
            out[index * _RAY_NUMBERS + target] = 1.0
        out[index * _RAY_NUMBERS + _RAY_NUMBERS - 1] = length / REACH

    goal_x, at = sign(player) * w.half_width, _REST
    for x, y, scale in (
        (player.vx, player.vy, 1 / TOP_RUN_SPEED),
        (ball.px - player.px, ball.py - player.py, 1 / REACH),
        (ball.vx, ball.vy, 1 / TOP_BALL_SPEED),
        (goal_x - player.px, -player.py, 1 / REACH),
        (-goal_x - player.px, -player.py, 1 / REACH),
    ):
        out[at], out[at + 1] = (x * cos + y * sin) * scale, (y * cos - x * sin) * scale
        at += 2
    out[at] = 1.0 if is_in_reach(player, ball) else 0.0
    out[at + 1] = options.run_speed / TOP_RUN_SPEED
    out[at + 2] = options.kick_speed / TOP_BALL_SPEED
    out[at + 3] = options.radius
    out[at + 4] = options.home / w.half_width


@kernel
def ray(w: Pitch, player: Player, dx: float, dy: float, reach: float) -> tuple[float, int]:
    """As `cast_ray`, in the numbers of `RAY_TARGETS`. A wall between the posts is a goal."""
    length, hit = cast_ray(w, player, dx, dy, reach)
    if hit == HIT_WALL and abs(player.py + length * dy) < w.options.goal_width / 2:
        return length, 2 if (player.px + length * dx) * sign(player) > 0 else 1
    if hit in (HIT_WALL, HIT_TEAM_MATE, HIT_OPPONENT):
        return length, 3 + hit
    return length, 0 if hit == BALL else HIT_NOTHING


@kernel
def view(w: Pitch, player: Player, lens: Lens) -> None:
    show_walls(w, player, lens)
    width, cell = w.options.goal_width, w.options.camera_cell
    spots = 1 + int(2 * width / cell)
    for end in (-1, 1):
        for spot in range(spots):
            x, y = end * (w.half_width - cell / 2), width * ((spot + 0.5) / spots - 0.5)
            ahead, aside = in_view(w, player, lens, x, y)
            show_spot(lens, ahead, aside, 0.0, OTHER_GOAL if end == sign(player) else OWN_GOAL)
    show_discs(w, player, lens)
