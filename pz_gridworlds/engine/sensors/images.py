"""`Camera` and `Overhead`: the sensors that give pictures."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np
from gymnasium import spaces

from ...foundation import checks
from ...foundation.settings import Range
from ..core import permutes
from ..core.simd import BLOCK, LANES, TABLE
from ..definition.game import Game
from ..definition.look import WALL
from ..definition.options import Options
from . import pixels
from .base import Mount, Reader, Sensor, StackDepth
from .gpu_pixels import gpu_works
from .palette import make_palette, relative_palette

Reach: TypeAlias = Annotated[int, Range(0, checks.MAX_VIEW_REACH)]
_MOST_WOVEN = 8  # a deeper stack would take long to compile


@dataclass(frozen=True)
class ImageSensor(Sensor):
    """A sensor that gives a picture of uint8, shaped (height, width, channels).

    Attributes:
        mode: `rgb` has three channels, `grey` one, and `symbolic` one with each cell's kind.
        scale: The pixels along each side of a cell.
        stack: How many frames lie side by side along the channels, the oldest first.
    """

    _: KW_ONLY
    mode: Literal["rgb", "grey", "symbolic"] = "rgb"
    scale: Annotated[int, Range(1, 64)] = 1
    stack: StackDepth = 1

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint8

    @property
    def channels(self) -> int:
        return 3 if self.mode == "rgb" else 1

    def window(self, game: Game, options: Options) -> dict[str, int]:
        """The `Lens` fields that say which cells are in view."""
        raise NotImplementedError

    def shape(self, game: Game, options: Options) -> tuple[int, ...]:
        window = self.window(game, options)
        height, width = window["height"] * self.scale, window["width"] * self.scale
        if max(height, width) > checks.MAX_IMAGE_SIDE:
            raise ValueError(
                f"{self} gives {height} × {width} pixels; "
                f"the limit is {checks.MAX_IMAGE_SIDE} a side"
            )
        return height, width, self.channels * self.stack

    def space(self, game: Game, options: Options) -> spaces.Box:
        return spaces.Box(0, 255, self.shape(game, options), np.uint8)

    def attach(self, mount: Mount, seats: list[int]) -> Reader:
        return ImageReader(mount, self, seats)


@dataclass(frozen=True)
class Camera(ImageSensor):
    """A window of `in_front + behind + 1` rows and `2 * side + 1` columns.

    The agent is at `[in_front, side]`. With `rotate`, up is the way it faces. With
    `at=(row, col)` the window stays on that cell instead, and does not turn.
    `padding_value` is the grey level of what lies off the map.
    """

    in_front: Reach = 7
    behind: Reach = 7
    side: Reach = 7
    rotate: bool = True
    _: KW_ONLY
    at: tuple[int, int] | None = None
    padding_value: Annotated[int | None, Range(0, 255)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.at is not None:
            self._set("at", tuple(checks.sequence("A camera's cell", self.at, 2)))

    def window(self, game: Game, options: Options) -> dict[str, int]:
        window = {
            "height": self.in_front + self.behind + 1,
            "width": 2 * self.side + 1,
            "in_front": self.in_front,
            "side": self.side,
            "rotate": self.rotate and self.at is None,
        }
        if self.at is not None:
            window["pinned"] = True
            for name, value, size in zip(
                ("row", "col"), self.at, game.overhead_shape(options), strict=True
            ):
                window[name] = checks.whole_number(f"A pinned camera's {name}", value, 0, size - 1)
        return window


@dataclass(frozen=True)
class Overhead(ImageSensor):
    """The whole map."""

    def window(self, game: Game, options: Options) -> dict[str, int]:
        height, width = game.overhead_shape(options)
        return {"height": height, "width": width, "pinned": True}


@runtime_checkable
class HasCanvas(Protocol):
    """A game whose view may have a quicker form, for a processor with byte permutes."""

    def canvas_viewer(
        self, options: Options, window: dict[str, int], seats: int
    ) -> pixels.Viewer | None: ...


class ImageReader(Reader):
    def __init__(self, mount: Mount, sensor: ImageSensor, seats: list[int]) -> None:
        self._sensor, self._seats = sensor, seats
        look = mount.game.look
        window = sensor.window(mount.game, mount.options)
        cells = window["height"] * window["width"]
        frame = cells * sensor.channels
        is_plain = sensor.scale == sensor.stack == 1 and cells >= BLOCK
        woven = sensor.stack if cells >= LANES and sensor.stack <= _MOST_WOVEN else 1
        setup = window | {
            "channels": sensor.channels,
            "scale": sensor.scale,
            "stack": sensor.stack,
            "picture_size": frame * sensor.stack * sensor.scale**2,
            "first_agent": len(look.kinds),
            "poses": len(look.poses),
            "num_kinds": len(look.kinds) + mount.options.num_agents * len(look.poses),
            "kinds": cells + LANES * window["width"] + BLOCK,  # tiles and blocks overshoot
            "frame": max(cells, BLOCK) * sensor.channels,
            "line": window["width"] * sensor.scale * sensor.channels * sensor.stack + LANES,
            "history": frame * sensor.stack if sensor.stack > 1 else 0,
            "stacked": frame * sensor.stack,
            "palettes": (),
            "views": (),
            "palette": sensor.channels * TABLE,
        }
        if mount.on_device:
            works = gpu_works(
                mount.game, window["width"], sensor.channels, sensor.scale, sensor.stack
            )
            pictures = 0 if mount.game.column_view else mount.num_worlds * len(seats)
            setup["views"] = np.zeros(pictures * cells, np.uint8)
            super().__init__(mount, sensor, seats, works, pixels.Lens, setup)
        else:
            can_permute = mount.compiled and permutes.has_byte_permutes()
            viewer = pixels.Viewer(mount.game.view)
            if can_permute and isinstance(mount.game, HasCanvas):
                viewer = mount.game.canvas_viewer(mount.options, window, len(seats)) or viewer
            render = pixels.renderer(sensor.channels, is_plain, woven, can_permute)
            works = {pixels.picture_taker(viewer.view, viewer.prepare, render): 1}
            setup |= {"walls": np.full(cells + permutes.WIDE, WALL, np.uint8), **viewer.setup}
            super().__init__(mount, sensor, seats, works, viewer.lens, setup)
            for name, blank in viewer.blanks.items():
                self.stages[-1].jobs.spans[name][:] = blank
        self.refresh(mount)

    def refresh(self, mount: Mount) -> None:
        sensor = self._sensor
        padding = getattr(sensor, "padding_value", None)
        palettes = [make_palette(mount.game.look, mount.num_colours, sensor.mode, padding)]
        mode = mount.options.colour_mode
        if mode == "relative":
            teams = mount.teams
            palettes = [
                relative_palette(palettes[0], mount.game.look, teams, s) for s in self._seats
            ]
        lenses = self.stages[-1].jobs
        lenses.share("palettes", palettes)
        lenses.spans["palette"][:] = palettes[0].ravel()
        lenses.rows["as_kinds"] = sensor.mode == "symbolic" and mode == "fixed"
