"""Layers that hold several policies, called members, side by side.

Every parameter, buffer and input is led by the members, and no member's output depends
on another's numbers. So one call runs them all, and they still share nothing.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from .scan import scan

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

    def split(self, inputs: Tensor, *sizes: int) -> tuple[Tensor, ...]:
        """The outputs, in parts of these sizes."""
        spare = max(_NARROW - sum(sizes), 0)
        bias, weight = (torch.constant_pad_nd(t, (0, spare)) for t in (self.bias, self.weight))
        return torch.baddbmm(bias, inputs, weight).split_with_sizes([*sizes, spare], dim=2)[:-1]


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


class MinGRU(nn.Module):
    """After Feng et al. (2024). Its gates read only the input, so a sequence is one scan."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.gate, self.candidate = (Dense(members, width, width, gain=1) for _ in range(2))
        with torch.no_grad():  # from a memory of two steps to one of twenty
            self.gate.bias.add_(torch.linspace(0, -3, width))

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """`inputs` is (members, steps × sequences, width). `starts` has those two axes apart."""
        shape = (*starts.shape, inputs.shape[2])
        gates, candidates = self.gate(inputs).sigmoid_(), self.candidate(inputs)
        states = scan(gates.view(shape), candidates.view(shape), memory, starts)
        return inputs + states.flatten(1, 2), states[:, -1]


class LSTM(nn.Module):
    """Its memory is the hidden state and the cell, joined."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.of_input, self.of_state = (Dense(members, width, 4 * width, gain=1) for _ in range(2))
        with torch.no_grad():  # it starts by keeping more than it forgets
            self.of_input.bias[..., :width] += 1

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = memory.chunk(2, dim=2)
        steps = self.of_input(inputs).unflatten(1, starts.shape[1:]).unbind(1)
        outputs = []
        for step, kept in zip(steps, (~starts[..., None]).to(inputs.dtype).unbind(1), strict=True):
            keep, write, read, new = (step + self.of_state(hidden * kept)).chunk(4, dim=2)
            cell = keep.sigmoid() * cell * kept + write.sigmoid() * new.tanh()
            hidden = read.sigmoid() * cell.tanh()
            outputs.append(hidden)
        return inputs + torch.cat(outputs, dim=1), torch.cat([hidden, cell], dim=2)
