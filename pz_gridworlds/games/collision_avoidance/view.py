"""What a camera sees: the plane, and the viewer's own goal."""

from __future__ import annotations

from pz_gridworlds.engine import Lens, kernel
from pz_gridworlds.engine.plane import in_view, show_discs, show_spot, show_walls

from .state import Disc, Plane

GOAL = 3


@kernel
def view(w: Plane, disc: Disc, lens: Lens) -> None:
    """A goal out of sight is drawn on the border, in its direction."""
    show_walls(w, disc, lens)
    ahead, aside = in_view(w, disc, lens, disc.gx, disc.gy)
    if not lens.pinned:
        room_ahead = lens.in_front if ahead > 0 else lens.height - 1 - lens.in_front
        shrink = min(room_ahead / max(abs(ahead), 1e-9), lens.side / max(abs(aside), 1e-9), 1.0)
        ahead, aside = ahead * shrink, aside * shrink
    show_spot(lens, ahead, aside, 0.0, GOAL)
    show_discs(w, disc, lens)
