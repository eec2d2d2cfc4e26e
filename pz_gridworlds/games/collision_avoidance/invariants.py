"""What holds in every position of collision avoidance."""

from __future__ import annotations

import math
from itertools import combinations

from pz_gridworlds.engine.plane import gap

from .state import Plane


def _no_active_disc_touches(w: Plane) -> bool:
    """A scene, or a caller that moves discs itself, may overlap them until the next step."""
    discs = [disc for disc in w.agents if disc.on_board and disc.options.dynamics != "external"]
    return w.time == 0 or all(
        gap(a, b) > -1e-9 for a, b in combinations(discs, 2) if "active" in (a.status, b.status)
    )


INVARIANTS = {
    "no active disc touches another": _no_active_disc_touches,
    "only active discs play on": lambda w: all(
        d.finished or d.status == "active" for d in w.agents
    ),
    "every heading is within ±π": lambda w: all(abs(d.heading) <= math.pi for d in w.agents),
}
