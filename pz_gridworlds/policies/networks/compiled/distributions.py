"""From a network's outputs to actions, and to their log-probabilities."""

from __future__ import annotations

import math

from ....engine.core.kernels import kernel
from .chains import Chain, Operand, check_widths
from .vectors import (
    LANES,
    Matrix,
    Vector,
    at_least,
    byte_at,
    exp,
    greatest,
    load,
    load_or,
    long_at,
    number_at,
    put_long,
    put_number,
    store,
    total,
    zeros,
)

_LOWEST = -1e30  # a logit far below a masked one, which stays finite in products


@kernel
def _greatest(logits: Matrix, i: int) -> float:
    tops = zeros() + _LOWEST
    for j in range(0, logits.cols, LANES):
        tops = at_least(load_or(logits, i, j, _LOWEST), tops)
    return greatest(tops)


@kernel
def _shifted(logits: Matrix, i: int, j: int, shift: float) -> Vector:
    return at_least(load_or(logits, i, j, _LOWEST) - shift, _LOWEST)


def mask(chain: Chain, logits: Operand, allowed: Operand, filler: float) -> None:
    """Without a gradient."""
    check_widths(logits, allowed)
    chain.call(_mask, logits, allowed, chain.constant([filler]))


@kernel
def _mask(logits: Matrix, allowed: Matrix, filler: Matrix) -> None:
    masked = number_at(filler, 0, 0)
    for i in range(logits.rows):
        for j in range(logits.cols):
            logit = number_at(logits, i, j)
            put_number(logits, i, j, logit if byte_at(allowed, i, j) else masked)


def draw(
    chain: Chain, actions: Operand, log_probs: Operand, logits: Operand, uniforms: Operand
) -> None:
    """The first action whose cumulative probability exceeds the row's uniform number."""
    chain.call(_draw, actions, log_probs, logits, uniforms, chain.matrix(logits.cols).padded())


@kernel
def _draw(
    actions: Matrix, log_probs: Matrix, logits: Matrix, uniforms: Matrix, masses: Matrix
) -> None:
    for i in range(logits.rows):
        top = _greatest(logits, i)
        put_number(log_probs, i, 0, top)
        for j in range(0, logits.cols, LANES):
            store(masses, i, j, exp(_shifted(logits, i, j, top)))
    for i in range(logits.rows):
        whole = so_far = 0.0
        for j in range(logits.cols):
            whole += number_at(masses, i, j)
        action, drawn = 0, whole * number_at(uniforms, i, 0)
        for j in range(logits.cols - 1):
            so_far += number_at(masses, i, j)
            action += so_far <= drawn
        put_long(actions, i, 0, action)
        shifted = number_at(logits, i, action) - number_at(log_probs, i, 0)
        put_number(log_probs, i, 0, shifted - math.log(whole))


def perturb(
    chain: Chain, actions: Operand, means: Operand, log_std: Operand, noise: Operand
) -> None:
    chain.call(_perturb, actions, means, log_std, noise)


@kernel
def _perturb(actions: Matrix, means: Matrix, log_std: Matrix, noise: Matrix) -> None:
    for j in range(0, means.cols, LANES):
        deviation = exp(load(log_std, 0, j))
        for i in range(means.rows):
            store(actions, i, j, load(means, i, j) + deviation * load(noise, i, j))


def log_probs_and_entropies(chain: Chain, logits: Operand, actions: Operand) -> tuple[Operand, ...]:
    out, shifts = chain.matrix(2, has_gradient=True), chain.matrix(2)
    chain.call(_score, out, shifts, logits, actions)
    with chain.backwards():
        chain.call(_score_backwards, out, shifts, logits, actions, out.grad, logits.grad)
    return out.columns(0, 1), out.columns(1, 2)


@kernel
def _score(out: Matrix, shifts: Matrix, logits: Matrix, actions: Matrix) -> None:
    """A log-probability is its logit less both `shifts`, which are kept apart for precision."""
    for i in range(logits.rows):
        top, masses, weighted = _greatest(logits, i), zeros(), zeros()
        for j in range(0, logits.cols, LANES):
            shifted = _shifted(logits, i, j, top)
            mass = exp(shifted)
            masses, weighted = masses + mass, weighted + mass * shifted
        put_number(shifts, i, 0, top)
        put_number(shifts, i, 1, total(masses))
        put_number(out, i, 1, total(weighted) / total(masses))
    for i in range(logits.rows):
        action, log_mass = long_at(actions, i, 0), math.log(number_at(shifts, i, 1))
        if not 0 <= action < logits.cols:
            raise IndexError("An action is none of the policy's")
        put_number(shifts, i, 1, log_mass)
        put_number(out, i, 0, number_at(logits, i, action) - number_at(shifts, i, 0) - log_mass)
        put_number(out, i, 1, log_mass - number_at(out, i, 1))


@kernel
def _score_backwards(
    out: Matrix, shifts: Matrix, logits: Matrix, actions: Matrix, of_out: Matrix, of_logits: Matrix
) -> None:
    for i in range(logits.rows):
        of_log_prob, of_entropy = number_at(of_out, i, 0), number_at(of_out, i, 1)
        for j in range(0, logits.cols, LANES):
            logs = _shifted(logits, i, j, number_at(shifts, i, 0)) - number_at(shifts, i, 1)
            pull = of_log_prob + of_entropy * (logs + number_at(out, i, 1))
            store(of_logits, i, j, 0 - exp(logs) * pull)
    for i in range(logits.rows):
        action = long_at(actions, i, 0)
        put_number(of_logits, i, action, number_at(of_logits, i, action) + number_at(of_out, i, 0))
