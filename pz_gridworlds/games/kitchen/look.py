"""What a kitchen's things look like."""

from __future__ import annotations

from pz_gridworlds.engine import Block, Dot, Drawing, Kind, Look, Polygon, basic_kinds, scenery

from .state import COUNTER

_WOOD, _DARK_WOOD, _IRON, _STEEL = (196, 150, 100), (150, 106, 64), (52, 56, 66), (168, 176, 188)
_SKIN, _DARK_SKIN, _SPROUT = (240, 196, 70), (190, 132, 30), (70, 150, 70)
_CHINA, _RIM, _BROTH, _FLAME = (255, 255, 255), (120, 150, 190), (222, 110, 36), (240, 70, 30)
_IN_A_POT = ((-0.24, 0.12), (0.24, 0.12), (0, -0.24))


def _onion(x: float = 0, y: float = 0.1, size: float = 0.5) -> Drawing:
    def at(*points: tuple[float, float]) -> tuple[tuple[float, float], ...]:
        return tuple((x + size * across, y + size * down) for across, down in points)

    return (
        Polygon(_SPROUT, at((-0.12, -1), (-0.4, -1.65), (0, -1.35), (0.35, -1.7), (0.12, -1))),
        Dot(_DARK_SKIN, x, y, size),
        Polygon(_DARK_SKIN, at((-0.7, -0.7), (0, -1.3), (0.7, -0.7))),
        Dot(_SKIN, x, y, 0.86 * size),
        Polygon(_SKIN, at((-0.58, -0.62), (0, -1.1), (0.58, -0.62))),
        Polygon(_DARK_SKIN, at((0, -1), (-0.42, 0), (-0.1, 0.85), (-0.3, 0))),
        Polygon(_DARK_SKIN, at((0, -1), (0.42, 0), (0.1, 0.85), (0.3, 0))),
    )


def _dish(x: float = 0, y: float = 0, size: float = 0.7) -> Drawing:
    rings = ((_RIM, 1), (_CHINA, 0.92), ((214, 222, 234), 0.66), (_CHINA, 0.58))
    return tuple(Dot(colour, x, y, share * size) for colour, share in rings)


def _pieces(count: int, spread: float = 1) -> Drawing:
    return tuple(Dot(_SKIN, x * spread, y * spread, 0.13 * spread) for x, y in _IN_A_POT[:count])


def _soup(onions: int) -> Drawing:
    return *_dish(), Dot(_BROTH if onions == 3 else (226, 190, 140), 0, 0, 0.5), *_pieces(onions)


def _pot(*contents: Dot | Block | Polygon, under: Drawing = ()) -> Drawing:
    stove = Block(_IRON, -0.92, -0.92, 0.92, 0.92, 0.16)
    handles = Block(_STEEL, -0.9, -0.13, 0.9, 0.13, 0.1)
    return stove, *under, handles, Dot(_STEEL, 0, 0, 0.7), Dot((88, 94, 108), 0, 0, 0.58), *contents


def _raw(count: int) -> Drawing:
    return _pot(*(part for x, y in _IN_A_POT[:count] for part in _onion(x, y + 0.08, 0.21)))


_FLAMES = tuple(
    Polygon(_FLAME, ((0.88 * x, 0.88 * y), (0.7 * x, 0.2 * y), (0.2 * x, 0.7 * y)))
    for x in (-1, 1)
    for y in (-1, 1)
)
_TOP = Block(_DARK_WOOD), Block(_WOOD, -0.96, -0.96, 0.96, 0.96, 0.08)
_CRATE = (
    Block(_DARK_WOOD, -0.86, -0.86, 0.86, 0.86, 0.12),
    Block((110, 76, 44), -0.74, -0.74, 0.74, 0.74),
)
_ONIONS = *_CRATE, *_onion(0, -0.2, 0.3), *_onion(-0.36, 0.36, 0.3), *_onion(0.36, 0.36, 0.3)
_DISHES = *_dish(0, 0.22, 0.64), *_dish(0, 0, 0.64), *_dish(0, -0.22, 0.64)
_HATCH = (  # a waiter's bell, on a green mat
    Block((0, 140, 100), -0.92, -0.92, 0.92, 0.92, 0.16),
    Dot(_CHINA, 0, -0.42, 0.11),
    Dot(_CHINA, 0, 0.2, 0.54),
    Block((0, 140, 100), -0.7, 0.22, 0.7, 0.85),
    Block(_CHINA, -0.7, 0.3, 0.7, 0.44, 0.06),
)


def _fixture(
    name: str, colour: tuple[int, int, int], letter: str, drawing: Drawing, carried: bool = False
) -> Kind:
    return Kind(
        name,
        colour,
        "fill",
        letter,
        lies_on=COUNTER,
        managed=True,
        blocks=True,
        carried=carried,
        drawing=drawing,
    )


_POTS = (_pot(), _raw(1), _raw(2), _raw(3))
LOOK = Look(
    (
        *basic_kinds(floor=scenery.tiles((240, 236, 226)), wall=scenery.bricks((190, 190, 196))),
        Kind("counter", _WOOD, letter="X", managed=True, blocks=True, drawing=_TOP),
        _fixture("onions", _DARK_SKIN, "O", _ONIONS),
        _fixture("dishes", _RIM, "D", _DISHES),
        _fixture("hatch", (0, 140, 100), "S", _HATCH),
        *(
            _fixture(f"pot_{k}" if k else "pot", (52 + 35 * k, 56 + 30 * k, 66), "Pabc"[k], drawing)
            for k, drawing in enumerate(_POTS)
        ),
        _fixture(
            "pot_cooking", (200, 40, 30), "C", _pot(Dot((170, 70, 30), 0, 0, 0.58), under=_FLAMES)
        ),
        _fixture(
            "pot_ready",
            (120, 220, 60),
            "R",
            _pot(
                Dot(_BROTH, 0, 0, 0.58), *_pieces(3, 1.2), under=(Dot((120, 220, 60), 0, 0, 0.88),)
            ),
        ),
        _fixture("onion", _SKIN, "o", _onion(), carried=True),
        _fixture("dish", _CHINA, "d", _dish(), carried=True),
        _fixture("soup_1", (236, 206, 170), "s", _soup(1), carried=True),
        _fixture("soup_2", (230, 166, 110), "s", _soup(2), carried=True),
        _fixture("soup", _BROTH, "s", _soup(3), carried=True),
    )
)
