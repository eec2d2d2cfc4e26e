"""The start of an episode: who takes part, and where they start and aim."""

from __future__ import annotations

import math

from pz_gridworlds.engine import CALLER, below, kernel, random, terminate, truncate, uniform
from pz_gridworlds.engine.plane import covers_wall, distance

from .state import Disc, Plane
from .sweep import sort_by_x

CASE_COLUMNS = 6
_GROWTH = 1.01
_REJECTIONS_PER_GROWTH = 11
# In a growing square a conflict gets ever rarer, and the search for one might never end.
_TRIES_FOR_A_CONFLICT = 200


@kernel
def reset(w: Plane) -> None:
    if len(w.cases) > 0 and not w.scripted:
        take_case(w)
    elif not w.scripted:
        draw_population(w)

    for disc in w.agents:
        if disc.status != "absent":
            w.by_x.append(disc.index)
            draw_body(w, disc)
    place_all(w)
    for disc in w.agents:
        make_ready(w, disc)
    sort_by_x(w)


@kernel
def take_case(w: Plane) -> None:
    if w.case == 0:
        w.case = 1 + below(w, len(w.cases) // (CASE_COLUMNS * len(w.agents)))
    for disc in w.agents:
        at = ((w.case - 1) * len(w.agents) + disc.index) * CASE_COLUMNS
        disc.px, disc.py = w.cases[at], w.cases[at + 1]
        disc.gx, disc.gy = w.cases[at + 2], w.cases[at + 3]
        disc.pref_speed, disc.radius = w.cases[at + 4], w.cases[at + 5]
        disc.has_start = disc.has_goal = True
        if disc.radius == 0:  # this case has fewer agents than the largest
            disc.status = "absent"


@kernel
def draw_population(w: Plane) -> None:
    """Leave the last seats empty, and lend some of the others to bots. One learner stays."""
    o = w.options
    count = len(w.agents)
    if o.min_agents:
        count = o.min_agents + below(w, count - o.min_agents + 1)
    seats = learners = 0
    reserve = w.agents[0]
    for disc in w.agents:
        if disc.index >= count and (seats > 0 or disc.bot != CALLER):
            disc.status = "absent"
        elif disc.bot == CALLER:
            seats += 1
            reserve = disc if below(w, seats) == 0 else reserve
            draw = random(w)
            if draw < o.noncoop_share:
                disc.bot = w.noncoop_bot
            elif draw < o.noncoop_share + o.static_share:
                disc.bot = w.static_bot
            elif draw < o.noncoop_share + o.static_share + o.orca_share:
                disc.bot = w.orca_bot
            else:
                learners += 1
    if seats > 0 and learners == 0:
        reserve.bot = CALLER


@kernel
def draw_body(w: Plane, disc: Disc) -> None:
    o = disc.options
    if disc.radius == 0:
        disc.radius = uniform(w, o.min_radius, o.max_radius)
    if disc.pref_speed == 0:
        disc.pref_speed = o.min_speed + (o.max_speed - o.min_speed) * max(random(w), random(w))
    w.largest_radius = max(w.largest_radius, disc.radius)


@kernel
def place_all(w: Plane) -> None:
    o, count = w.options, len(w.by_x)
    draw = random(w)
    circle = o.generator == "circle" or (o.generator == "mixed" and draw < o.circle_share)
    swap = o.generator == "swap" or (o.generator == "mixed" and 1 - draw <= o.swap_share)
    for disc in w.agents:
        if disc.has_start or disc.has_goal:  # a pattern cannot be fitted round a scene
            circle = swap = False

    if not (circle or swap):
        half_side = uniform(w, 4.0, 5.0) if count < 5 else uniform(w, 6.0, 8.0)
        for index in w.by_x:
            half_side = place_in_square(w, w.agents[index], half_side)
        return

    radius = count / 2 + uniform(w, 0.0, 2.0)
    centre = (1 + count / 2 + uniform(w, 0.0, 2.0)) * (2 * below(w, 2) - 1) if swap else 0.0
    paired = min(count, 2) if swap else 0
    if swap:
        place_swapping_pair(w, paired)
    for place in range(paired, count):
        radius = place_on_circle(w, w.agents[w.by_x[place]], centre, radius)


@kernel
def place_in_square(w: Plane, disc: Disc, half_side: float) -> float:
    """The growth compounds from disc to disc. So a roomy square grows only if nothing fits."""
    roomy = (50 + 2 * len(w.by_x)) * max(w.largest_radius + w.options.start_gap, 1.0)
    tries = 0
    while not (disc.has_start and disc.has_goal):
        if half_side < roomy or tries > 2 * _TRIES_FOR_A_CONFLICT:
            half_side *= _GROWTH
        tries += 1
        if not disc.has_start:
            disc.px, disc.py = uniform(w, -half_side, half_side), uniform(w, -half_side, half_side)
        if not disc.has_goal:
            disc.gx, disc.gy = uniform(w, -half_side, half_side), uniform(w, -half_side, half_side)
        if distance(disc.gx - disc.px, disc.gy - disc.py) > half_side / 2 and fits(w, disc):
            if tries > _TRIES_FOR_A_CONFLICT or meets_someone(w, disc):
                disc.has_start = disc.has_goal = True
    return half_side


@kernel
def place_on_circle(w: Plane, disc: Disc, centre_y: float, radius: float) -> float:
    rejections = 0
    while True:
        angle = uniform(w, -math.pi, math.pi)
        x, y = radius * math.cos(angle), radius * math.sin(angle)
        disc.px, disc.py, disc.gx, disc.gy = x, centre_y + y, -x, centre_y - y
        if fits(w, disc):
            disc.has_start = disc.has_goal = True
            return radius
        rejections += 1
        if rejections % _REJECTIONS_PER_GROWTH == 0:
            radius *= _GROWTH


@kernel
def place_swapping_pair(w: Plane, count: int) -> None:
    """They move apart if walls, or radii beyond the usual, leave no room."""
    half_way, placed = uniform(w, 1.5, 3.5), 0
    while placed < count:
        disc = w.agents[w.by_x[placed]]
        disc.px = half_way if placed else -half_way
        disc.gx = -disc.px
        if fits(w, disc):
            disc.has_start = disc.has_goal = True
            placed += 1
        else:
            first = w.agents[w.by_x[0]]
            first.has_start = first.has_goal = False
            half_way, placed = half_way * _GROWTH, 0


@kernel
def fits(w: Plane, disc: Disc) -> bool:
    """Whether its new start and goal are clear of walls, and of the settled ones."""
    for index in w.by_x:
        other = w.agents[index]
        room = disc.radius + other.radius + w.options.start_gap
        if other.has_start > disc.has_start:
            if distance(other.px - disc.px, other.py - disc.py) < room:
                return False
        if other.has_goal > disc.has_goal:
            if distance(other.gx - disc.gx, other.gy - disc.gy) < room:
                return False
    if not disc.has_start and covers_wall(w, disc.px, disc.py, disc.radius):
        return False
    return disc.has_goal or not covers_wall(w, disc.gx, disc.gy, disc.radius)


@kernel
def meets_someone(w: Plane, disc: Disc) -> bool:
    """Whether driving straight would take it close to a settled disc, if there is any."""
    alone = True
    for index in w.by_x:
        other = w.agents[index]
        if other.has_start and other.has_goal:
            alone = False
            if closest_approach(disc, other) < disc.radius + other.radius + w.options.start_gap:
                return True
    return alone


@kernel
def closest_approach(a: Disc, b: Disc) -> float:
    """Between the centres of two discs that drive straight and park at their goals."""
    time_a = distance(a.gx - a.px, a.gy - a.py) / a.pref_speed
    time_b = distance(b.gx - b.px, b.gy - b.py) / b.pref_speed
    x, y = b.px - a.px, b.py - a.py
    closest = math.inf
    for time in (min(time_a, time_b), max(time_a, time_b)):  # each leg is a straight line
        done_a = time / time_a if time < time_a else 1.0
        done_b = time / time_b if time < time_b else 1.0
        dx = b.px + (b.gx - b.px) * done_b - a.px - (a.gx - a.px) * done_a - x
        dy = b.py + (b.gy - b.py) * done_b - a.py - (a.gy - a.py) * done_a - y
        along = min(max(-(x * dx + y * dy) / max(dx * dx + dy * dy, 1e-18), 0.0), 1.0)
        closest = min(closest, distance(x + along * dx, y + along * dy))
        x, y = x + dx, y + dy
    return closest


@kernel
def make_ready(w: Plane, disc: Disc) -> None:
    disc.on_board = disc.status != "absent"
    dx, dy = disc.gx - disc.px, disc.gy - disc.py
    if not disc.has_heading:
        at_random = w.options.initial_heading == "random" and not w.scripted
        disc.heading = uniform(w, -math.pi, math.pi) if at_random else math.atan2(dy, dx)
    if disc.on_board and not disc.has_budget:
        straight_time = (distance(dx, dy) - w.options.goal_radius) / disc.pref_speed
        disc.time_left = max(w.options.time_ratio * straight_time, w.options.dt)
    if disc.status == "timeout":
        truncate(disc)
    elif disc.status != "active":
        terminate(disc)
