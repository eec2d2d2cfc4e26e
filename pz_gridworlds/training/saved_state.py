"""An algorithm's own attributes, as the tensors of a checkpoint."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from ..policies.networks.checkpoints import prefixed, under
from ..policies.networks.network import Tensors

_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64}


def saved_attributes(owner: object) -> Tensors:
    """Its modules, optimisers, tensors and numbers."""
    state: Tensors = {}
    for name, value in vars(owner).items():
        if isinstance(value, nn.Module):
            state |= prefixed(name, value.state_dict())
        elif isinstance(value, torch.optim.Optimizer):
            for index, parts in value.state_dict()["state"].items():
                tensors = {key: part for key, part in parts.items() if isinstance(part, Tensor)}
                state |= prefixed(f"{name}/{index}", tensors)
        elif isinstance(value, Tensor):
            state[name] = value
        elif type(value) in _NUMBERS:
            state[name] = torch.tensor(value, dtype=_NUMBERS[type(value)])
    return state


def restore_attributes(owner: Any, state: Tensors) -> None:
    for name, value in vars(owner).items():
        if isinstance(value, nn.Module):
            value.load_state_dict(under(name, state))
        elif isinstance(value, torch.optim.Optimizer):
            parts: dict[int, Tensors] = defaultdict(dict)
            for key, tensor in under(name, state).items():
                index, _, part = key.partition("/")
                parts[int(index)][part] = tensor
            value.load_state_dict(value.state_dict() | {"state": dict(parts)})
    for name, saved in state.items():
        value = getattr(owner, name, None)
        if "/" in name:
            continue
        if isinstance(value, nn.Parameter):  # an optimiser may hold it
            value.data.copy_(saved)
        elif type(value) in _NUMBERS:
            setattr(owner, name, saved.item())
        else:
            setattr(owner, name, saved.to(owner.device))
