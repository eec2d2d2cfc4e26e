"""What a player senses: fourteen rays and fifteen numbers, or a camera's picture."""

from __future__ import annotations

import math

import numpy as np

from pz_gridworlds.engine import Lens, Numbers, fill, kernel
from pz_gridworlds.engine.plane import (
    FAN,
    HIT_NOTHING,
    HIT_WALL,
    aim_fan,
    cast_fan,
    cast_ray,
    fan_ray,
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
_COSINES, _SINES = (np.resize(f(RAY_ANGLES), FAN) for f in (np.cos, np.sin))
REACH = 20.0
_RAY_NUMBERS = len(RAY_TARGETS) + 1
_REST = len(RAY_ANGLES) * _RAY_NUMBERS
NUMBERS = _REST + 15
_PAIRS = "own velocity", "ball", "ball's velocity", "other goal", "own goal"
PARTS = {
    **{f"rays on: {name}": np.s_[k:_REST:_RAY_NUMBERS] for k, name in enumerate(RAY_TARGETS)},
    "rays' lengths, from the right": np.s_[_RAY_NUMBERS - 1 : _REST : _RAY_NUMBERS],
    **{
        f"{name}: ahead, left": np.s_[_REST + 2 * k : _REST + 2 * k + 2]
        for k, name in enumerate(_PAIRS)
    },
    "ball in reach": np.s_[-5:-4],
    "role: run, kick, size, home": np.s_[-4:],
}
# Without this, the rays would drown out the two numbers that say where the ball is.
EMPHASIS = (*[0.3] * _REST, 3.0, 3.0, 8.0, 8.0, *[3.0] * 6, *[1.0] * 5)


@kernel
def vector(w: Pitch, player: Player, out: Numbers) -> None:
    cos, sin = math.cos(player.heading), math.sin(player.heading)
    ball, options = w.props[0], player.options
    fill(out, 0.0)
    for lane in range(FAN):
        ahead, left = _COSINES[lane], _SINES[lane]
        aim_fan(w, lane, cos * ahead - sin * left, sin * ahead + cos * left)
    cast_fan(w, player, REACH)
    for lane in range(FAN):  # a loop of its own, which becomes vector code
        dx, dy, length, hit = fan_ray(w, lane)
        w.targets[lane] = _target(w, player, dx * length, dy * length, hit)
    for lane in range(len(RAY_ANGLES)):
        at = lane * _RAY_NUMBERS
        out[at + max(w.targets[lane], 0)] = w.targets[lane] != HIT_NOTHING
        out[at + _RAY_NUMBERS - 1] = fan_ray(w, lane)[2] * (1 / REACH)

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
    """As `cast_ray`, in the numbers of `RAY_TARGETS`."""
    length, hit = cast_ray(w, player, dx, dy, reach)
    return length, _target(w, player, dx * length, dy * length, hit)


@kernel
def _target(w: Pitch, player: Player, dx: float, dy: float, hit: int) -> int:
    """A wall between the posts is a goal."""
    is_goal = (hit == HIT_WALL) & (abs(player.py + dy) < w.options.goal_width / 2)
    goal = 2 if (player.px + dx) * sign(player) > 0 else 1
    other = 0 if hit >= BALL else 3 + hit  # walls, team-mates and opponents keep their order
    return HIT_NOTHING if hit == HIT_NOTHING else goal if is_goal else other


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
