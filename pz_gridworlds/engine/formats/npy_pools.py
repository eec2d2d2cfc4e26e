"""Pools of maps from `.npy` files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation.files import PathLike, checked_path
from .legend import SPAWN, Legend
from .maps import MAX_POOL_CELLS, NpyPool, Pool, check_pool_size


def read_npy_pool(pool: NpyPool, legend: Legend) -> Pool:
    paths = {legend.wall: pool.walls, SPAWN: pool.spawns}
    if pool.apples is not None:
        if legend.site not in legend.ground:
            raise ValueError("This game has no sites, so its pools take no apples file")
        paths[legend.site] = pool.apples
    layers = {letter: _open_npy(path) for letter, path in paths.items()}
    shapes: Sequence[tuple[int, ...]] = [layer.shape for layer in layers.values()]
    if len(set(shapes)) > 1:
        raise ValueError(f"A pool's files must have one shape, but these have {shapes}")
    available, _, height, width = shapes[0]
    count = pool.n_maps or available
    if count > available:
        raise ValueError(f"n_maps is {count}, but the pool has only {available} maps")
    check_pool_size(count, height, width)

    letters = np.full((count, height, width), ord(legend.floor), np.uint8)
    for letter, layer in layers.items():
        cells = layer[:count, 0]
        if not np.isin(cells, (0, 1)).all():
            raise ValueError(f"{os.fspath(paths[letter])!r} must hold only zeros and ones")
        if len(clashes := np.argwhere((cells == 1) & (letters != ord(legend.floor)))):
            index, row, col = clashes[0]
            raise ValueError(f"Map {index} of the pool has two things at [{row}, {col}]")
        letters[cells == 1] = ord(letter)
    return Pool([[row.tobytes().decode() for row in plan] for plan in letters])


def _open_npy(path: PathLike) -> NDArray[Any]:
    """Mapped, so that a header that claims a huge array allocates nothing."""
    file = checked_path(path, "pool", 8 * MAX_POOL_CELLS)
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(file, mode="r")
    except Exception as error:  # NumPy's header parser raises many kinds
        raise ValueError(f"{str(file)!r} is not a .npy file of numbers: {error}") from error
    if array.ndim != 4 or array.shape[1] != 1 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{str(file)!r} must hold numbers shaped (maps, 1, height, width), "
            f"not {array.dtype} {array.shape}"
        )
    return array
