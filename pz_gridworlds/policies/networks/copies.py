"""An ordinary module for one policy, as several members: a copy for each, run in turn."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from ...engine.definition.observations import each
from ..specs import NetworkSpec

M = TypeVar("M", bound=nn.Module)


class Copies(nn.ModuleList):
    """Inputs and outputs are tensors led by the members, or dicts of them.

    `build` may give a module that it keeps or has given before, since only copies are used. A
    joint module gets the rows of each of the `spec`'s teams along an axis of their own.
    """

    def __init__(
        self, members: int, build: Callable[[], nn.Module], spec: NetworkSpec | None = None
    ) -> None:
        super().__init__(own_copy(build()) for _ in range(members))
        self.team: tuple[int, ...] = ()  # the size of that axis, if there is one
        if spec and is_joint(self[0]):
            if not spec.joint:
                name = type(self[0]).__name__
                raise ValueError(f"{name} has joint = True, but its policy is not a joint one")
            self.team = (spec.team_size,)

    def forward(self, *inputs: Any) -> Any:
        if self.team:
            inputs = tuple(each(lambda t: t.unflatten(1, (-1, *self.team)), own) for own in inputs)
        outputs = [
            module(*(each(lambda tensor, k=member: tensor[k], given) for given in inputs))
            for member, module in enumerate(self)
        ]
        stacked = each(lambda *tensors: torch.stack(tensors), *outputs)
        return each(lambda tensor: tensor.flatten(1, 2), stacked) if self.team else stacked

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


def is_joint(module: object) -> bool:
    """Whether it says that it is one policy for a whole team."""
    return getattr(module, "joint", False) is True


def one_member(module: M, member: int) -> M:
    """A network, or a layer, with only this member. It shares the weights, and their gradients."""
    view, own = copy.copy(module), slice(member, member + 1)
    if isinstance(module, Copies):
        view._modules = {"0": module[member]}
        return view
    view._modules = {name: one_member(part, member) for name, part in module.named_children()}
    view._parameters = {k: p[own] for k, p in module.named_parameters(recurse=False)}  # type: ignore[misc]
    view._buffers = {
        name: buffer if name in module._non_persistent_buffers_set else buffer[own]
        for name, buffer in module.named_buffers(recurse=False)
    }
    return view


def loose_attributes(module: nn.Module) -> dict[str, Any]:
    """By their dotted names, what a module and its parts hold beyond their `state_dict`."""
    loose: dict[str, Any] = {}
    usual = vars(nn.Module())
    for prefix, part in module.named_modules():
        own = {name: part._buffers[name] for name in part._non_persistent_buffers_set}
        own |= {name: value for name, value in vars(part).items() if name not in usual}
        own.pop("_flat_weights", None)  # a recurrent layer's list of its own parameters
        loose |= {f"{prefix}.{name}".lstrip("."): value for name, value in own.items()}
    return loose


def own_copy(module: M) -> M:
    if not isinstance(module, nn.Module):
        raise TypeError(f"it gave a {type(module).__name__}, not a torch module")
    # Torch cannot copy a tensor that a module has computed and kept, as `weight_norm` does.
    kept = (value for part in module.modules() for value in vars(part).values())
    computed = (value for value in kept if isinstance(value, Tensor) and not value.is_leaf)
    return copy.deepcopy(module, {id(value): value.detach().clone() for value in computed})
