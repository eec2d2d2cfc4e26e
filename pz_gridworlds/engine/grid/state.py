"""The global state of a world on a grid: a few planes for each cell."""

from __future__ import annotations

from ..core.field_copies import field_copier
from ..core.kernels import kernel
from ..core.primitives import fill, part
from ..core.simd import LANES, plane_writer
from ..core.spans import Span
from ..definition.game import Kernel
from .cells import GridWorld, cell_at, row_col

MAP_PLANES = 2  # the top kind and the ground


@kernel
def no_further_planes(w: GridWorld, out: Span[int], depth: int) -> None:
    """They start as zeros."""


def planes_writer(fields: tuple[str, ...], depth: int, write_further: Kernel) -> Kernel:
    """At an agent's cell, the other planes hold its facing + 1 and then these fields."""
    write_block, copy_fields = plane_writer(depth), field_copier(fields, 0, 255)

    @kernel
    def write_planes(w: GridWorld, out: Span[int]) -> None:
        layers = w.ground, w.marks, w.bodies
        for row in range(w.height):
            first = cell_at(w, row, 0)
            for col in range(0, w.width, LANES):
                at = (row * w.width + col) * depth
                if at + LANES * depth <= len(out):  # the next row overwrites the excess
                    write_block(layers, first + col, out, at)
                    continue
                for cell in range(first + col, first + min(col + LANES, w.width)):
                    fill(part(out, at, depth), 0)
                    out[at] = max(w.ground[cell], w.marks[cell], w.bodies[cell])
                    out[at + 1] = w.ground[cell]
                    at += depth
        for agent in w.agents:
            if agent.on_board:
                row, col = row_col(w, agent.cell)
                at = (row * w.width + col) * depth + MAP_PLANES
                out[at] = agent.facing + 1
                copy_fields(agent, out, at + 1)
        write_further(w, out, depth)

    return write_planes
