"""The recurrence of a minGRU: at each step, a gate moves the state towards a candidate."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...engine.core.compiler import Loop, bind
from ...engine.core.kernels import kernel
from ...engine.core.primitives import span_opener
from ...engine.core.spans import Span

open_floats, open_flags = span_opener(ctypes.c_float), span_opener(ctypes.c_bool)


def scan(gates: Tensor, candidates: Tensor, first: Tensor, starts: Tensor) -> Tensor:
    """Each step's state, shaped (members, steps, sequences, width) like the gates and candidates.

    `first` is the state before them. Where `starts` is true, the state before a step is zero.
    """
    is_usual = gates.device.type == "cpu" and gates.dtype == first.dtype == torch.float32
    if not is_usual or gates.shape[1] == 1 or first.requires_grad:
        return scan_in_torch(gates, candidates, first, starts)
    inputs = (each.contiguous() for each in (gates, candidates, first, starts))
    states: Tensor = _Scan.apply(*inputs)  # type: ignore[no-untyped-call]
    return states


def scan_in_torch(gates: Tensor, candidates: Tensor, first: Tensor, starts: Tensor) -> Tensor:
    states = [first]
    steps = gates.unbind(1), candidates.unbind(1), starts[..., None].unbind(1)
    for gate, candidate, start in zip(*steps, strict=True):
        states.append(torch.lerp(states[-1].masked_fill(start, 0), candidate, gate))
    return torch.stack(states[1:], dim=1)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        states = torch.empty_like(inputs[0])
        _run(_forwards, *inputs, states)
        context.save_for_backward(*inputs, states)
        return states

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        saved = context.saved_tensors
        of_gates, of_candidates = torch.empty_like(saved[0]), torch.empty_like(saved[0])
        carried = torch.zeros_like(saved[2])
        tensors = (*saved, gradients[0].contiguous(), carried, of_gates, of_candidates)
        _run(_backwards, *tensors)
        return of_gates, of_candidates, None, None


def _run(loop: Callable[..., None], *tensors: Tensor) -> None:
    _compiled(loop)(*tensors[0].shape, *(tensor.data_ptr() for tensor in tensors))


@cache
def _compiled(loop: Callable[..., None]) -> Loop:
    return bind(loop)


@kernel
def _row(address: int, row: int, width: int) -> Span[float]:
    return open_floats(address + 4 * row * width, width)


def _forwards(
    members: int,
    steps: int,
    sequences: int,
    width: int,
    gates: int,
    candidates: int,
    first: int,
    starts: int,
    states: int,
) -> None:
    """After the sizes come the tensors' addresses."""
    for row in range(members * steps * sequences):
        member, step, place = row // (steps * sequences), row // sequences % steps, row % sequences
        before = (
            _row(states, row - sequences, width)
            if step
            else _row(first, member * sequences + place, width)
        )
        gate, candidate, state = (
            _row(gates, row, width),
            _row(candidates, row, width),
            _row(states, row, width),
        )
        kept = np.float32(not open_flags(starts + row, 1)[0])
        for k in range(width):
            old = kept * np.float32(before[k])
            state[k] = old + np.float32(gate[k]) * (np.float32(candidate[k]) - old)


def _backwards(
    members: int,
    steps: int,
    sequences: int,
    width: int,
    gates: int,
    candidates: int,
    first: int,
    starts: int,
    states: int,
    of_states: int,
    carried: int,
    of_gates: int,
    of_candidates: int,
) -> None:
    for row in range(members * steps * sequences - 1, -1, -1):
        step, sequence = (
            row // sequences % steps,
            row // (steps * sequences) * sequences + row % sequences,
        )
        before = _row(states, row - sequences, width) if step else _row(first, sequence, width)
        gate, candidate = _row(gates, row, width), _row(candidates, row, width)
        of_state, later = _row(of_states, row, width), _row(carried, sequence, width)
        of_gate, of_candidate = _row(of_gates, row, width), _row(of_candidates, row, width)
        kept = np.float32(not open_flags(starts + row, 1)[0])
        for k in range(width):
            total = np.float32(of_state[k]) + np.float32(later[k])
            of_gate[k] = total * (np.float32(candidate[k]) - kept * np.float32(before[k]))
        for k in range(width):
            total = np.float32(of_state[k]) + np.float32(later[k])
            of_candidate[k] = passed = total * np.float32(gate[k])
            later[k] = kept * (total - passed)
