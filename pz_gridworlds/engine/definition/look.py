"""The kinds of thing that a game shows, and their colours."""

from __future__ import annotations

import colorsys
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

from .drawing import Drawing

Colour = tuple[int, int, int]
Shape = Literal["floor", "wall", "fill", "dot", "fruit", "water", "sludge", "beam", "glow", "star"]

# Every game's kinds start with these three.
FLOOR, WALL, OUTSIDE = range(3)

_HOLDING = "holding "
FLOOR_COLOUR = (245, 242, 235)
WALL_COLOUR = (74, 82, 98)
OUTSIDE_COLOUR = (28, 31, 38)

# From the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
_AGENT_COLOURS = (
    (0, 114, 178),
    (213, 94, 0),
    (204, 121, 167),
    (51, 34, 136),
    (230, 159, 0),
    (86, 180, 233),
    (136, 34, 85),
    (153, 153, 51),
)
_COLOUR_NAMES = ("blue", "orange", "pink", "indigo", "amber", "sky blue", "wine", "olive")
_LINE_COLOURS = (
    *_AGENT_COLOURS[:2],
    (0, 158, 115),
    *_AGENT_COLOURS[2:],
    (0, 0, 0),
    (140, 140, 140),
)


@dataclass(frozen=True)
class Kind:
    """Something that a cell can show. Its position in `Look.kinds` is its number.

    Where a cell holds several, sensors show the highest. It lies on ground of the kind
    `lies_on`, or is a `mark`. Its `letter` stands for it in maps and in text, and scenes
    list its cells, under `scene_key` if it has one. A `managed` kind is placed by the
    game's own code: maps do not know its letter, and scenes list it only by a key.

    Its `name` is for messages and scenes. Cameras show its `colour`, and the window its `shape`,
    or in its place a `drawing` of the game's own. No agent can enter ground that `blocks`, though
    beams pass over it. A `Carrier` can hold a kind that is `carried`.
    """

    name: str
    colour: Colour
    shape: Shape = "fill"
    letter: str = "?"
    scene_key: str | None = None
    lies_on: int = FLOOR
    mark: bool = False
    managed: bool = False
    _: KW_ONLY
    blocks: bool = False
    carried: bool = False
    drawing: Drawing = ()


class Pose(NamedTuple):
    """One way in which an agent covers a cell, with a `name`.

    `lighten` mixes its colour with white, or if negative with black. Any `tint` is mixed in too.
    """

    name: str
    lighten: float = 0.0
    tint: Colour | None = None


def basic_kinds(
    outside: Colour = OUTSIDE_COLOUR, *, floor: Drawing = (), wall: Drawing = ()
) -> tuple[Kind, ...]:
    """Returns the first three kinds of every look: floor, wall, and what lies off the map.

    The last has the colour `outside`. `floor` and `wall` are drawings for the window alone.
    """
    return (
        Kind("floor", FLOOR_COLOUR, "floor", ".", managed=True, drawing=floor),
        Kind("wall", WALL_COLOUR, "wall", "#", managed=True, drawing=wall),
        Kind("outside", outside, "floor", " ", managed=True),
    )


@dataclass(frozen=True)
class Look:
    """Agent `i` in pose `p` is kind number `len(kinds) + i * len(poses) + p`.

    A pose for each `carried` kind is added to those that are given. The window draws any `site`
    on each cell that has the legend's letter for sites.
    """

    kinds: tuple[Kind, ...]
    poses: tuple[Pose, ...] = (Pose("body"),)
    site: Drawing = ()

    def __post_init__(self) -> None:
        own = [pose for pose in self.poses if not pose.name.startswith(_HOLDING)]
        held = [Pose(_HOLDING + kind.name, tint=kind.colour) for kind in self.kinds if kind.carried]
        object.__setattr__(self, "poses", (*own, *held))

    @property
    def max_agents(self) -> int:
        return (256 - len(self.kinds)) // len(self.poses)


def agent_colour(index: int) -> Colour:
    """Returns the colour of an agent, or of a team, by its `index`."""
    if index < len(_AGENT_COLOURS):
        return _AGENT_COLOURS[index]
    hue = index * 0.381966 % 1  # the golden angle keeps neighbours apart
    red, green, blue = colorsys.hsv_to_rgb(hue, 0.55 + 0.2 * (index % 3), 0.85 - 0.25 * (index % 2))
    return round(red * 255), round(green * 255), round(blue * 255)


def colour_name(index: int) -> str:
    """For an agent or a team with this index."""
    return _COLOUR_NAMES[index] if index < len(_COLOUR_NAMES) else f"number {index}"


def line_colour(index: int) -> Colour:
    """For plots, in which nothing is reserved for apples or walls."""
    return _LINE_COLOURS[index] if index < len(_LINE_COLOURS) else agent_colour(index + 1)


def lightened(colour: Colour, amount: float) -> Colour:
    """Mixed with white, or for a negative amount with black."""
    target = 255 if amount > 0 else 0
    red, green, blue = (round(value + (target - value) * abs(amount)) for value in colour)
    return red, green, blue
