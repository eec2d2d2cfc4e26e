"""Operations on each number or each row of a matrix. Most work in place."""

from __future__ import annotations

import math

import torch

from ....engine.core.kernels import kernel
from .chains import Chain, Operand, check_widths
from .vectors import (
    LANES,
    Matrix,
    at_least,
    at_most,
    load,
    load_or,
    number_at,
    put_number,
    root,
    squashed,
    store,
    total,
    where_positive,
    zeros,
)

_NORM_EPSILON = 1e-5  # torch's


def mix(
    chain: Chain, out: Operand, a: Operand, b: Operand, factors: Operand, once: bool = False
) -> None:
    """out = factors[0] × a + factors[1] × b, without a gradient."""
    check_widths(out, a, b)
    chain.call(_mix, out, a, b, factors, once=once)


@kernel
def _mix(out: Matrix, a: Matrix, b: Matrix, factors: Matrix) -> None:
    of_a, of_b = number_at(factors, 0, 0), number_at(factors, 0, 1)
    for i in range(out.rows):
        for j in range(0, out.cols, LANES):
            store(out, i, j, of_a * load(a, i, j) + of_b * load(b, i, j))


def add(chain: Chain, out: Operand, x: Operand) -> None:
    """out += x"""
    mix(chain, out, out, x, chain.constant([1, 1]))
    _pass_back(chain, out, x)


def copy(chain: Chain, out: Operand, x: Operand, once: bool = False) -> None:
    mix(chain, out, x, chain.zeros(x.cols), chain.constant([1, 1]), once)
    _pass_back(chain, out, x)


def _pass_back(chain: Chain, out: Operand, x: Operand) -> None:
    if out.gradient and x.gradient:
        with chain.backwards():
            add(chain, x.grad, out.grad)


def transpose(chain: Chain, out: Operand, x: Operand) -> None:
    """Of a matrix that is the same for all of a member's blocks."""
    chain.call(_copy_numbers, out, x.T, once=True)


@kernel
def _copy_numbers(out: Matrix, x: Matrix) -> None:
    for i in range(out.rows):
        for j in range(out.cols):
            put_number(out, i, j, number_at(x, i, j))


def relu(chain: Chain, x: Operand) -> Operand:
    chain.call(_gate, x, x)
    with chain.backwards():
        chain.call(_gate, x.grad, x)
    return x


@kernel
def _gate(x: Matrix, gate: Matrix) -> None:
    for i in range(x.rows):
        for j in range(0, x.cols, LANES):
            store(x, i, j, where_positive(load(gate, i, j), load(x, i, j)))


def layer_norm(chain: Chain, x: Operand) -> Operand:
    out, scales = chain.matrix(x.cols, has_gradient=True), chain.matrix(1)
    chain.call(_standardise_rows, x, scales)
    with chain.backwards():
        chain.call(_standardise_rows_backwards, x, scales, x.grad)
    copy(chain, out, x)  # since the way back reads all of x, and a ReLU may follow
    return out


@kernel
def _standardise_rows(x: Matrix, scales: Matrix) -> None:
    for i in range(x.rows):
        sums = squares = zeros()
        for j in range(0, x.cols, LANES):
            sums = sums + load(x, i, j)
        mean = total(sums) / x.cols
        for j in range(0, x.cols, LANES):
            centred = load_or(x, i, j, mean) - mean
            squares = squares + centred * centred
        scale = 1 / math.sqrt(total(squares) / x.cols + _NORM_EPSILON)
        put_number(scales, i, 0, scale)
        for j in range(0, x.cols, LANES):
            store(x, i, j, (load(x, i, j) - mean) * scale)


@kernel
def _standardise_rows_backwards(x: Matrix, scales: Matrix, of_x: Matrix) -> None:
    for i in range(x.rows):
        sums = products = zeros()
        for j in range(0, x.cols, LANES):
            sums, products = sums + load(of_x, i, j), products + load(of_x, i, j) * load(x, i, j)
        mean, along, scale = total(sums) / x.cols, total(products) / x.cols, number_at(scales, i, 0)
        for j in range(0, x.cols, LANES):
            store(of_x, i, j, (load(of_x, i, j) - mean - along * load(x, i, j)) * scale)


def normalise(
    chain: Chain,
    out: Operand,
    x: Operand,
    moments: tuple[Operand, Operand],
    limits: tuple[float, float],
    emphasis: torch.Tensor,
) -> None:
    """Squashed, scaled by a mean and a variance, clamped, and then emphasised. It has no gradient.

    The `limits` are what is added to the variance, and the most deviations.
    """
    factors = chain.constant(emphasis.expand(x.cols))
    chain.call(_normalise, out, x, *moments, chain.constant(limits), factors)


@kernel
def _normalise(
    out: Matrix, x: Matrix, means: Matrix, variances: Matrix, limits: Matrix, emphasis: Matrix
) -> None:
    least_variance, most = number_at(limits, 0, 0), number_at(limits, 0, 1)
    for j in range(0, x.cols, LANES):
        mean, scale = load(means, 0, j), 1 / root(load(variances, 0, j) + least_variance)
        for i in range(x.rows):
            scaled = (squashed(load(x, i, j)) - mean) * scale
            store(out, i, j, at_most(at_least(scaled, -most), most) * load(emphasis, 0, j))


def keep_greater(chain: Chain, pooled: Operand, x: Operand, counts: Operand, place: int) -> None:
    """pooled = max(pooled, x), in the rows whose count exceeds `place`."""
    chain.call(_raise, pooled, x, counts, chain.constant([place]))
    with chain.backwards():
        chain.call(_raise_backwards, x, pooled.grad, x.grad)


@kernel
def _raise(pooled: Matrix, x: Matrix, counts: Matrix, place: Matrix) -> None:
    """Leaves in `x` how far each number has risen."""
    for i in range(x.rows):
        is_used = 1.0 * (number_at(place, 0, 0) < number_at(counts, i, 0))
        for j in range(0, x.cols, LANES):
            rise = at_least(load(x, i, j) * is_used - load(pooled, i, j), 0.0)
            store(x, i, j, rise)
            store(pooled, i, j, load(pooled, i, j) + rise)


@kernel
def _raise_backwards(rises: Matrix, of_pooled: Matrix, of_x: Matrix) -> None:
    for i in range(rises.rows):
        for j in range(0, rises.cols, LANES):
            passed = where_positive(load(rises, i, j), load(of_pooled, i, j))
            store(of_x, i, j, passed)
            store(of_pooled, i, j, load(of_pooled, i, j) - passed)
