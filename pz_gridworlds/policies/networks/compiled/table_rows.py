"""The sparse layer: the sum of the table's rows for the cells that hold something."""

from __future__ import annotations

from functools import cache

import numpy as np
import torch
from torch import Tensor

from ....engine.core.bitboards import lowest_bit
from ....engine.core.kernels import kernel
from ....engine.definition.look import FLOOR, OUTSIDE
from .chains import Chain, Kernel, Operand
from .products import panels
from .vectors import (
    LANES,
    WIDE,
    WORD,
    Matrix,
    byte_at,
    int_at,
    load,
    load_wide,
    long_at,
    number_at,
    other_than,
    put_int,
    put_number,
    store,
    wide_zeros,
    zeros,
)


def sum_rows(chain: Chain, views: Operand, table: Operand, rows: Tensor) -> Operand:
    """`rows[kind, byte]` is a row of the table, or -1 for none, which floor always is.

    Kinds beyond the last look like it.
    """
    counts = (rows >= 0).any(dim=0)
    # Most cells are background, and are skipped a word at a time.
    blank = OUTSIDE if len(rows) > OUTSIDE and (rows[OUTSIDE] < 0).all() else FLOOR
    words = chain.constant(torch.tensor([[*word, blank] for word in _words(counts.numpy())]))
    lists, ends = chain.matrix(int(counts.sum()) + 1, torch.int32), chain.matrix(1, torch.int32)
    sums = chain.matrix(table.cols, has_gradient=True)
    lookup = chain.constant(rows.int())
    for lanes, first, last in panels(table.cols):
        forwards, backwards = _summing(lanes)
        own, own_table = sums.columns(first, last), table.columns(first, last)
        chain.call(forwards, own, lists, ends, own_table, views, words, lookup)
        with chain.backwards():
            chain.call(backwards, own.grad, lists, ends, own_table.grad)
    return sums


def _words(counts: np.ndarray) -> list[tuple[int, int]]:
    """Where each word of a view starts, and a bit for each of its bytes that counts.

    The last one overlaps the one before it, so that nothing past the view is read.
    """
    words = []
    for first in range(0, len(counts), WORD):
        start = max(min(first, len(counts) - WORD), 0)
        flags = np.zeros(WORD, bool)
        flags[first - start : len(counts) - start] = counts[first : start + WORD]
        words.append((start, int(np.packbits(flags, bitorder="little").view("<i8")[0])))
    return words


@kernel
def _filled(views: Matrix, i: int, words: Matrix, word: int) -> int:
    """A bit for each byte of this word that counts, and is no background."""
    start, bits, blank = long_at(words, word, 0), long_at(words, word, 1), long_at(words, word, 2)
    if views.cols >= WORD:
        return bits & other_than(views, i, start, FLOOR, blank)
    for byte in range(views.cols):
        kind = byte_at(views, i, byte)
        bits &= ~(((kind == FLOOR) | (kind == blank)) << byte)
    return bits


@cache
def _summing(lanes: int) -> tuple[Kernel, Kernel]:
    get, nothing = (load, zeros) if lanes == LANES else (load_wide, wide_zeros)
    assert lanes in (LANES, WIDE)

    @kernel
    def forwards(
        sums: Matrix,
        lists: Matrix,
        ends: Matrix,
        table: Matrix,
        views: Matrix,
        words: Matrix,
        rows: Matrix,
    ) -> None:
        """For the way back, it lists all views' rows in one run, and notes where each's end."""
        for j in range(0, sums.cols, lanes):
            end = 0
            for i in range(sums.rows):
                so_far = nothing()
                for word in range(words.rows):
                    start, bits = long_at(words, word, 0), _filled(views, i, words, word)
                    while bits:
                        byte = start + lowest_bit(bits)
                        bits &= bits - 1
                        row = int_at(rows, min(byte_at(views, i, byte), rows.rows - 1), byte)
                        if row >= 0:
                            so_far += get(table, row, j)
                            put_int(lists, 0, end, row)
                            end += 1
                put_int(ends, i, 0, end)
                store(sums, i, j, so_far)

    @kernel
    def backwards(of_sums: Matrix, lists: Matrix, ends: Matrix, of_table: Matrix) -> None:
        for j in range(0, of_sums.cols, lanes):
            entry, row = 0, int_at(lists, 0, 0)
            for i in range(of_sums.rows):
                of_sum, end = get(of_sums, i, j), int_at(ends, i, 0)
                while entry < end:
                    entry += 1
                    ahead = int_at(lists, 0, entry)  # a load after the store could wait for it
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
