"""The global state of worlds on a grid, compiled like a sensor."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.compiler import bind
from ..core.primitives import opener, span_of
from ..core.simd import LANES, plane_writer
from ..core.storage import Table
from .cells import GridWorld, cell_at, row_col

open_world: Callable[[int], GridWorld]
write_planes: Callable[..., None]
depth: int


def planes_of(world: type, worlds: Table, values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The top kind, the ground, and at each agent's cell its `values`: (worlds, agents, planes)."""
    first = worlds[0]
    shape = len(values), first.height, first.width, 2 + values.shape[2]
    size = shape[0] * shape[1] * shape[2] * shape[3]
    out = np.empty(size + LANES * shape[3], np.uint8)  # the last block overshoots
    _loop(world, shape[3])(worlds.addresses, values.ravel(), out)
    return out[:size].reshape(shape)


@cache
def _loop(world: type, depth: int) -> Callable[..., Any]:
    kernels = {"open_world": opener(world), "write_planes": plane_writer(depth)}
    return bind(state_loop, f"{world.__name__}_{depth}", depth=depth, **kernels)


def state_loop(addresses: NDArray[np.int64], values: NDArray[Any], out: NDArray[np.uint8]) -> None:
    planes, own = span_of(out), span_of(values)
    start = taken = 0
    for address in span_of(addresses):
        w = open_world(address)
        layers, height, width = (w.ground, w.marks, w.bodies), w.height, w.width
        for row in range(height):
            cell, at = cell_at(w, row, 0), start + row * width * depth
            for col in range(0, width, LANES):  # the next row overwrites the excess
                write_planes(layers, cell + col, planes, at + col * depth)
        for agent in w.agents:
            if agent.on_board:
                row, col = row_col(w, agent.cell)
                for plane in range(2, depth):
                    planes[start + (row * width + col) * depth + plane] = own[taken + plane - 2]
            taken += depth - 2
        start += height * width * depth
