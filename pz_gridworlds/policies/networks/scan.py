"""The recurrence of a minGRU: at each step, a gate moves the state towards a candidate."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...engine.core.compiler import bind

Floats = NDArray[np.float32]


def scan(gates: Tensor, candidates: Tensor, first: Tensor, starts: Tensor) -> Tensor:
    """Each step's state, shaped (members, steps, lanes, width) like the gates and candidates.

    `first` is the state before them. Where `starts` is true, the state before a step is zero.
    """
    if gates.device.type != "cpu" or gates.shape[1] == 1 or first.requires_grad:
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
        _compiled(_forwards)(*(each.detach().numpy() for each in (*inputs, states)))
        context.save_for_backward(*inputs, states)
        return states

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        saved = context.saved_tensors
        of_gates, of_candidates = torch.empty_like(saved[0]), torch.empty_like(saved[0])
        carried = torch.zeros_like(saved[2])
        tensors = (*saved, gradients[0].contiguous(), carried, of_gates, of_candidates)
        _compiled(_backwards)(*(each.detach().numpy() for each in tensors))
        return of_gates, of_candidates, None, None


@cache
def _compiled(loop: Callable[..., None]) -> Callable[..., None]:
    return bind(loop, "scan")


def _forwards(
    gates: Floats, candidates: Floats, first: Floats, starts: NDArray[np.bool_], states: Floats
) -> None:
    for m, t, lane in np.ndindex(starts.shape):
        before = states[m, t - 1, lane] if t else first[m, lane]
        gate, candidate, state = gates[m, t, lane], candidates[m, t, lane], states[m, t, lane]
        kept = np.float32(not starts[m, t, lane])
        for k in range(len(state)):
            state[k] = kept * before[k] + gate[k] * (candidate[k] - kept * before[k])


def _backwards(
    gates: Floats,
    candidates: Floats,
    first: Floats,
    starts: NDArray[np.bool_],
    states: Floats,
    of_states: Floats,
    carried: Floats,
    of_gates: Floats,
    of_candidates: Floats,
) -> None:
    for m, back, lane in np.ndindex(starts.shape):
        t = starts.shape[1] - 1 - back
        before, later = states[m, t - 1, lane] if t else first[m, lane], carried[m, lane]
        gate, candidate, of_state = gates[m, t, lane], candidates[m, t, lane], of_states[m, t, lane]
        of_gate, of_candidate = of_gates[m, t, lane], of_candidates[m, t, lane]
        kept = np.float32(not starts[m, t, lane])
        for k in range(len(gate)):
            of_gate[k] = (of_state[k] + later[k]) * (candidate[k] - kept * before[k])
        for k in range(len(gate)):
            total = of_state[k] + later[k]
            of_candidate[k] = total * gate[k]
            later[k] = kept * (total - total * gate[k])
