"""An ordinary module for one policy, as several members: a copy for each, run in turn."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...engine.definition.observations import each


class Copies(nn.ModuleList):
    """Inputs and outputs are tensors led by the members, or dicts of them.

    `build` may give a module that it keeps or has given before, since only copies are used.
    """

    def __init__(self, members: int, build: Callable[[], nn.Module]) -> None:
        super().__init__(_own_copy(build()) for _ in range(members))

    def forward(self, *inputs: Any) -> Any:
        outputs = [
            module(*(each(lambda tensor, k=member: tensor[k], given) for given in inputs))
            for member, module in enumerate(self)
        ]
        return each(lambda *tensors: torch.stack(tensors), *outputs)

    def rehearse(self, *inputs: Any) -> Any:
        """One copy's output for inputs of one member. No statistics move, and lazy layers form."""
        modes = {module: module.training for module in self.modules()}
        try:
            self.cpu().eval()
            with torch.no_grad():
                return [module(*inputs) for module in self][-1]
        finally:
            for module, mode in modes.items():
                module.training = mode


class Share(NamedTuple):
    """What a member has of one of a network's tensors: a row, or with no row all of it."""

    tensor: Tensor
    row: int | None

    def of(self, alike: Tensor) -> Tensor:
        return alike if self.row is None else alike[self.row]


def shares_of(network: nn.Module, named: Mapping[str, Tensor], member: int) -> dict[str, Share]:
    """From a network's tensors by name. The new names are the same for every member."""
    prefixes = [f"{name}." for name, each in network.named_modules() if isinstance(each, Copies)]
    shares = {}
    for name, tensor in named.items():
        if (prefix := next(filter(name.startswith, prefixes), None)) is None:
            shares[name] = Share(tensor, member)
        elif name.startswith(own := f"{prefix}{member}."):
            shares[f"{prefix}module.{name.removeprefix(own)}"] = Share(tensor, None)
    return shares


def _own_copy(module: nn.Module) -> nn.Module:
    if not isinstance(module, nn.Module):
        raise TypeError(f"it gave a {type(module).__name__}, not a torch module")
    # Torch cannot copy a tensor that a module has computed and kept, as `weight_norm` does.
    kept = (value for part in module.modules() for value in vars(part).values())
    computed = (value for value in kept if isinstance(value, Tensor) and not value.is_leaf)
    return copy.deepcopy(module, {id(value): value.detach().clone() for value in computed})
