"""What all sensors share: the interface, and stacks of recent frames."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation.settings import Range
from ..core.fields import Constant, Shared
from ..core.kernels import kernel
from ..core.primitives import part
from ..core.spans import Span
from ..core.stages import Job, Stage, Work
from ..core.storage import Snapshot, Table, zeros_with_slack
from ..definition.game import Game
from ..definition.observations import SensorSpec
from ..definition.options import Options
from ..definition.world import Agent, World

T = TypeVar("T")
StackDepth: TypeAlias = Annotated[int, Range(1, 64)]


@dataclass(frozen=True)
class Mount:
    """All that a sensor is told of the batch that it is attached to."""

    game: Game
    options: Options
    worlds: Table
    num_threads: int
    num_colours: int
    teams: list[int]
    compiled: bool
    on_device: bool = False  # its stages are for a GPU

    @property
    def num_worlds(self) -> int:
        return len(self.worlds.rows)

    def stage(self, work: Work, job: type[Job], setup: Mapping[str, Any], **keywords: Any) -> Stage:
        """A kernel's pass over these worlds. Further keywords are those of `Stage`."""
        keywords |= {"compiled": self.compiled, "unchecked": self.game.unchecked}
        keywords |= {"threads": self.num_threads, "on_device": self.on_device}
        return Stage(self.worlds, work, job, setup, **keywords)

    def rules_stage(
        self, work: Work, job: type[Job], setup: Mapping[str, Any], **keywords: Any
    ) -> Stage:
        """One that changes the worlds. With checks, it audits each when it has finished."""
        return self.stage(work, job, setup, audit=self.game.world.audit, **keywords)


@dataclass(frozen=True)
class Sensor(SensorSpec):
    def shape(self, game: Game, options: Options) -> tuple[int, ...]:
        """Raises if this sensor cannot work in the game. Allocates nothing."""
        raise NotImplementedError

    def space(self, game: Game, options: Options) -> spaces.Box:
        raise NotImplementedError

    def attach(self, mount: Mount, seats: list[int]) -> Reader:
        raise NotImplementedError

    def rays(self, observation: NDArray[Any]) -> NDArray[Any] | None:
        """For a range finder: rows of an angle from the heading and a length, to draw."""
        return None

    @property
    def dtype(self) -> type[np.generic]:
        raise NotImplementedError


class Probe(Job):
    """What a sensor works with. Each of its seats is a part of a world."""

    seats: Shared[Span[int]]
    stack: Constant[int]
    stamps: Shared[Span[int]]  # for each world and seat, the time of its newest frame


class Reader:
    """A sensor at work on some seats of a simulation. Its `stages` run in turn on its array."""

    def __init__(
        self,
        mount: Mount,
        sensor: Sensor,
        seats: list[int],
        works: Mapping[Work, int],
        probe: type[Probe],
        setup: dict[str, Any],
    ) -> None:
        """`works` has each kernel's parts for a seat, and `setup["history"]` its stack's size."""
        self.shape = (len(seats), *sensor.shape(mount.game, mount.options))
        self.dtype = np.dtype(sensor.dtype)
        slots = mount.num_worlds * len(seats) if setup["history"] else 0
        self.state: Snapshot = {
            "history": zeros_with_slack(slots, setup["history"], self.dtype),
            "stamps": np.zeros(slots, np.int32),
            "newest": np.zeros(slots, np.uint8),
        }
        setup = setup | self.state | {"seats": seats}
        array = {"shape": self.shape, "dtype": self.dtype}
        self.stages = [
            mount.stage(work, probe, setup, parts=parts * len(seats), **array)
            for work, parts in works.items()
        ]

    def refresh(self, mount: Mount) -> None:
        """Catch up with changed options."""


@kernel
def own_row(w: World, probe: Probe, slot: int, items: Span[T], size: int) -> Span[T]:
    """A seat's share of a span that has `size` items for each world and seat."""
    return part(items, (w.index * len(probe.seats) + slot) * size, size)


@kernel
def frames_to_drop(w: World, agent: Agent, probe: Probe, slot: int) -> int:
    """How far a stack moves on before it takes the present frame.

    All the way at the start of an episode and off the board; not at all if this
    moment has been observed before.
    """
    stamp = w.index * len(probe.seats) + slot
    seen = probe.stamps[stamp] == w.time
    probe.stamps[stamp] = w.time
    if starts_stack(w, agent):
        return probe.stack
    return 0 if seen else 1


@kernel
def starts_stack(w: World, agent: Agent) -> bool:
    return w.time == 0 or not agent.on_board
