"""The rules of soccer, for one world. Team 0 attacks the goal at +x."""

from __future__ import annotations

import math

import numpy as np

from pz_gridworlds.engine import kernel, terminate, uniform
from pz_gridworlds.engine.plane import Body, bounce, capped, distance, keep_inside, wrap

from .duties import metres_out_of_zone, threatens
from .state import BALL_RADIUS, TOP_BALL_SPEED, Pitch, Player
from .state import Action as Action

FORWARD, SIDEWAYS, TURN, KICK = range(4)  # a player's controls
# By discrete action.
CONTROLS = np.array(
    [
        [0, 0, 0, 0], [0, 0, -1, 0], [0, 0, 1, 0], [1, 0, 0, 0], [-1, 0, 0, 0],
        [0, -1, 0, 0], [0, 1, 0, 0], [1, 0, 0, 1], [1, 0, -1, 0], [1, 0, 1, 0],
    ],
    float,
)  # fmt: skip
MOST_TURN, KICK_REACH = 0.5, 0.5
SUBSTEPS, SUBSTEP_SECONDS = 4, 0.025
WALL_RESTITUTION, PLAYER_RESTITUTION = 0.8, 0.5  # of the ball


@kernel
def reset(w: Pitch) -> None:
    ball = w.props[0]
    ball.py, ball.radius, ball.on_board = uniform(w, -2.0, 2.0), BALL_RADIUS, True
    for player in w.agents:
        player.px = -sign(player) * player.options.home + uniform(w, -1.0, 1.0)
        player.py = uniform(w, -4.0, 4.0)
        player.heading = wrap(player.team * math.pi + uniform(w, -0.5, 0.5))
        player.radius, player.on_board = player.options.radius, True


@kernel
def step(w: Pitch) -> None:
    ball = w.props[0]
    start = ball.px
    for player in w.agents:
        if player.options.action_mode == "discrete" and not player.steered:
            for control in range(4):
                player.controls[control] = CONTROLS[player.action, control]
        was_threatened = player.options.save_reward != 0 and threatens(w, ball, sign(player))
        kick(player, ball)
        player.has_saved = was_threatened and not threatens(w, ball, sign(player))
        run(player)
    ball.vx, ball.vy = capped(0.95 * ball.vx, 0.95 * ball.vy, TOP_BALL_SPEED)

    goal = 0
    for _ in range(SUBSTEPS):
        if goal == 0:
            goal = substep(w, ball)

    progress = w.options.progress_reward * (ball.px - start) / (2 * w.half_width)
    for player in w.agents:
        player.reward = sign(player) * goal
        player.bonus = sign(player) * progress + player.options.save_reward * player.has_saved
        if player.options.zone_cost != 0:
            player.bonus -= player.options.zone_cost * metres_out_of_zone(w, player, sign(player))
        player.scored = goal == sign(player)
        if goal:
            terminate(player)


@kernel
def sign(player: Player) -> int:
    """The direction along x in which it attacks."""
    return 1 - 2 * player.team


@kernel
def is_in_reach(player: Player, ball: Body) -> bool:
    """Close enough to kick, and within 60° of the heading."""
    dx, dy = ball.px - player.px, ball.py - player.py
    apart = distance(dx, dy)
    if apart > player.radius + BALL_RADIUS + KICK_REACH:
        return False
    return dx * math.cos(player.heading) + dy * math.sin(player.heading) >= apart / 2


@kernel
def kick(player: Player, ball: Body) -> None:
    if is_in_reach(player, ball) and player.controls[KICK] > 0:
        speed = player.controls[KICK] * player.options.kick_speed
        ball.vx += speed * math.cos(player.heading)
        ball.vy += speed * math.sin(player.heading)
        player.kicked = True


@kernel
def run(player: Player) -> None:
    player.heading = wrap(player.heading + MOST_TURN * player.controls[TURN])
    cos, sin = math.cos(player.heading), math.sin(player.heading)
    ahead, left = capped(player.controls[FORWARD], player.controls[SIDEWAYS], 1.0)
    player.vx = 0.6 * player.vx + 0.4 * player.options.run_speed * (ahead * cos - left * sin)
    player.vy = 0.6 * player.vy + 0.4 * player.options.run_speed * (ahead * sin + left * cos)


@kernel
def substep(w: Pitch, ball: Body) -> int:
    """Gives 1 or -1 for a goal at that end, and otherwise 0."""
    glide(ball)
    for player in w.agents:
        glide(player)
    # All contacts are worked out from the same positions and velocities.
    part_players(w)
    touch_ball(w, ball)
    for player in w.agents:
        player.px += player.push_x
        player.py += player.push_y
        if player.jostled:
            player.vx, player.vy = 0.7 * player.vx, 0.7 * player.vy
        player.push_x, player.push_y, player.jostled = 0.0, 0.0, False
        keep_inside(w, player)
    if abs(ball.py) < w.options.goal_width / 2:
        return goal_or_post(w, ball)
    keep_inside(w, ball, WALL_RESTITUTION)
    return 0


@kernel
def glide(disc: Body) -> None:
    disc.px += SUBSTEP_SECONDS * disc.vx
    disc.py += SUBSTEP_SECONDS * disc.vy


@kernel
def contact(disc: Body, other: Body) -> tuple[float, float, float]:
    """How far two discs overlap, and the unit vector to the other. Zeros if they do not."""
    dx, dy, reach = other.px - disc.px, other.py - disc.py, disc.radius + other.radius
    if not 0 < dx * dx + dy * dy < reach * reach:
        return 0.0, 0.0, 0.0
    apart = distance(dx, dy)
    return reach - apart, dx / apart, dy / apart


@kernel
def part_players(w: Pitch) -> None:
    for player in w.agents:
        for index in range(player.index):
            other = w.agents[index]
            overlap, x, y = contact(player, other)
            if overlap > 0:
                push(player, -overlap / 2, x, y)
                push(other, overlap / 2, x, y)
                if overlap > 0.001:
                    player.jostled = other.jostled = True


@kernel
def push(player: Player, length: float, x: float, y: float) -> None:
    player.push_x += length * x
    player.push_y += length * y


@kernel
def touch_ball(w: Pitch, ball: Body) -> None:
    px, py, vx, vy = ball.px, ball.py, ball.vx, ball.vy
    for player in w.agents:
        overlap, x, y = contact(player, ball)
        if overlap > 0:
            push(player, -overlap / 2, x, y)
            px, py = px + overlap / 2 * x, py + overlap / 2 * y
            closing = min((ball.vx - player.vx) * x + (ball.vy - player.vy) * y, 0.0)
            vx -= (1 + PLAYER_RESTITUTION) * closing * x
            vy -= (1 + PLAYER_RESTITUTION) * closing * y
    ball.px, ball.py = px, py
    ball.vx, ball.vy = capped(vx, vy, TOP_BALL_SPEED)


@kernel
def goal_or_post(w: Pitch, ball: Body) -> int:
    post_x = math.copysign(w.half_width, ball.px)
    post_y = math.copysign(w.options.goal_width / 2, ball.py)
    if abs(ball.px) >= w.half_width:
        ball.px = post_x
        return 1 if post_x > 0 else -1
    apart = distance(post_x - ball.px, post_y - ball.py)
    if apart < BALL_RADIUS:
        x, y = (post_x - ball.px) / apart, (post_y - ball.py) / apart
        ball.px, ball.py = post_x - BALL_RADIUS * x, post_y - BALL_RADIUS * y
        bounce(ball, x, y, WALL_RESTITUTION)
    return 0
