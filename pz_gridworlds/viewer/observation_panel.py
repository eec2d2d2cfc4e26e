"""Shows what one agent observes, through sensors of the viewer's own."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.definition.look import FLOOR_COLOUR, WALL_COLOUR, agent_colour
from ..engine.definition.observations import each
from ..engine.runtime.simulation import Simulation
from ..engine.sensors.base import Sensor
from ..engine.sensors.images import ImageSensor
from ..engine.sensors.numbers import Vector
from ..engine.sensors.observer import Observer
from ..engine.sensors.palette import make_palette
from .style import FAINT_INK, PAPER, RULE, cut_to_fit, fitted, write

Readings = dict[str, tuple[Sensor, NDArray[Any]]]
_CAPTION = 18
_LABELLED_ROW = 46  # pixels, at most


class ObservationPanel:
    """Of a stack it shows the newest frame, since it may not have seen the earlier ones."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._observer: Observer | None = None
        self._made_for: Any = None
        self._kind_colours = make_palette(sim.game.look, sim.num_colours, "rgb", None).T

    def read(self, world: int, seat: int) -> Readings:
        sim, roster = self._sim, self._sim.roster
        if self._observer is None or self._made_for != (seat, sim.options):
            unstacked = each(_unstacked, roster.sensors[roster.role_of[seat]])
            self._observer = Observer(sim.mount, unstacked, [seat])
            self._made_for = seat, sim.options
        arrays = self._observer.read(range(world, world + 1))
        pairs = zip(self._observer.sensors.items(), arrays, strict=True)
        return {name: (sensor, array[0, 0]) for (name, sensor), array in pairs}

    def draw(
        self, surface: pygame.Surface, room: pygame.Rect, readings: Readings, seat: int
    ) -> None:
        """One above another."""
        is_picture = [isinstance(sensor, ImageSensor) for sensor, _ in readings.values()]
        share, top = room.height / (len(readings) + sum(is_picture)), room.top
        for (name, (sensor, values)), doubled in zip(readings.items(), is_picture, strict=True):
            height = min(share * (1 + doubled), room.width + _CAPTION if doubled else math.inf)
            slot = pygame.Rect(room.left, top, room.width, height - _CAPTION - 4)
            if slot.height < 4:
                return
            if parts := self._parts(sensor, seat):
                _draw_labelled_bars(surface, slot, values.astype(float), parts)
            elif values.ndim == 1:
                _draw_bars(surface, slot, values.astype(float))
            else:
                slot = self._draw_picture(surface, slot, sensor, values)
            pygame.draw.rect(surface, RULE, slot.inflate(2, 2), 1)
            caption = f"{cut_to_fit(name, 12, 110)}: {' x '.join(map(str, values.shape))}"
            top = (
                write(
                    surface, caption, 12, FAINT_INK, midtop=(slot.centerx, slot.bottom + 2)
                ).bottom
                + 5
            )

    def _parts(self, sensor: Sensor, seat: int) -> dict[str, slice]:
        sim, roster = self._sim, self._sim.roster
        options = sim.options.for_role(roster.roles[roster.role_of[seat]])
        return sim.game.vector_parts(options) if isinstance(sensor, Vector) else {}

    def _draw_picture(
        self, surface: pygame.Surface, slot: pygame.Rect, sensor: Sensor, values: NDArray[Any]
    ) -> pygame.Rect:
        if not isinstance(sensor, ImageSensor):
            shares = _side_by_side(values.astype(float))[..., None]
            pixels = FLOOR_COLOUR + shares.clip(0, 1) * np.subtract(WALL_COLOUR, FLOOR_COLOUR)
        elif sensor.mode == "symbolic":
            pixels = self._kind_colours[values[..., 0]]
        else:
            pixels = np.broadcast_to(values, (*values.shape[:2], 3))
        height, width = pixels.shape[:2]
        rect = fitted((width, max(height, width / 5)), slot)
        rect.top = slot.top
        picture = pygame.surfarray.make_surface(pixels.astype(np.uint8).swapaxes(0, 1))
        surface.blit(pygame.transform.scale(picture, rect.size), rect)
        return rect


def _unstacked(sensor: Any) -> Any:
    return replace(sensor, stack=1) if hasattr(sensor, "stack") else sensor


def _side_by_side(values: NDArray[Any]) -> NDArray[Any]:
    """An array's planes as the tiles of one picture, each as shares of its greatest value."""
    planes = np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
    planes = planes / np.abs(planes).max(axis=(1, 2), keepdims=True).clip(1e-30)
    if len(planes) == 1:
        return np.asarray(planes[0])
    across = math.ceil(math.sqrt(len(planes) * values.shape[0] / values.shape[1]))
    planes = np.pad(planes, ((0, -len(planes) % across), (0, 1), (0, 1)), constant_values=0.15)
    return np.block([list(row) for row in planes.reshape(-1, across, *planes.shape[1:])])[:-1, :-1]


def _draw_labelled_bars(
    surface: pygame.Surface, slot: pygame.Rect, values: NDArray[Any], parts: dict[str, slice]
) -> None:
    """A row for each part: its name, and its bars beneath, or beside if the rows are low."""
    height = min(slot.height // len(parts), _LABELLED_ROW)
    slot.height, size = height * len(parts), min(height - 2, 11)
    for place, (name, numbers) in enumerate(parts.items()):
        row = pygame.Rect(slot.left + 4, slot.top + place * height + 1, slot.width - 8, height - 3)
        if size < 6 or not len(values[numbers]):
            continue
        label = write(surface, name, size, topleft=row.topleft)
        left, top = (row.left, label.bottom) if height > 30 else (row.right - 66, row.top)
        surface.fill(PAPER, bars := pygame.Rect(left, top, row.right - left, row.bottom - top))
        _draw_bars(surface, bars, values[numbers])


def _draw_bars(surface: pygame.Surface, slot: pygame.Rect, values: NDArray[Any]) -> None:
    slot.height = min(slot.height, slot.width // 2)
    low, high = min(float(values.min()), 0), max(float(values.max()), 1)
    unit, width = slot.height / (high - low), slot.width / len(values)
    zero = slot.top + high * unit
    surface.fill(RULE, (slot.left, zero, slot.width, 1))
    for index, value in enumerate(values.tolist()):
        bar = (
            slot.left + index * width,
            zero - max(value, 0) * unit,
            max(width - 1, 1),
            abs(value) * unit,
        )
        surface.fill(agent_colour(0), bar)
