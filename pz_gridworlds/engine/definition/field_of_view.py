"""How far an agent's senses go, which bounds what a person in its seat is shown."""

from __future__ import annotations

import math
from typing import NamedTuple


class FieldOfView(NamedTuple):
    """So many cells `in_front` of an agent, `behind` it and to each `side`.

    With `rotate`, its front is the way that it faces, and otherwise up. With `at`, it is seen from
    that row and column instead. On the plane the numbers are metres, and three equal ones make a
    circle. There, a `fan` of rays has a direction from the heading and a span, and walls stop it.
    """

    in_front: float
    behind: float
    side: float
    rotate: bool = False
    at: tuple[int, int] | None = None
    fan: tuple[float, float] | None = None

    @classmethod
    def around(cls, distance: float | None) -> FieldOfView:
        """Returns the same `distance` every way. None is without a limit."""
        far = math.inf if distance is None else distance
        return cls(far, far, far)


EVERYTHING = FieldOfView.around(None)
