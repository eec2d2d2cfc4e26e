"""Layers that hold several policies, called members, side by side.

Every parameter, buffer and input is led by the members, and no member's output depends
on another's numbers. So one call runs them all, and they still share nothing.

A layer's `forward` defines it, and its `chained` adds the same work to a compiled chain.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from .compiled import elementwise, products, recurrence
from .compiled.chains import Operand
from .compiled.passes import MEMORY, Compilable, LayerChain, Operands, Tensors, compiles_for

MOST_COMPILED_WIDTH = 128  # on wider layers, torch's products may be quicker
_NARROW = 16  # a product with fewer columns takes MKL up to six times as long, so it is padded
_MOST_DEVIATIONS = 5.0
_LEAST_VARIANCE = 1e-3


class Dense(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int, gain: float = math.sqrt(2)) -> None:
        super().__init__()
        drawn = [nn.init.orthogonal_(torch.empty(inputs, outputs), gain) for _ in range(members)]
        self.weight = nn.Parameter(torch.stack(drawn))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)

    def chained(self, chain: LayerChain, inputs: Operand) -> Operand:
        return products.dense(chain, inputs, *(chain.weights(self, k) for k in ("weight", "bias")))

    def split(self, inputs: Tensor, *sizes: int) -> tuple[Tensor, ...]:
        """The outputs, in parts of these sizes."""
        spare = max(_NARROW - sum(sizes), 0)
        bias, weight = (torch.constant_pad_nd(t, (0, spare)) for t in (self.bias, self.weight))
        return torch.baddbmm(bias, inputs, weight).split_with_sizes([*sizes, spare], dim=2)[:-1]


class Linear(nn.Linear, Compilable):
    """Torch's layer, whose small products are several times as fast in compiled code."""

    def forward(self, input: Tensor) -> Tensor:
        fits = input.shape[-1] == self.in_features <= MOST_COMPILED_WIDTH
        given = {"inputs": input.reshape(1, -1, input.shape[-1])}
        outputs = self.run(given, fits and compiles_for(self.weight))["outputs"]
        return outputs.view(*input.shape[:-1], -1)

    def in_torch(self, given: Tensors) -> Tensors:
        return {"outputs": super().forward(given["inputs"])}

    def add_to(self, chain: LayerChain, given: Operands) -> None:
        weights = (chain.weights(self, name, is_stacked=False) for name in ("weight", "bias"))
        chain.output("outputs", products.linear(chain, given["inputs"], *weights))

    def learns_through(self, name: str) -> bool:
        return name == "inputs"


def squashed(numbers: Tensor) -> Tensor:
    """Logarithmic beyond one, so that far things do not drown out the detail of near ones."""
    sizes = numbers.float().abs().log1p_()
    if torch.compiler.is_compiling():  # as in an export. ONNX has no copysign
        return sizes * numbers.sign()
    return sizes.copysign_(numbers)


