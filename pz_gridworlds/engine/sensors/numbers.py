"""Sensors that give float32 numbers: `Vector`, and the base for games' own."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from ...foundation.hints import cached_by_class
from ..core.fields import Constant, Shared, Single
from ..core.kernels import kernel
from ..core.primitives import copy, fill, opener, part, span_of
from ..core.spans import Span
from ..definition.game import Game, Kernel
from ..definition.world import Agent, Numbers, World
from .base import Mount, Probe, Reader, Sensor, StackDepth, frames_to_drop

OFF_BOARD = 1.0


@dataclass(frozen=True)
class NumberSensor(Sensor):
    """Subclasses give one frame's space, and a kernel `(w, agent, sensor, out)`.

    A stack joins frames along the first axis. Values are clipped to the space.
    """

    _: KW_ONLY
    stack: StackDepth = 1

    newest_first: ClassVar[bool] = False
    stays_in_bounds: ClassVar[bool] = False  # so its readings need no clipping

    @property
    def dtype(self) -> type[np.generic]:
        return np.float32

    def frame_space(self, game: Game, options: Any) -> spaces.Box:
        """The space of one reading. Raises if this sensor cannot work in the game."""
        raise NotImplementedError

    def reading(self, game: Game) -> Kernel:
        """The kernel `(w, agent, sensor, out)` that writes one."""
        raise NotImplementedError

    def factors(self, game: Game, options: Any) -> ArrayLike:
        """What each number of a reading is multiplied by, if they are scaled."""
        return ()

    def shape(self, game: Game, options: Any) -> tuple[int, ...]:
        first, *rest = self.frame_space(game, options).shape
        return first * self.stack, *rest

    def space(self, game: Game, options: Any) -> spaces.Box:
        frame = self.frame_space(game, options)
        low, high = (np.concatenate([bound] * self.stack) for bound in (frame.low, frame.high))
        return spaces.Box(low, high, dtype=np.float32)

    def attach(self, mount: Mount, seats: list[int]) -> Reader:
        frame = self.frame_space(mount.game, mount.options)
        setup = {
            "stack": self.stack,
            "newest_first": self.newest_first,
            "stays_in_bounds": self.stays_in_bounds,
            "low": frame.low,
            "high": frame.high,
            "factors": self.factors(mount.game, mount.options),
            "history": math.prod(frame.shape) * self.stack if self.stack > 1 else 0,
        }
        gauge = _gauge_for(type(self))
        label = f"_{type(self).__name__}"
        loop = mount.bind(
            number_loop, label, open_gauge=opener(gauge), read=self.reading(mount.game)
        )
        reader = Reader(mount, self, seats, loop, gauge, setup)
        reader.probes.refer("sensor", [self])
        return reader


@dataclass(frozen=True)
class Vector(NumberSensor):
    """The agent's own numbers. Each game's page lists them.

    With `scaled`, each is divided by its usual greatest size, and clipped to at most 1.
    """

    _: KW_ONLY
    scaled: bool = False

    def frame_space(self, game: Game, options: Any) -> spaces.Box:
        space = game.vector_space(options)
        if not self.scaled:
            return space
        bounds = (bound / game.vector_sizes(options) for bound in (space.low, space.high))
        low, high = (bound.clip(-1, 1).astype(np.float32) for bound in bounds)
        return spaces.Box(low, high)

    def factors(self, game: Game, options: Any) -> ArrayLike:
        return 1 / game.vector_sizes(options) if self.scaled else ()

    def reading(self, game: Game) -> Kernel:
        return _without_settings(game.vector)


@cache
def _without_settings(vector: Kernel) -> Kernel:
    @kernel
    def read(w: World, agent: Agent, sensor: Vector, out: Numbers) -> None:
        vector(w, agent, out)

    return read


class Gauge(Probe):
    sensor: NumberSensor
    newest_first: Constant[bool]
    stays_in_bounds: Constant[bool]
    low: Shared[Span[Single]]
    high: Shared[Span[Single]]
    factors: Shared[Span[Single]]
    history: Shared[Span[Single]]


@cached_by_class
def _gauge_for(sensor: type) -> type[Gauge]:
    return type(f"{sensor.__name__}Gauge", (Gauge,), {"__annotations__": {"sensor": sensor}})


open_gauge: Callable[[int], Gauge]
open_world: Callable[[int], World]
read: Callable[[World, Agent, NumberSensor, Numbers], None]


def number_loop(addresses: NDArray[np.int64], gauge_address: int, out: NDArray[np.float32]) -> None:
    gauge = open_gauge(gauge_address)
    numbers, size = span_of(out), len(gauge.low)
    start = 0
    for address in span_of(addresses):
        w = open_world(address)
        slot = 0
        for seat in gauge.seats:
            agent = w.agents[seat]
            frame = part(numbers, start, size)
            if agent.on_board:
                read(w, agent, gauge.sensor, frame)
                for index in range(len(gauge.factors)):
                    frame[index] *= gauge.factors[index]
            else:
                fill(frame, OFF_BOARD)
            for index in range(0 if gauge.stays_in_bounds and agent.on_board else size):
                frame[index] = min(max(frame[index], gauge.low[index]), gauge.high[index])
            if gauge.stack > 1:
                _stack(w, agent, gauge, slot, part(numbers, start, size * gauge.stack))
            start += size * gauge.stack
            slot += 1


@kernel
def _stack(w: World, agent: Agent, gauge: Gauge, slot: int, out: Numbers) -> None:
    """`out` starts with the present frame, and ends up holding the stack."""
    size, older = len(gauge.low), len(out) - len(gauge.low)
    frames = part(gauge.history, (w.index * len(gauge.seats) + slot) * len(out), len(out))
    dropped = frames_to_drop(w, agent, gauge, slot)
    if dropped == 1:
        shift = size if gauge.newest_first else 0
        copy(part(frames, size - shift, older), part(frames, shift, older))
    for age in range(max(dropped, 1)):
        place = age * size if gauge.newest_first else older - age * size
        copy(part(out, 0, size), part(frames, place, size))
    copy(frames, out)
