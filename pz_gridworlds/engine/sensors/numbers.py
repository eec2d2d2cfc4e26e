"""Sensors that give an array of numbers: `Vector`, and the base for games' own."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from ...foundation.hints import cached_by_class
from ..core.fields import Constant, Shared, Single
from ..core.freezing import holds_users_code
from ..core.kernels import kernel
from ..core.primitives import copy, fill, part
from ..core.spans import Span
from ..core.stages import Work
from ..definition.game import Game, Kernel
from ..definition.options import Options
from ..definition.world import Agent, Numbers, World
from .base import Mount, Probe, Reader, Sensor, StackDepth, frames_to_drop, own_row

OFF_BOARD = 1


@dataclass(frozen=True)
class NumberSensor(Sensor):
    """Subclasses give one frame's space, and a kernel `(w, agent, sensor, out)`.

    A frame may have any shape. Its numbers are float32, unless the class sets another `dtype`.
    A stack joins frames along the first axis. Values are clipped to the space.

    Attributes:
        stack: How many of the latest readings it gives.
    """

    _: KW_ONLY
    stack: StackDepth = 1

    newest_first: ClassVar[bool] = False
    stays_in_bounds: ClassVar[bool] = False  # so its readings need no clipping

    @property
    def dtype(self) -> type[np.generic]:
        return np.float32

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        """Returns the space of one reading.

        Raises if it cannot work in this `game` with its `options`.
        """
        raise NotImplementedError

    def reading(self, game: Game) -> Kernel:
        """Returns the kernel `(w, agent, sensor, out)` that writes one reading in this `game`."""
        raise NotImplementedError

    def factors(self, game: Game, options: Options) -> ArrayLike:
        """What each number of a reading is multiplied by, if they are scaled."""
        return ()

    def levels(self, game: Game, options: Options) -> tuple[int, ...]:
        """Returns, for uint8 planes that are mostly 0, how many values each has in this `game` with
        its `options`. A network then reads only the cells that are set.
        """
        return ()

    def shape(self, game: Game, options: Options) -> tuple[int, ...]:
        first, *rest = self.frame_space(game, options).shape
        return first * self.stack, *rest

    def space(self, game: Game, options: Options) -> spaces.Box:
        frame = self.frame_space(game, options)
        low, high = (np.concatenate([bound] * self.stack) for bound in (frame.low, frame.high))
        return spaces.Box(low, high, dtype=self.dtype)  # type: ignore[arg-type]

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
        scale = _scale if np.size(setup["factors"]) else _unscaled  # type: ignore[arg-type]
        read = self.reading(mount.game)
        read = _from_zeros(read) if holds_users_code(read) else read
        work = _number_reader(read, scale, _stack if self.stack > 1 else _alone)
        return Reader(
            mount,
            self,
            seats,
            {work: 1},
            _gauge_for(type(self), self.dtype),
            setup | {"sensor": self},
        )


@dataclass(frozen=True)
class Vector(NumberSensor):
    """The agent's own numbers. Each game's page lists them.

    With `scaled`, each is divided by its usual greatest size, and clipped to at most 1.
    """

    _: KW_ONLY
    scaled: bool = False

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        space = game.vector_space(options)
        if not self.scaled:
            return space
        bounds = (bound / game.vector_sizes(options) for bound in (space.low, space.high))
        low, high = (bound.clip(-1, 1).astype(np.float32) for bound in bounds)
        return spaces.Box(low, high)

    def factors(self, game: Game, options: Options) -> ArrayLike:
        return 1 / game.vector_sizes(options) if self.scaled else ()

    def reading(self, game: Game) -> Kernel:
        return _without_settings(game.vector)


def _without_settings(vector: Kernel) -> Kernel:
    @kernel
    def read(w: World, agent: Agent, sensor: Vector, out: Numbers) -> None:
        vector(w, agent, out)

    return read


def _from_zeros(read: Kernel) -> Kernel:
    """A user's kernel need not write every number. Ours do, and save the time."""

    @kernel
    def clear_and_read(w: World, agent: Agent, sensor: NumberSensor, out: Numbers) -> None:
        fill(out, 0)
        read(w, agent, sensor, out)

    return clear_and_read


class Gauge(Probe):
    sensor: NumberSensor
    newest_first: Constant[bool]
    stays_in_bounds: Constant[bool]
    factors: Shared[Span[Single]]

    if TYPE_CHECKING:
        low: Span[Any]
        high: Span[Any]
        history: Span[Any]


@cached_by_class
def _gauge_for(sensor: Any, dtype: Any) -> type[Gauge]:
    """Its bounds and its history have the sensor's type."""
    plain = {"f": float, "b": bool}.get(np.dtype(dtype).kind, int)
    items: Any = Shared[Span[Annotated[plain, np.ctypeslib.as_ctypes_type(dtype)]]]  # type: ignore[valid-type]
    fields = {"sensor": sensor, "low": items, "high": items, "history": items}
    return type(f"{sensor.__name__}Gauge", (Gauge,), {"__annotations__": fields})


def _number_reader(read: Kernel, scale: Kernel, stack: Kernel) -> Work:
    @kernel
    def read_numbers(w: World, gauge: Gauge, slot: int, out: Numbers) -> None:
        agent, size = w.agents[gauge.seats[slot]], len(gauge.low)
        frames = own_row(w, gauge, slot, out, size * gauge.stack)
        frame = part(frames, 0, size)
        if agent.on_board:
            read(w, agent, gauge.sensor, frame)
            scale(gauge, frame)
        else:
            fill(frame, OFF_BOARD)
        for index in range(0 if gauge.stays_in_bounds and agent.on_board else size):
            frame[index] = min(max(frame[index], gauge.low[index]), gauge.high[index])
        stack(w, agent, gauge, slot, frames)

    return read_numbers


@kernel
def _scale(gauge: Gauge, frame: Numbers) -> None:
    for index in range(len(gauge.factors)):
        frame[index] *= gauge.factors[index]


@kernel
def _unscaled(gauge: Gauge, frame: Numbers) -> None:
    """Whole numbers take no factors."""


@kernel
def _alone(w: World, agent: Agent, gauge: Gauge, slot: int, out: Numbers) -> None:
    """A single frame needs no stack, which is then not compiled."""


@kernel
def _stack(w: World, agent: Agent, gauge: Gauge, slot: int, out: Numbers) -> None:
    """`out` starts with the present frame, and ends up holding the stack."""
    size, older = len(gauge.low), len(out) - len(gauge.low)
    frames = own_row(w, gauge, slot, gauge.history, len(out))
    dropped = frames_to_drop(w, agent, gauge, slot)
    if dropped == 1:
        shift = size if gauge.newest_first else 0
        copy(part(frames, size - shift, older), part(frames, shift, older))
    for age in range(max(dropped, 1)):
        place = age * size if gauge.newest_first else older - age * size
        copy(part(out, 0, size), part(frames, place, size))
    copy(frames, out)