class Normaliser(nn.Module):
    """Scales each number by the mean and variance of all that its member has met."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, members: int, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(members, 1, 1))
        self.register_buffer("mean", torch.zeros(members, 1, size))
        self.register_buffer("variance", torch.ones(members, 1, size))

    def forward(self, numbers: Tensor) -> Tensor:
        scaled = (numbers - self.mean).mul_(torch.rsqrt(self.variance + _LEAST_VARIANCE))
        return scaled.clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    def chained(self, chain: LayerChain, numbers: Operand, out: Operand, emphasis: Tensor) -> None:
        """It squashes the numbers first, and ends by multiplying them by their `emphasis`."""
        moments = chain.weights(self, "mean"), chain.weights(self, "variance")
        limits = _LEAST_VARIANCE, _MOST_DEVIATIONS
        elementwise.normalise(chain, out, numbers, moments, limits, emphasis)

    def update_statistics(self, numbers: Tensor, mask: Tensor) -> None:
        """`mask` is 1 for each row that counts, and 0 for padding."""
        added = mask.sum(dim=1)[:, None, None]
        weights = mask[:, None] / added.clamp(min=1)
        mean = weights @ numbers
        variance = weights @ (numbers - mean).square_()
        self.count += added
        share = added / self.count.clamp(min=1)
        self.variance.lerp_(variance, share).add_(share * (1 - share) * (mean - self.mean) ** 2)
        self.mean.lerp_(mean, share)


class Scan(Compilable):
    """At each step, the sigmoid of a gate moves a sequence's state towards a candidate.

    Where `starts` is true, the state before that step is zero.
    """

    def in_torch(self, given: Tensors) -> Tensors:
        states = [given[MEMORY]]
        inputs = given["gates"].sigmoid(), given["candidates"], given["starts"][..., None]
        steps = (torch.unflatten(each, 1, (-1, states[0].shape[1])).unbind(1) for each in inputs)
        for gate, candidate, start in zip(*steps, strict=True):
            states.append(torch.lerp(states[-1].masked_fill(start, 0), candidate, gate))
        return {"states": torch.cat(states[1:], dim=1), MEMORY: states[-1]}

    def add_to(self, chain: LayerChain, given: Operands) -> None:
        chain.output("states", recurrence.scan(chain, **given))

    def learns_through(self, name: str) -> bool:
        return name in ("gates", "candidates")


class MinGRU(nn.Module):
    """After Feng et al. (2024). Its gates read only the input, so a sequence is one scan."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.gate, self.candidate = (Dense(members, width, width, gain=1) for _ in range(2))
        self.scan = Scan()
        with torch.no_grad():  # from a memory of two steps to one of twenty
            self.gate.bias.add_(torch.linspace(0, -3, width))

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """`inputs` is (members, steps × sequences, width), and `starts` has its first two axes."""
        given = {"gates": self.gate(inputs), "candidates": self.candidate(inputs)}
        outputs = self.scan.run(given | {MEMORY: memory, "starts": starts}, compiles_for(inputs))
        return inputs + outputs["states"], outputs[MEMORY]

    def chained(
        self, chain: LayerChain, inputs: Operand, memory: Operand, starts: Operand
    ) -> Operand:
        gates, candidates = self.gate.chained(chain, inputs), self.candidate.chained(chain, inputs)
        states = recurrence.scan(chain, gates, candidates, memory, starts)
        elementwise.add(chain, states, inputs)
        return states


class LSTM(nn.Module):
    """Its memory is the hidden state and the cell, joined."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.of_input, self.of_state = (Dense(members, width, 4 * width, gain=1) for _ in range(2))
        with torch.no_grad():  # it starts by keeping more than it forgets
            self.of_input.bias[..., :width] += 1

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = memory.chunk(2, dim=2)
        starts = torch.unflatten(starts, 1, (-1, memory.shape[1]))
        steps = self.of_input(inputs).unflatten(1, starts.shape[1:]).unbind(1)
        outputs = []
        for step, kept in zip(steps, (~starts[..., None]).to(inputs.dtype).unbind(1), strict=True):
            keep, write, read, new = (step + self.of_state(hidden * kept)).chunk(4, dim=2)
            cell = keep.sigmoid() * cell * kept + write.sigmoid() * new.tanh()
            hidden = read.sigmoid() * cell.tanh()
            outputs.append(hidden)
        return inputs + torch.cat(outputs, dim=1), torch.cat([hidden, cell], dim=2)

    def chained(
        self, chain: LayerChain, inputs: Operand, memory: Operand, starts: Operand
    ) -> Operand:
        width, before = inputs.cols, recurrence.recall(chain, memory, starts)
        sums = self.of_input.chained(chain, inputs)
        elementwise.add(chain, sums, self.of_state.chained(chain, before.columns(0, width)))
        after = recurrence.lstm_cell(chain, sums, before.columns(width, 2 * width))
        outputs = chain.matrix(width, has_gradient=True)
        elementwise.copy(chain, outputs, inputs)
        elementwise.add(chain, outputs, after.columns(0, width))
        recurrence.remember(chain, memory, after)
        return outputs
