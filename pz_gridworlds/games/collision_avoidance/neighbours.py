"""The default observation: an agent's own numbers, and a row for each neighbour."""

from __future__ import annotations

import math

from pz_gridworlds.engine import Numbers, Span, kernel, part
from pz_gridworlds.engine.plane import distance, wrap

from .rules import is_learning
from .state import Disc, Plane

OWN_NUMBERS, ROW_NUMBERS = 6, 7
_HANDFUL, FEW = 5, 16  # between these numbers of discs, counting sorts them quickest
_LAST_KEY = 2**31 - 1
# What `w.sightings` holds for each other disc, while one disc's neighbours are being sorted.
X, Y, GAP, CENTIMETRES, TIME, SIGHTING_NUMBERS = range(6)


@kernel
def vector(w: Plane, disc: Disc, out: Numbers) -> None:
    """In the ego frame, x points at the goal."""
    to_x, to_y = disc.gx - disc.px, disc.gy - disc.py
    to_goal = distance(to_x, to_y)
    scale = 1 / to_goal if to_goal > 1e-8 else 1.0
    axis_x, axis_y = to_x * scale, to_y * scale
    out[3] = wrap(disc.heading - math.atan2(to_y, to_x))  # slow, so it gets a head start
    count = choose_neighbours(w, disc, axis_x, axis_y, (len(out) - OWN_NUMBERS) // ROW_NUMBERS)

    out[0] = 1.0 if is_learning(disc) else 0.0
    out[1] = count
    out[2] = to_goal
    out[4] = disc.pref_speed
    out[5] = disc.radius
    for row in range(count):
        other, at = w.agents[w.nearest[row]], OWN_NUMBERS + row * ROW_NUMBERS
        seen = _sighting(w, other.index)
        out[at] = seen[X]
        out[at + 1] = seen[Y]
        out[at + 2] = other.vx * axis_x + other.vy * axis_y
        out[at + 3] = other.vy * axis_x - other.vx * axis_y
        out[at + 4] = other.radius
        out[at + 5] = other.radius + disc.radius
        out[at + 6] = seen[GAP]
    for unused in range(OWN_NUMBERS + count * ROW_NUMBERS, len(out)):
        out[unused] = 0.0


@kernel
def choose_neighbours(w: Plane, disc: Disc, axis_x: float, axis_y: float, rows: int) -> int:
    """Put the most pressing neighbours in `w.nearest`, in listing order, and count them."""
    if _HANDFUL < len(w.by_x) <= min(rows + 1, FEW):
        count = _take_all(w, disc, axis_x, axis_y)
    else:
        count = _take_nearest(w, disc, axis_x, axis_y, rows)
    if disc.options.order != "closest_first":
        for place in range(count):
            insert(w, w.nearest[place], place, -1)
    return count


@kernel
def _take_all(w: Plane, disc: Disc, axis_x: float, axis_y: float) -> int:
    """Counting puts them nearly in order without branches, and so leaves `insert` little to do."""
    keys, count = w.sort_keys, 0
    for slot in range(FEW):
        keys[slot] = _LAST_KEY
    for rank in range(len(w.by_x) - 1):
        other = w.agents[w.by_x[rank + (rank >= disc.rank)]]
        apart = distance(other.px - disc.px, other.py - disc.py)
        if apart <= disc.options.sensing_horizon:
            gap = _note(w, disc, other, apart, axis_x, axis_y)
            keys[count] = int(min(gap, 1000.0) * 1000) * 256 + other.index
            count += 1
    for slot in range(count):
        place = 0
        for rival in range(FEW):
            place += keys[rival] < keys[slot]
        w.nearest[place] = keys[slot] & 255
    for place in range(1, count):
        insert(w, w.nearest[place], place, 1)
    return count


@kernel
def _sighting(w: Plane, index: int) -> Span[float]:
    return part(w.sightings, index * SIGHTING_NUMBERS, SIGHTING_NUMBERS)


@kernel
def _note(w: Plane, disc: Disc, other: Disc, apart: float, axis_x: float, axis_y: float) -> float:
    """Write the other's sighting, and give its gap."""
    dx, dy, seen = other.px - disc.px, other.py - disc.py, _sighting(w, other.index)
    seen[X], seen[Y] = dx * axis_x + dy * axis_y, dy * axis_x - dx * axis_y
    seen[GAP] = gap = apart - disc.radius - other.radius
    seen[CENTIMETRES] = round(gap * 100)
    seen[TIME] = time_to_impact(disc, other) if disc.options.order == "time_to_impact" else 0.0
    return gap


@kernel
def _take_nearest(w: Plane, disc: Disc, axis_x: float, axis_y: float, rows: int) -> int:
    by_impact = disc.options.order == "time_to_impact"
    horizon = reach = disc.options.sensing_horizon
    count = 0
    for step in (-1, 1):
        rank = disc.rank + step
        while rows > 0 and 0 <= rank < len(w.by_x):
            other = w.agents[w.by_x[rank]]
            rank += step
            dx, dy = other.px - disc.px, other.py - disc.py
            if abs(dx) > reach:
                break
            apart = distance(dx, dy)
            if apart > reach:
                continue
            _note(w, disc, other, apart, axis_x, axis_y)
            insert(w, other.index, count, 1)
            count = min(count + 1, rows)
            if count == rows and not by_impact:  # nobody much further off can get a row
                worst = _sighting(w, w.nearest[count - 1])[GAP]
                reach = min(horizon, worst + disc.radius + w.largest_radius + 0.011)
    return count


@kernel
def insert(w: Plane, index: int, place: int, sign: int) -> None:
    """Into the sorted start of `w.nearest`. Time and gap run by `sign`; the rest ascend."""
    new = _sighting(w, index)
    while place > 0:
        before = w.nearest[place - 1]
        old = _sighting(w, before)
        if old[TIME] != new[TIME]:
            is_ahead = sign * old[TIME] < sign * new[TIME]
        elif old[CENTIMETRES] != new[CENTIMETRES]:
            is_ahead = sign * old[CENTIMETRES] < sign * new[CENTIMETRES]
        else:
            is_ahead = old[Y] < new[Y] or (old[Y] == new[Y] and before < index)
        if is_ahead:
            break
        w.nearest[place] = before
        place -= 1
    w.nearest[place] = index


@kernel
def time_to_impact(disc: Disc, other: Disc) -> float:
    x, y = other.px - disc.px, other.py - disc.py
    vx, vy = other.vx - disc.vx, other.vy - disc.vy
    clearance = x * x + y * y - (disc.radius + other.radius) ** 2
    if clearance <= 0:
        return 0.0
    closing = -(x * vx + y * vy)
    discriminant = closing * closing - (vx * vx + vy * vy) * clearance
    if closing <= 0 or discriminant < 0:
        return math.inf
    return clearance / (closing + math.sqrt(discriminant))
