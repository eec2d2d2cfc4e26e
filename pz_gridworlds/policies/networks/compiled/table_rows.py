"""The sparse layer: the sum of the table's rows for the cells that hold something."""

from __future__ import annotations

from functools import cache

import torch
from torch import Tensor

from ....engine.core.kernels import kernel
from .chains import Chain, Kernel, Operand
from .products import panels
from .vectors import (
    LANES,
    WIDE,
    Matrix,
    byte_at,
    int_at,
    list_rows,
    load,
    load_wide,
    long_at,
    number_at,
    put_int,
    put_number,
    store,
    wide_zeros,
    zeros,
)


def sum_rows(
    chain: Chain, views: Operand, table: Operand, cells: Tensor, in_parts: bool
) -> Operand:
    """`cells` has three numbers for each byte of a view, as `list_rows` takes them.

    Crowded views are quicker `in_parts`: a part's rows then stay in the fastest cache.
    """
    cells = torch.constant_pad_nd(cells, (0, -views.cols % WIDE))
    firsts, kinds = chain.constant(cells[0].int()), chain.constant(cells[1:].byte())
    lists = chain.matrix(int(cells[1].count_nonzero()) + LANES, torch.int32)
    parts = cells.shape[1] // WIDE if in_parts else 1
    ends, sums = chain.matrix(parts, torch.int32), chain.matrix(table.cols, has_gradient=True)
    chain.call(_list, lists, ends, views, firsts, kinds)
    for lanes, first, last in panels(table.cols):
        forwards, backwards = _summing(lanes)
        own, own_table = sums.columns(first, last), table.columns(first, last)
        chain.call(forwards, own, lists, ends, own_table)
        with chain.backwards():
            chain.call(backwards, own.grad, lists, ends, own_table.grad)
    return sums


@kernel
def _list(lists: Matrix, ends: Matrix, views: Matrix, firsts: Matrix, kinds: Matrix) -> None:
    """All views' rows of the table in one run, part by part, and where each view's end."""
    end, span = 0, WIDE if ends.cols > 1 else views.cols
    for part in range(ends.cols):
        for i in range(views.rows):
            for j in range(part * span, min((part + 1) * span, views.cols), WIDE):
                end = list_rows(lists, end, views, i, j, firsts, kinds)
            put_int(ends, i, part, end)


@cache
def _summing(lanes: int) -> tuple[Kernel, Kernel]:
    get, nothing = (load_wide, wide_zeros) if lanes == WIDE else (load, zeros)

    @kernel
    def forwards(sums: Matrix, lists: Matrix, ends: Matrix, table: Matrix) -> None:
        for j in range(0, sums.cols, lanes):
            entry = 0
            for part in range(ends.cols):
                for i in range(sums.rows):
                    so_far, end = get(sums, i, j) if part else nothing(), int_at(ends, i, part)
                    while entry < end:
                        so_far += get(table, int_at(lists, 0, entry), j)
                        entry += 1
                    store(sums, i, j, so_far)

    @kernel
    def backwards(of_sums: Matrix, lists: Matrix, ends: Matrix, of_table: Matrix) -> None:
        for j in range(0, of_sums.cols, lanes):
            entry, row = 0, int_at(lists, 0, 0)
            for part in range(ends.cols):
                for i in range(of_sums.rows):
                    of_sum, end = get(of_sums, i, j), int_at(ends, i, part)
                    while entry < end:
                        entry += 1
                        ahead = int_at(lists, 0, entry)  # after the store, it could wait for that
                        store(of_table, row, j, get(of_table, row, j) + of_sum)
                        row = ahead

    return forwards, backwards


def log_counts(chain: Chain, views: Operand, places: Tensor) -> Operand:
    """log(1 + byte), for the bytes at these `places`."""
    out, logs = chain.matrix(len(places)), chain.constant(torch.arange(256.0).log1p())
    chain.call(_look_up, out, views, chain.constant(places), logs)
    return out


@kernel
def _look_up(out: Matrix, views: Matrix, places: Matrix, values: Matrix) -> None:
    for i in range(out.rows):
        for j in range(out.cols):
            put_number(out, i, j, number_at(values, 0, byte_at(views, i, long_at(places, 0, j))))
