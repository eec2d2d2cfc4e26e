"""Soccer's bots. They see the whole pitch."""

from __future__ import annotations

import math

from pz_gridworlds.engine import kernel
from pz_gridworlds.engine.plane import ahead_and_left, distance

from .rules import FORWARD, KICK, MOST_TURN, SIDEWAYS, TURN, sign
from .state import BALL_RADIUS, KEEPERS_HOME, Pitch, Player

_KEEPERS_RANGE = 3.0


@kernel
def positional(w: Pitch, player: Player) -> None:
    """The nearest to the ball chases it. The others stand between the ball and their goal."""
    if _should_chase(w, player):
        chaser(w, player)
        return
    ball, own_x = w.props[0], -sign(player) * w.half_width
    share = 1 - player.options.home / w.half_width
    y = ball.py * (0.5 if _is_keeper(player) else share)
    _run_to(w, player, own_x + share * (ball.px - own_x), y)


@kernel
def chaser(w: Pitch, player: Player) -> None:
    """Gets behind the ball, and kicks it at the goal."""
    ball, reach = w.props[0], player.radius + BALL_RADIUS
    to_x, to_y = _towards_goal(w, player)
    dx, dy = player.px - ball.px, player.py - ball.py
    behind = beside = 0.0
    in_a_corner = (
        abs(ball.px) > w.half_width - w.corner_radius
        and abs(ball.py) > w.half_height - w.corner_radius
    )
    if not in_a_corner and dx * to_x + dy * to_y < -reach / 2:
        behind = reach / 2
    elif not in_a_corner:  # it goes round
        behind, beside = reach, math.copysign(reach, dy * to_x - dx * to_y)
    x = ball.px - behind * to_x - beside * to_y + 0.2 * ball.vx
    y = ball.py - behind * to_y + beside * to_x + 0.2 * ball.vy
    _run_to(w, player, x, y)


@kernel
def _run_to(w: Pitch, player: Player, x: float, y: float) -> None:
    """All the while it turns the way that the ball should go, and kicks once it faces so."""
    to_x, to_y = _towards_goal(w, player)
    ahead, left = ahead_and_left(player, to_x, to_y)
    turn = min(max(math.atan2(left, ahead), -MOST_TURN), MOST_TURN)
    player.controls[TURN] = turn / MOST_TURN
    player.controls[KICK] = 1.0 if ahead > 0.7 else 0.0

    dx, dy = x - player.px, y - player.py
    scale = 1 / max(distance(dx, dy), 0.5)
    cos, sin = math.cos(player.heading + turn), math.sin(player.heading + turn)
    player.controls[FORWARD] = (dx * cos + dy * sin) * scale
    player.controls[SIDEWAYS] = (dy * cos - dx * sin) * scale
    player.steered = True


@kernel
def _towards_goal(w: Pitch, player: Player) -> tuple[float, float]:
    """The unit vector from the ball to the middle of the other goal."""
    x, y = sign(player) * w.half_width - w.props[0].px, -w.props[0].py
    length = max(distance(x, y), 1e-9)
    return x / length, y / length


@kernel
def _should_chase(w: Pitch, player: Player) -> bool:
    own = _to_ball(w, player)
    for mate in w.agents:
        if mate.team == player.team and not _is_keeper(mate) and _to_ball(w, mate) < own:
            return False
    return own < _KEEPERS_RANGE or not _is_keeper(player)


@kernel
def _to_ball(w: Pitch, player: Player) -> float:
    return distance(w.props[0].px - player.px, w.props[0].py - player.py)


@kernel
def _is_keeper(player: Player) -> bool:
    return player.options.home >= KEEPERS_HOME
