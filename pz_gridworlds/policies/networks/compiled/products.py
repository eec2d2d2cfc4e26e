"""Matrix products, and the dense layer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import torch

from ....engine.core import machine_code
from ....engine.core.kernels import kernel
from .chains import BLOCK, Chain, Kernel, Operand
from .elementwise import copy, transpose
from .vectors import LANES, WIDE, Matrix, load, load_wide, number_at, store

_DEPTH = 128  # rows of the second factor that stay in the fastest cache together


def dense(chain: Chain, x: Operand, weight: Operand, bias: Operand | None) -> Operand:
    out, whole = chain.matrix(weight.cols, has_gradient=True), weight
    if weight.cols % LANES:
        copy(chain, whole := chain.scratch(weight.cols, weight.rows), weight, once=True)
    multiply(chain, out, x, whole, bias.repeated() if bias else chain.zeros(out.cols))
    with chain.backwards():
        multiply(chain, weight.grad, x.T, out.grad, weight.grad)
        if bias:
            _add_rows(chain, bias.grad, out.grad)
        if x.gradient:
            transpose(chain, turned := chain.scratch(weight.rows, weight.cols), weight)
            multiply(chain, x.grad, out.grad, turned, x.grad)
    return out


def linear(chain: Chain, x: Operand, weight: Operand, bias: Operand) -> Operand:
    """As `dense`, for a weight that has a row for each output."""
    out, turned = chain.matrix(weight.rows, has_gradient=True), chain.scratch(weight.rows, x.cols)
    transpose(chain, turned, weight)
    multiply(chain, out, x, turned, bias.repeated())
    with chain.backwards():
        multiply(chain, weight.grad, out.grad.T, x, weight.grad)
        _add_rows(chain, bias.grad, out.grad)
        multiply(chain, x.grad, out.grad, weight, x.grad)
    return out


def _add_rows(chain: Chain, total: Operand, x: Operand) -> None:
    multiply(chain, total, replace(chain.constant(torch.ones(BLOCK)), cols=x.rows), x, total)


def multiply(chain: Chain, out: Operand, a: Operand, b: Operand, start: Operand) -> None:
    """out = start + a @ b, without a gradient. Only `a` may be a transposed view."""
    for lanes, first, last in panels(out.cols, _has_wide_registers()):
        own, own_b, own_start = (each.columns(first, last) for each in (out, b, start))
        chain.call(_product(lanes), own, a, own_b.padded(), own_start)


def panels(cols: int, may_be_wide: bool = True) -> Iterator[tuple[int, int, int]]:
    """The lanes of a vector, and the columns that are taken with such vectors."""
    edge = cols - cols % WIDE if may_be_wide else 0
    return (panel for panel in ((WIDE, 0, edge), (LANES, edge, cols)) if panel[1] < panel[2])


@cache
def _has_wide_registers() -> bool:
    """Four wide sums fill half of AVX-512's registers, and would overflow any others."""
    return "+avx512f" in machine_code.processor()


@cache
def _product(lanes: int) -> Kernel:
    get = load_wide if lanes == WIDE else load

    @kernel
    def product(out: Matrix, a: Matrix, b: Matrix, start: Matrix) -> None:
        last = out.rows - 1
        for first in range(0, a.cols, _DEPTH):
            so_far = out if first else start
            for j in range(0, out.cols, lanes):
                for i0 in range(0, out.rows, 4):  # past the end, the last row is done again
                    i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
                    s0, s1 = get(so_far, i0, j), get(so_far, i1, j)
                    s2, s3 = get(so_far, i2, j), get(so_far, i3, j)
                    for k in range(first, min(first + _DEPTH, a.cols)):
                        row = get(b, k, j)
                        s0 += number_at(a, i0, k) * row
                        s1 += number_at(a, i1, k) * row
                        s2 += number_at(a, i2, k) * row
                        s3 += number_at(a, i3, k) * row
                    store(out, i0, j, s0)
                    store(out, i1, j, s1)
                    store(out, i2, j, s2)
                    store(out, i3, j, s3)

    return product
