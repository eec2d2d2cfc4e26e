"""A linear layer on one-hot kinds, which adds up only the rows of the cells that hold something.

Its table has a row for each pair of a cell and a kind. `lookup[channel, kind]` is that
row's place among its cell's, or -1 for background, which floor always is.
"""

from __future__ import annotations

import ctypes
import math
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...engine.core.compiler import Loop, bind
from ...engine.core.primitives import part, span_opener
from ...engine.core.stages import data_address
from ...engine.definition.look import FLOOR, OUTSIDE
from .row_sums import MOST_LANES, WORD, RowKernel, lowest_bit, other_than, row_kernels


def sum_rows(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    """From (members, rows, width) and uint8 (members, count, cells, channels)."""
    if table.device.type != "cpu" or table.dtype != torch.float32:
        return sum_rows_in_torch(table, views, lookup)
    sums: Tensor = _SumRows.apply(table, views.contiguous(), lookup.contiguous())  # type: ignore[no-untyped-call]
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
    addresses = (tensor.data_ptr() for tensor in (table, views, lookup, sums))
    loop(*addresses, data_address(starts), *views.shape, *table.shape[1:])


@cache
def _compiled(lanes: int, backwards: bool) -> Loop:
    return bind(_loop, LANES=lanes, add=row_kernels(lanes)[backwards])


LANES: int
add: RowKernel


open_floats, open_bytes, open_ints = map(
    span_opener, (ctypes.c_float, ctypes.c_uint8, ctypes.c_int64)
)


def _loop(
    table_at: int,
    views_at: int,
    lookup_at: int,
    sums_at: int,
    scratch_at: int,
    members: int,
    count: int,
    cells: int,
    channels: int,
    rows: int,
    width: int,
) -> None:
    size = cells * channels
    table, sums = (
        open_floats(table_at, members * rows * width),
        open_floats(sums_at, members * count * width),
    )
    kinds, places = (
        open_bytes(views_at, members * count * size),
        open_ints(lookup_at, 256 * channels),
    )
    starts = open_ints(scratch_at, size)
    stride = rows // cells  # from one cell's rows to the next cell's
    blank = OUTSIDE if channels == 1 and places[OUTSIDE] < 0 else FLOOR
    for view in range(members * count):
        found, first = 0, view // count * rows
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
            add(table, part(starts, 0, found), shift, sums, view * width + shift)
