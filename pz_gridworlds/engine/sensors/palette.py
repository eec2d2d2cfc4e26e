"""Tables from kinds of cell to pixel values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.simd import TABLE
from ..definition.look import OUTSIDE, Colour, Look, agent_colour, lightened

SELF, TEAM_MATE, OTHER = range(3)
_LUMA = (0.299, 0.587, 0.114)


def kind_colours(look: Look, num_colours: int) -> list[Colour]:
    """Every kind's colour. No agent shares one with anything else."""
    colours = [kind.colour for kind in look.kinds]
    for index in range(num_colours):
        for pose in look.poses:
            own = lightened(agent_colour(index), pose.lighten)
            red, green, blue = (
                (2 * a + b) // 3 for a, b in zip(own, pose.tint or own, strict=True)
            )
            while (red, green, blue) in colours:
                blue = (blue + 1) % 256
            colours.append((red, green, blue))
    return colours


def grey_levels(colours: Sequence[Colour]) -> list[int]:
    """Luminance, moved to the nearest free level where two colours would share one."""
    levels: dict[Colour, int] = {}
    free = list(range(255, -1, -1))
    for colour in dict.fromkeys(colours):
        luminance = np.dot(colour, _LUMA)
        levels[colour] = free.pop(int(np.abs(np.array(free) - luminance).argmin()))
    return [levels[colour] for colour in colours]


def make_palette(look: Look, num_colours: int, mode: str, padding: int | None) -> NDArray[np.uint8]:
    """Shaped (channels, kinds)."""
    if mode == "symbolic":
        return np.arange(TABLE, dtype=np.uint8)[None]
    colours = kind_colours(look, num_colours)
    values = np.array(colours if mode == "rgb" else grey_levels(colours), np.uint8)
    if padding is not None:
        values[OUTSIDE] = padding
    values = values.reshape(len(colours), -1).T
    return np.pad(values, ((0, 0), (0, TABLE - len(colours))))


def relative_palette(
    palette: NDArray[np.uint8], look: Look, teams: Sequence[int], viewer: int
) -> NDArray[np.uint8]:
    """The viewer gets agent 0's colours, its team-mates agent 1's, and the rest agent 2's."""
    source = np.arange(TABLE)
    first, poses = len(look.kinds), len(look.poses)
    for agent, team in enumerate(teams):
        relation = SELF if agent == viewer else TEAM_MATE if team == teams[viewer] else OTHER
        start = first + agent * poses
        source[start : start + poses] = first + relation * poses + np.arange(poses)
    return palette[:, source]
