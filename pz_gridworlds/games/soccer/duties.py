"""Rewards by role: for keeping to a zone, and for saves. Both are off by default."""

from __future__ import annotations

from pz_gridworlds.engine import kernel
from pz_gridworlds.engine.plane import Body

from .state import KEEPERS_HOME, Pitch, Player

_DEEPEST_HOME, _SIDELINE = 13.5, 5.5
_KEEPERS_REACH, _OUTFIELD_REACH = 3.0, 8.0  # from the middle of a zone, along the pitch
_SHOT_SPEED, _SHOT_SECONDS = 3.0, 1.0


@kernel
def metres_out_of_zone(w: Pitch, player: Player, forward: int) -> float:
    """The deeper a role's home, the nearer to its own goal is its zone. `forward` is ±1."""
    home, depth = player.options.home, -forward * player.px
    is_keeper = home >= KEEPERS_HOME
    reach = _KEEPERS_REACH if is_keeper else _OUTFIELD_REACH
    along = abs(depth - (2 * home - _DEEPEST_HOME)) - reach
    if not is_keeper:
        along = max(along, abs(depth) - _DEEPEST_HOME)
    across = abs(player.py) - (w.options.goal_width / 2 if is_keeper else _SIDELINE)
    return max(along, 0.0) + max(across, 0.0)


@kernel
def threatens(w: Pitch, ball: Body, forward: int) -> bool:
    """Whether the ball, flying straight on, would soon enter the goal behind a team."""
    speed = -forward * ball.vx
    if speed < _SHOT_SPEED:
        return False
    seconds = (w.half_width + forward * ball.px) / speed
    return seconds < _SHOT_SECONDS and abs(ball.py + seconds * ball.vy) < w.options.goal_width / 2
