"""The maps of ROS's map server: a YAML file that places an image in the world."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from ...foundation.checks import MAX_COORDINATE
from ...foundation.files import PathLike, read_text
from .wall_images import read_picture

_MAX_BYTES = 2**16
FINEST, _COARSEST = 0.01, 1.0  # the range of `map_resolution`


@dataclass(frozen=True, eq=False)
class RosMap:
    """Pixels run from the bottom left, which lies at `origin`. What is not free is wall."""

    free: NDArray[np.bool_]
    occupied: NDArray[np.bool_]  # as opposed to unknown
    resolution: float
    origin: complex
    turn: complex  # the direction of a row

    @classmethod
    def read(cls, path: PathLike) -> RosMap:
        import yaml

        text = read_text(path, "ROS map", _MAX_BYTES)
        try:
            fields = {"negate": 0, "free_thresh": 0.196, "occupied_thresh": 0.65, "mode": "scale"}
            fields |= checks.mapping("It", yaml.safe_load(text))
            checks.one_of("mode", fields["mode"], ("trinary", "scale"))
            image = Path(path).parent / str(fields["image"])
            resolution = _number("resolution", fields["resolution"], 1e-4, 100)
            x, y, yaw = (
                _number("origin", value, -MAX_COORDINATE, MAX_COORDINATE)
                for value in checks.sequence("origin", fields["origin"], 3)
            )
            negate, free, occupied = (
                _number(key, fields[key], 0, 1)
                for key in ("negate", "free_thresh", "occupied_thresh")
            )
        except (KeyError, TypeError, ValueError, RecursionError, yaml.YAMLError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"Cannot read the ROS map {str(path)!r}: {reason}") from error
        brightness = read_picture(image).colours[::-1].mean(axis=2, dtype=np.float32) / 255
        odds = brightness if negate else 1 - brightness
        turn = complex(math.cos(yaw), math.sin(yaw))
        return cls(odds < free, odds > occupied, resolution, complex(x, y), turn)

    def square(self, map_cells: int = 0, map_resolution: float = 0.0) -> dict[str, Any]:
        """The square around the origin that holds all that is known, as finely as fits."""
        reach = self._reach()
        needed = 2 * reach / (map_cells or checks.MAX_MAP_SIDE)
        finest = max(self.resolution, FINEST)
        scale = map_resolution or min(finest * max(math.ceil(needed / finest - 1e-6), 1), _COARSEST)
        cells = min(2 * max(math.ceil(reach / scale - 1e-6), 1), checks.MAX_MAP_SIDE)
        return {"map_cells": map_cells or cells, "map_resolution": scale}

    def check_fits(self, cells: int, scale: float) -> None:
        reach, half = self._reach(), cells * scale / 2
        if reach > half + 1e-6:
            own = self.square()
            remedy = "Pass " + " and ".join(f"{name}={value:g}" for name, value in own.items())
            if reach > checks.MAX_MAP_SIDE * _COARSEST / 2:
                remedy = "Move its origin nearer"
            raise ValueError(
                f"The ROS map reaches {reach:g} m from the origin, and would be cut off at "
                f"{half:g} m. {remedy}, or cut it off with lossy_map=True"
            )

    def walls_on(self, cells: int, scale: float) -> NDArray[np.bool_]:
        """A cell is wall if its centre is, or if it holds an occupied pixel, however thin."""
        along = (np.arange(cells) + 0.5 - cells / 2) * scale
        pixels = (along - 1j * along[:, None] - self.origin) / self.turn / self.resolution
        rows, cols = (np.floor(part).astype(int) for part in (pixels.imag, pixels.real))
        inside = _within(rows, cols, self.free.shape)
        walls = np.zeros((cells, cells), bool)
        walls[inside] = ~self.free[rows[inside], cols[inside]]

        for row in np.flatnonzero(self.occupied.any(axis=1)):
            places = self._place(row + 0.5, np.flatnonzero(self.occupied[row]) + 0.5) / scale
            rows, cols = (np.floor(cells / 2 + p).astype(int) for p in (-places.imag, places.real))
            inside = _within(rows, cols, walls.shape)
            walls[rows[inside], cols[inside]] = True
        return walls

    def _place(self, row: Any, col: Any) -> Any:
        return self.origin + (col + 1j * row) * self.resolution * self.turn

    def _reach(self) -> float:
        known = self.free | self.occupied
        rows, cols = (np.flatnonzero(known.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            raise ValueError("The ROS map has no pixel that is either free or occupied")
        corners = self._place(np.array([[rows[0]], [rows[-1] + 1]]), cols[[0, -1]] + [0, 1])
        return float(np.abs([corners.real, corners.imag]).max())


def _number(name: str, value: Any, low: float, high: float) -> float:
    """YAML takes 5e-2 for text, and `true` for a flag."""
    return checks.real_number(
        name, float(value) if isinstance(value, str | bool) else value, low, high
    )


def _within(rows: Any, cols: Any, shape: tuple[int, ...]) -> Any:
    return (rows >= 0) & (rows < shape[0]) & (cols >= 0) & (cols < shape[1])
