"""What a warehouse's things look like."""

from __future__ import annotations

from pz_gridworlds.engine import Block, Drawing, Kind, Look, Polygon, basic_kinds, scenery

from .state import BAY

_RACK, _CARTON, _WANTED, _GREEN = (96, 104, 120), (186, 164, 132), (250, 190, 20), (0, 140, 100)
_MARKING = (
    Block((255, 255, 255), -0.9, -0.9, 0.9, 0.9),
    Block((216, 220, 224), -0.8, -0.8, 0.8, 0.8),
)
_CORNERS = [(x, y) for x in (-0.68, 0.06) for y in (-0.68, 0.06)]
_ARROW = ((-0.18, -0.6), (0.18, -0.6), (0.18, 0), (0.5, 0), (0, 0.62), (-0.5, 0), (-0.18, 0))


def _rack(frame: tuple[int, int, int], carton: tuple[int, int, int]) -> Drawing:
    """From above, with four cartons on it."""
    cartons = (Block(carton, x, y, x + 0.62, y + 0.62, 0.06) for x, y in _CORNERS)
    tapes = (Block(frame, x + 0.28, y, x + 0.34, y + 0.24) for x, y in _CORNERS)
    return Block(frame, -0.84, -0.84, 0.84, 0.84, 0.14), *cartons, *tapes


def _shelf(name: str, colour: tuple[int, int, int], letter: str, drawing: Drawing) -> Kind:
    return Kind(
        name, colour, letter=letter, lies_on=BAY, managed=True, carried=True, drawing=drawing
    )


LOOK = Look(
    (
        *basic_kinds(
            floor=scenery.tiles((216, 220, 224)), wall=scenery.panels((70, 76, 88), (240, 196, 40))
        ),
        Kind("bay", (214, 208, 194), letter="x", managed=True, drawing=_MARKING),
        Kind(
            "goal",
            _GREEN,
            letter="g",
            managed=True,
            drawing=(Block(_GREEN), Polygon((255, 255, 255), _ARROW)),
        ),
        _shelf("shelf", (140, 124, 104), "s", _rack(_RACK, _CARTON)),
        _shelf("requested", _WANTED, "R", _rack(_GREEN, _WANTED)),
    )
)
