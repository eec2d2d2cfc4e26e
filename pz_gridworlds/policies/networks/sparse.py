"""A linear layer on one-hot kinds, which adds up only the rows of the cells that hold something.

Its table has a row for each pair of a cell and a kind. `lookup[channel, kind]` is that
row's place among its cell's, or -1 for background, which floor always is.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ...engine.core.compiler import Loop, bind
from ...engine.core.primitives import span_opener
from ...engine.core.spans import Span
from ...engine.definition.look import FLOOR, OUTSIDE
from .row_sums import MOST_LANES, WORD, Row, lowest_bit, other_than, row_kernels

_MOST_INDICES = 2**25  # at once, in torch, where each takes some forty bytes


def sum_rows(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    """From (members, rows, width) and uint8 (members, count, cells, channels)."""
    if table.device.type != "cpu" or table.dtype != torch.float32:
        return sum_rows_in_torch(table, views, lookup)
    inputs = table, views.contiguous(), lookup.contiguous()
    if not torch.is_grad_enabled():
        return _sums(*inputs)
    sums: Tensor = _SumRows.apply(*inputs)  # type: ignore[no-untyped-call]
    return sums


def sum_rows_in_torch(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    pieces = views.chunk(max(math.ceil(views.numel() / _MOST_INDICES), 1), dim=1)
    sums = [_bags_of_rows(table, piece, lookup) for piece in pieces]
    return torch.cat(sums, dim=1) if len(sums) > 1 else sums[0]


def sum_rows_for_export(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    """In operators that every runtime has, for any number of views."""
    rows, weights = _rows_and_weights(table, views, lookup)
    return (torch.nn.functional.embedding(rows, table.flatten(0, 1)) * weights[..., None]).sum(
        dim=2
    )


def _bags_of_rows(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    rows, weights = (each.flatten(0, 1) for each in _rows_and_weights(table, views, lookup))
    sums = torch.nn.functional.embedding_bag(
        rows, table.flatten(0, 1), mode="sum", per_sample_weights=weights
    )
    return sums.view(*views.shape[:2], -1)


def _rows_and_weights(table: Tensor, views: Tensor, lookup: Tensor) -> tuple[Tensor, Tensor]:
    """Both are (members, count, cells × channels). Background has the weight 0."""
    members, _, cells, channels = views.shape
    places = lookup.flatten()[256 * torch.arange(channels, device=table.device) + views.long()]
    firsts = torch.arange(members * cells, device=table.device) * (table.shape[1] // cells)
    rows = firsts.view(members, 1, cells, 1) + places.clamp(min=0)
    return rows.flatten(2), (places >= 0).to(table.dtype).flatten(2)


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
        context.inputs = table.shape, views, lookup
        return _sums(table, views, lookup)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        shape, views, lookup = context.inputs
        of_table = gradients[0].new_zeros(shape)
        _run(of_table, views, lookup, gradients[0].contiguous(), backwards=True)
        return of_table, None, None


def _sums(table: Tensor, views: Tensor, lookup: Tensor) -> Tensor:
    sums = table.new_empty((*views.shape[:2], table.shape[2]))
    _run(table.contiguous(), views, lookup, sums, backwards=False)
    return sums


def _run(table: Tensor, views: Tensor, lookup: Tensor, sums: Tensor, backwards: bool) -> None:
    loop = _compiled(math.gcd(table.shape[2], MOST_LANES), views.shape[3] == 1, backwards)
    loop(*(t.data_ptr() for t in (table, views, lookup, sums)), *views.shape, *table.shape[1:])


@cache
def _compiled(lanes: int, has_one_channel: bool, backwards: bool) -> Loop:
    kernels = row_kernels(lanes)
    return bind(_loop, LANES=lanes, HAS_ONE_CHANNEL=has_one_channel, BACKWARDS=backwards, **kernels)


LANES: int
HAS_ONE_CHANNEL: bool
BACKWARDS: bool  # then each of the sums is added to the table's rows
zero_row: Callable[[], Row]
plus_row: Callable[[Row, Span[float], int], Row]
put_row: Callable[[Row, Span[float], int], None]

open_floats, open_bytes, open_ints = map(
    span_opener, (ctypes.c_float, ctypes.c_uint8, ctypes.c_int64)
)


def _loop(
    table_at: int,
    views_at: int,
    lookup_at: int,
    sums_at: int,
    members: int,
    count: int,
    cells: int,
    channels: int,
    rows: int,
    width: int,
) -> None:
    channels = 1 if HAS_ONE_CHANNEL else channels  # a constant, by which dividing costs nothing
    size, stride = cells * channels, rows // cells  # from one cell's rows to the next cell's
    table = open_floats(table_at, members * rows * width)
    sums = open_floats(sums_at, members * count * width)
    kinds = open_bytes(views_at, members * count * size)
    places = open_ints(lookup_at, 256 * channels)
    blank = OUTSIDE if channels == 1 and places[OUTSIDE] < 0 else FLOOR
    for block in range(0, size, WORD):  # whose rows stay in the fastest cache for all the views
        within = -1 if size - block >= WORD else (1 << size - block) - 1
        for piece in range(0, members * count * width, LANES):
            view, shift = piece // width, piece % width
            at, first = view * size + block, view // count * rows
            # Most cells are background, so they are skipped in bulk.
            bits = other_than(kinds, at, FLOOR, blank) if at + WORD <= len(kinds) else -1
            bits &= within
            row = plus_row(zero_row(), sums, piece) if block or BACKWARDS else zero_row()
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - 1
                cell = (block + bit) // channels
                place = places[256 * (block + bit - cell * channels) + kinds[at + bit]]
                start = (first + cell * stride + place) * width + shift
                if place >= 0 and BACKWARDS:
                    put_row(plus_row(row, table, start), table, start)
                elif place >= 0:
                    row = plus_row(row, table, start)
            if not BACKWARDS:
                put_row(row, sums, piece)
