"""The global state of worlds, which compiled code writes as it does a sensor's reading."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from gymnasium import spaces

from ..core.fields import Constant, Wide
from ..core.freezing import holds_users_code
from ..core.kernels import kernel
from ..core.primitives import fill, part
from ..core.spans import Span
from ..core.stages import Job, Stage, Work
from .world import World


class StateSensor(NamedTuple):
    """How `state()` is made.

    Attributes:
        space: The space of one world's state.
        write: The kernel `(w, out)` that fills a flat span with all of its numbers.
    """

    space: spaces.Box
    write: Callable[..., None]

    def stage(self, make: Callable[..., Stage]) -> Stage:
        """`make` takes the arguments of `Mount.stage`."""
        setup = {"size": math.prod(self.space.shape)}
        work = _state_reader(self.write)
        return make(work, StateJob, setup, shape=self.space.shape, dtype=self.space.dtype)


class StateJob(Job):
    size: Constant[Wide]


def _state_reader(write: Callable[..., None]) -> Work:
    is_users = holds_users_code(kernel(write))  # which need not write every number

    @kernel
    def read_state(w: World, job: StateJob, _: int, out: Span[Any]) -> None:
        state = part(out, w.index * job.size, job.size)
        if is_users:
            fill(state, 0)
        write(w, state)

    return read_state
