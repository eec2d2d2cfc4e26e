"""The values that `map=` takes, besides a name, a path or a list of rows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from ...foundation import checks
from ...foundation.files import PathLike
from ...foundation.settings import Probability, Range, Settings

Rows = tuple[str, ...]
MAX_POOL_CELLS = 2**26


@dataclass(frozen=True)
class Pool(Settings):
    """Several `maps` of one size. Each world draws one for each episode."""

    maps: Sequence[Any]

    def __post_init__(self) -> None:
        if not checks.sequence("A pool's maps", self.maps):
            raise ValueError("A pool needs at least one map")
        object.__setattr__(self, "maps", tuple(self.maps))


@dataclass(frozen=True)
class NpyPool(Settings):
    """A pool from `.npy` files of zeros and ones, each shaped (maps, 1, height, width).

    Attributes:
        walls: The file of walls.
        spawns: The file of spawn points.
        apples: Any file of sites.
        n_maps: Keeps only the first maps.
    """

    walls: PathLike
    spawns: PathLike
    apples: PathLike | None = None
    n_maps: Annotated[int | None, Range(1, MAX_POOL_CELLS)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for path in (self.walls, self.spawns, "" if self.apples is None else self.apples):
            if not isinstance(path, str | os.PathLike):
                raise TypeError(f"NpyPool takes paths of .npy files, not {checks.shown(path)}")


@dataclass(frozen=True)
class Maze(Settings):
    """A new random maze for every episode. Walls grow by random walks, and never cut the floor.

    Attributes:
        height: Its rows, with the border.
        width: Its columns.
        num_respawns: How many spawn points it has.
        complexity: Each walk has ⌊complexity × 5 × (height + width)⌋ hops of two cells.
        density: There are ⌊density × (height // 2) × (width // 2)⌋ walks.
        min_respawn_separation: Spawn points are further apart than this, where they can be.
        apple_patches: How many patches of sites it has.
        patch_radius: A patch covers the free floor within this many steps of a cell.
    """

    height: Annotated[int, Range(5, checks.MAX_MAP_SIDE)] = 9
    width: Annotated[int, Range(5, checks.MAX_MAP_SIDE)] = 9
    _: KW_ONLY
    num_respawns: Annotated[int, Range(1, 1000)] = 4
    complexity: Probability = 0.025
    density: Probability = 0.5
    min_respawn_separation: Annotated[int, Range(0, checks.MAX_MAP_SIDE)] = 2
    apple_patches: Annotated[int, Range(0, 1000)] = 0
    patch_radius: Annotated[int, Range(0, 16)] = 2

    @property
    def most_walls(self) -> int:
        """Inside the border."""
        walks = int(self.density * (self.height // 2) * (self.width // 2))
        return walks * (1 + 2 * int(self.complexity * 5 * (self.height + self.width)))


def check_size(height: int, width: int) -> None:
    if not (1 <= height <= checks.MAX_MAP_SIDE and 1 <= width <= checks.MAX_MAP_SIDE):
        raise ValueError(
            f"The map is {height} × {width}, but each side must be 1 to {checks.MAX_MAP_SIDE} cells"
        )


def check_pool_size(count: int, height: int, width: int) -> None:
    check_size(height, width)
    if count * height * width > MAX_POOL_CELLS:
        raise ValueError(f"A pool holds at most {MAX_POOL_CELLS:,} cells. Use fewer maps.")
