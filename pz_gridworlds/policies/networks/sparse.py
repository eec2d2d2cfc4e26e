"""A linear layer on one-hot kinds, which adds up only the rows of the cells that hold something.

Its table has a row for each pair of a cell and a kind. `lookup[channel, kind]` is that
row's place among its cell's, or -1 for background, which floor always is.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...engine.core.compiler import bind
from ...engine.core.primitives import part, span_of
from ...engine.definition.look import FLOOR, OUTSIDE
from .row_sums import MOST_LANES, WORD, RowKernel, lowest_bit, other_than, row_kernels


def sum_rows(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    """From (members, rows, width) and uint8 (members, count, cells, channels)."""
    if table.device.type != "cpu":
        return sum_rows_in_torch(table, views, lookup)
    sums: Tensor = _SumRows.apply(table, views.contiguous(), lookup)  # type: ignore[no-untyped-call]
    return sums


def sum_rows_in_torch(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    members, count, cells, channels = views.shape
    places = lookup[torch.arange(channels, device=table.device), views.long()]
    firsts = torch.arange(members * cells, device=table.device) * (table.shape[1] // cells)
    rows = (firsts.view(members, 1, cells, 1) + places.clamp(min=0)).view(members * count, -1)
    weights = (places >= 0).to(table.dtype).view_as(rows)
    sums = torch.nn.functional.embedding_bag(
        rows, table.flatten(0, 1), mode="sum", per_sample_weights=weights
    )
    return sums.view(members, count, -1)


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
        context.inputs = table.shape, views, lookup
        sums = table.new_empty((*views.shape[:2], table.shape[2]))
        _run(table.detach().contiguous(), views, lookup, sums, backwards=False)
        return sums

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        shape, views, lookup = context.inputs
        of_table = gradients[0].new_zeros(shape)
        _run(of_table, views, lookup, gradients[0].contiguous(), backwards=True)
        return of_table, None, None


def _run(table: Tensor, views: Tensor, lookup: Tensor, sums: Tensor, backwards: bool) -> None:
    loop = _compiled(math.gcd(table.shape[2], MOST_LANES), backwards)
    starts = np.empty(views.shape[2] * views.shape[3], np.int64)
    loop(table.numpy(), views.numpy(), lookup.numpy(), sums.numpy(), starts)


@cache
def _compiled(lanes: int, backwards: bool) -> Callable[..., None]:
    return bind(_loop, f"{lanes}_{backwards}", LANES=lanes, add=row_kernels(lanes)[backwards])


LANES: int
add: RowKernel


def _loop(
    table: NDArray[np.float32],
    views: NDArray[np.uint8],
    lookup: NDArray[np.int64],
    sums: NDArray[np.float32],
    scratch: NDArray[np.int64],
) -> None:
    members, count, cells, channels = views.shape
    size, width = cells * channels, table.shape[2]
    kinds, places, starts = span_of(views), span_of(lookup), span_of(scratch)
    stride = table.shape[1] // cells  # from one cell's rows to the next cell's
    blank = OUTSIDE if channels == 1 and places[OUTSIDE] < 0 else FLOOR
    for view in range(members * count):
        found, first = 0, view // count * table.shape[1]
        for block in range(0, size, WORD):  # most cells are background, so it skips them in bulk
            at, left = view * size + block, min(size - block, WORD)
            bits = other_than(kinds, at, FLOOR, blank) if at + WORD <= len(kinds) else -1
            bits &= -1 if left == WORD else (1 << left) - 1
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - 1
                cell = block + bit if channels == 1 else (block + bit) // channels
                place = places[256 * (block + bit - cell * channels) + kinds[at + bit]]
                if place >= 0:
                    starts[found] = (first + cell * stride + place) * width
                    found += 1
        for shift in range(0, width, LANES):
            add(span_of(table), part(starts, 0, found), shift, span_of(sums), view * width + shift)
