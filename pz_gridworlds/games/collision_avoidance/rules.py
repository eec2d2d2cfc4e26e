"""One step of collision avoidance, for one world."""

from __future__ import annotations

import math

import numpy as np

from pz_gridworlds.engine import CALLER, kernel, terminate, to_single, truncate
from pz_gridworlds.engine.plane import covers_wall, distance, gap, wrap

from . import generators
from .state import Disc, Plane
from .sweep import sort_by_x

reset = generators.reset

# By discrete action: shares of `discrete_turn`, and of the preferred speed.
TURNS = np.array([-1.0, -0.5, 0.0, 0.5, 1.0, -1.0, 0.0, 1.0, -1.0, 0.0, 1.0])
SPEEDS = np.array([1.0, 1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 0.5, 0.0, 0.0, 0.0])


@kernel
def step(w: Plane) -> None:
    for disc in w.agents:
        disc.is_learning = is_learning(disc)
        if disc.finished:
            disc.vx = disc.vy = 0.0
        else:
            read_command(disc)
            drive(disc, w.options.dt)
    measure_gaps(w)
    for disc in w.agents:
        if not disc.finished:
            judge(w, disc)
    if w.options.end_mode == "first" and w.agents[0].finished:
        for disc in w.agents:
            truncate(disc)


@kernel
def is_learning(disc: Disc) -> bool:
    """No compiled bot plays it."""
    return disc.bot <= CALLER and disc.options.action_mode != "command"


@kernel
def read_command(disc: Disc) -> None:
    if disc.steered:
        turn, speed = disc.turn, disc.speed
    elif disc.options.action_mode == "discrete":
        turn = TURNS[disc.action] * disc.options.discrete_turn
        speed = SPEEDS[disc.action] * disc.pref_speed
    elif disc.options.action_mode == "continuous":
        turn = disc.controls[0] * disc.options.continuous_turn
        speed = (disc.controls[1] + 1) / 2 * disc.pref_speed
    else:
        turn, speed = disc.controls[0], disc.controls[1]
    disc.turn, disc.speed = to_single(turn), to_single(speed)
    disc.was_steered, disc.steered = disc.steered, False


@kernel
def drive(disc: Disc, dt: float) -> None:
    disc.time_left -= dt
    if disc.options.dynamics == "external":
        return
    turn = disc.turn
    if disc.options.dynamics == "max_turn_rate":
        limit = disc.options.turn_rate_limit * dt
        turn = min(max(turn, -limit), limit)
    disc.heading = wrap(disc.heading + turn)
    disc.vx = disc.speed * math.cos(disc.heading)
    disc.vy = disc.speed * math.sin(disc.heading)
    disc.px += disc.vx * dt
    disc.py += disc.vy * dt


@kernel
def measure_gaps(w: Plane) -> None:
    """Each disc's smallest gap, wherever it is small enough to matter."""
    sort_by_x(w)
    for disc in w.agents:
        disc.smallest_gap = math.inf
    for rank in range(len(w.by_x)):
        disc = w.agents[w.by_x[rank]]
        reach = disc.radius + w.largest_radius + w.options.close_gap + 1e-9
        for further in range(rank + 1, len(w.by_x)):
            other = w.agents[w.by_x[further]]
            if other.px - disc.px > reach:
                break
            between = gap(disc, other)
            disc.smallest_gap = min(disc.smallest_gap, between)
            other.smallest_gap = min(other.smallest_gap, between)


@kernel
def judge(w: Plane, disc: Disc) -> None:
    o = disc.options
    if distance(disc.gx - disc.px, disc.gy - disc.py) <= w.options.goal_radius:
        disc.status, disc.at_goal, disc.reward = "goal", True, o.goal_reward
        terminate(disc)
        return
    if disc.smallest_gap <= 0 or covers_wall(w, disc.px, disc.py, disc.radius):
        disc.status, disc.collided, disc.reward = "collision", True, o.collision_reward
        terminate(disc)
        return

    reward = o.step_reward
    if disc.smallest_gap <= w.options.close_gap:
        slope = o.close_slope if o.closeness == "corrected" else -o.close_slope
        reward = o.close_reward + slope * disc.smallest_gap
    if abs(disc.turn) > o.wiggle_threshold:
        reward += o.wiggle_reward
    named = (o.goal_reward, o.collision_reward, o.step_reward, o.wiggle_reward)
    disc.reward = min(max(reward, min(named)), max(named))
    if disc.time_left <= 0:
        disc.status, disc.timed_out = "timeout", True
        truncate(disc)
