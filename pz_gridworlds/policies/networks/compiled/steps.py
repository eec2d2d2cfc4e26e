"""One policy's step of learning: clipping its gradient, then Adam or Muon for each weight."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from ....engine.core.kernels import kernel
from .chains import Binding, Chain, Operand, Pace
from .elementwise import mix, transpose
from .products import multiply
from .vectors import LANES, Matrix, load, number_at, put_number, root, store, total, zeros

BETAS, EPSILON = (0.9, 0.999), 1e-5
MUON_RATE = 5.0  # times the learning rate
MOMENTUM = 0.95
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.7750, 2.0315), 5
LEAST_NORM, LEAST_LENGTH = 1e-7, 1e-6  # added to Muon's norm, and to the gradient's length
# The settings of a step, and the sum of its gradient's squares.
_RATE, _MOST_LENGTH, _SQUARES = range(3)


class Step:
    """For some weights, with their states: Muon's momentum, or Adam's two moments and count."""

    def __init__(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        self._are_muons = ["momentum" in state for state in states]
        shapes = (
            state["momentum"].shape[1:] if "momentum" in state else (state["exp_avg"].numel(),)
            for state in states
        )
        self._settings = np.zeros(3, np.float32)
        self._tensors = {"settings": torch.from_numpy(self._settings)}
        for number, state in enumerate(states):
            self._tensors |= {f"{name} {number}": tensor for name, tensor in state.items()}
        self._names = [f"{kind} {k}" for kind in ("weight", "gradient") for k in range(len(states))]
        self._binding = Binding(_chain(*shapes))
        self._binding.give(self._tensors, self._tensors.values())

    def __call__(
        self, weights: Sequence[Tensor], gradients: Sequence[Tensor], rate: float, max_norm: float
    ) -> None:
        self._settings[:] = rate, max_norm, 0
        self._binding.give(self._names, (*weights, *gradients))
        self._binding.run()
        increment_version(list(compress(weights, self._are_muons)))  # as torch's step does


@cache
def _chain(*shapes: tuple[int, ...]) -> Chain:
    """Muon's weights are matrices, and Adam's are flat."""
    chain = Chain()
    settings = chain.tensor("settings", Pace.NEVER, (3,))
    gradients = [chain.tensor(f"gradient {k}", Pace.NEVER, each) for k, each in enumerate(shapes)]
    for gradient in gradients:
        chain.call(_add_squares, settings, gradient)
    for number, (shape, gradient) in enumerate(zip(shapes, gradients, strict=True)):
        names = ("weight", "momentum") if len(shape) == 2 else ("weight", "exp_avg", "exp_avg_sq")
        own = [chain.tensor(f"{name} {number}", Pace.NEVER, shape) for name in names]
        if len(shape) == 2:
            _muon(chain, settings, gradient, *own)
        else:
            chain.call(
                _adam, settings, gradient, *own, chain.tensor(f"step {number}", Pace.NEVER, ())
            )
    return chain


def _muon(
    chain: Chain, settings: Operand, gradient: Operand, weight: Operand, momentum: Operand
) -> None:
    direction, factors = chain.scratch(weight.cols, weight.rows), chain.scratch(2, 1)
    chain.call(_nesterov, settings, gradient, momentum, direction, factors)
    x = direction
    if is_wide := weight.cols > weight.rows:
        transpose(chain, x := chain.scratch(weight.rows, weight.cols), direction)
    a, b, c = NEWTON_SCHULZ
    gram, power = (chain.scratch(x.cols, x.cols) for _ in range(2))
    change, nothing = chain.scratch(x.cols, x.rows), chain.zeros(x.cols)
    of_powers, of_steps = chain.constant([b, c]), chain.constant([a, 1])
    for _ in range(ITERATIONS):
        multiply(chain, gram, x.T, x, nothing)
        multiply(chain, power, gram, gram, nothing)
        mix(chain, power, gram, power, of_powers)
        multiply(chain, change, x, power, nothing)
        mix(chain, x, x, change, of_steps)
    if is_wide:
        transpose(chain, direction, x)
    mix(chain, weight, weight, direction, factors)


@kernel
def _add_squares(settings: Matrix, gradient: Matrix) -> None:
    squares = zeros()
    for i in range(gradient.rows):
        for j in range(0, gradient.cols, LANES):
            squares += load(gradient, i, j) * load(gradient, i, j)
    put_number(settings, 0, _SQUARES, number_at(settings, 0, _SQUARES) + total(squares))


@kernel
def _clipping(settings: Matrix) -> float:
    length = math.sqrt(number_at(settings, 0, _SQUARES))
    scale = number_at(settings, 0, _MOST_LENGTH) / (length + LEAST_LENGTH)
    return 1.0 if scale > 1 else scale


@kernel
def _adam(
    settings: Matrix,
    gradient: Matrix,
    weight: Matrix,
    means: Matrix,
    squares: Matrix,
    count: Matrix,
) -> None:
    steps, scale = number_at(count, 0, 0) + 1, _clipping(settings)
    put_number(count, 0, 0, steps)
    rate = number_at(settings, 0, _RATE) / (1 - BETAS[0] ** steps)
    correction = 1 / math.sqrt(1 - BETAS[1] ** steps)
    for j in range(0, weight.cols, LANES):
        slope, mean = load(gradient, 0, j) * scale, load(means, 0, j)
        mean += (1 - BETAS[0]) * (slope - mean)
        square = BETAS[1] * load(squares, 0, j) + (1 - BETAS[1]) * slope * slope
        store(means, 0, j, mean)
        store(squares, 0, j, square)
        store(
            weight, 0, j, load(weight, 0, j) - rate * mean / (root(square) * correction + EPSILON)
        )


@kernel
def _nesterov(
    settings: Matrix, gradient: Matrix, momentum: Matrix, direction: Matrix, factors: Matrix
) -> None:
    """The direction gets the length 1. `factors` get those of the weight and of its step."""
    scale, squares = _clipping(settings), zeros()
    for i in range(gradient.rows):
        for j in range(0, gradient.cols, LANES):
            slope, mean = load(gradient, i, j) * scale, load(momentum, i, j)
            mean += (1 - MOMENTUM) * (slope - mean)
            ahead = slope + MOMENTUM * (mean - slope)
            squares += ahead * ahead
            store(momentum, i, j, mean)
            store(direction, i, j, ahead)
    length = math.sqrt(total(squares)) + LEAST_NORM
    for i in range(gradient.rows):
        for j in range(0, gradient.cols, LANES):
            store(direction, i, j, load(direction, i, j) / length)
    put_number(factors, 0, 0, 1.0)
    put_number(factors, 0, 1, -MUON_RATE * number_at(settings, 0, _RATE))
