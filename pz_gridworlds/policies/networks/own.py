"""A user's encoder or whole network: an ordinary module for one policy."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from ...engine.definition.observations import each
from ..specs import NetworkSpec, as_given
from .copies import Copies, loose_attributes, own_copy
from .layers import Dense
from .network import CentralCritic, Forward, Inputs, Network

# From the observation space to a module that gives (count, features) for a batch from it.
EncoderFactory = Callable[[spaces.Space[Any]], nn.Module]
NetworkFactory = Callable[[NetworkSpec], nn.Module]

_TRIED = 2  # observations, on which a module's shapes are checked
_MIXED = 120  # rows, to see whether they affect each other. Most teams' sizes divide it


class OwnEncoder(nn.Sequential):
    def __init__(self, members: int, spec: NetworkSpec, build: EncoderFactory) -> None:
        encoders = _copies(members, lambda: build(spec.space), spec)
        lead = (_TRIED, *encoders.team)
        shape = encoders.rehearse(_observations(spec, torch.zeros, lead)).shape
        if shape[:-1] != lead:
            wanted = ", ".join(map(str, lead))
            raise ValueError(
                f"For {_rows(lead)}, the encoder gave {tuple(shape)}, not ({wanted}, features)"
            )
        super().__init__(encoders, Dense(members, shape[-1], spec.hidden))
        self.spec = spec

    def check_rows(self) -> None:
        _check_rows(self[0], self.spec, memory_size=0)


class OwnNetwork(Network):
    """The module gives a dict of `logits`, `values` and any `features`.

    One with a `memory_size` takes its memory too, and gives the next as `memory`.
    """

    def __init__(self, spec: NetworkSpec, members: int, build: NetworkFactory) -> None:
        super().__init__(spec, members)
        self.own = _copies(members, lambda: build(spec), spec)
        self.memory_size = int(getattr(self.own[0], "memory_size", 0))
        lead = (_TRIED, *self.own.team)
        memory = [torch.zeros(*lead, self.memory_size)] if self.memory_size else []
        given = self.own.rehearse(_observations(spec, torch.zeros, lead), *memory)
        wanted = {"logits": (*lead, spec.outputs), "values": lead}
        wanted |= {"memory": (*lead, self.memory_size)} if memory else {}
        if not isinstance(given, Mapping):
            raise TypeError(f"its network must give a dict of {' and '.join(wanted)}")
        for name, shape in wanted.items():
            if (found := tuple(getattr(given.get(name), "shape", ()))) != shape:
                raise ValueError(
                    f"for {_rows(lead)}, its network's {name} are {found}, not {shape}"
                )
        if spec.state:
            self.critic = CentralCritic(
                members, spec, given.get("features", given["logits"]).shape[-1]
            )

    def check_rows(self) -> None:
        _check_rows(self.own, self.spec, self.memory_size)

    def layers(self, inputs: Inputs) -> Forward:
        outputs = self._unrolled(inputs) if self.memory_size else self.own(as_given(inputs.obs))
        features, memory = outputs.get("features", outputs["logits"]), outputs.get("memory")
        return Forward(
            outputs["logits"],
            outputs["values"],
            inputs.memory if memory is None else memory,
            features,
        )

    def _unrolled(self, inputs: Inputs) -> dict[str, Tensor]:
        memory, count, steps = inputs.memory, inputs.memory.shape[1], []
        for step, starts in enumerate(inputs.starts.unbind(1)):
            obs = {
                name: each[:, step * count : (step + 1) * count]
                for name, each in inputs.obs.items()
            }
            steps.append(self.own(as_given(obs), memory.masked_fill(starts[..., None], 0)))
            memory = steps[-1].pop("memory")
        return {name: torch.cat([s[name] for s in steps], dim=1) for name in steps[0]} | {
            "memory": memory
        }


def refuse_changing_layers(network: nn.Module, has_ratios: bool) -> None:
    """Those with which a policy would not learn as the policy that it has played."""
    for layer in network.modules():
        name = type(layer).__name__
        if isinstance(layer, _BatchNorm) and (layer.training or layer.running_mean is None):
            raise ValueError(
                f"The network's {name} does batch normalisation, so an agent's action would "
                "depend on other agents and worlds. Use LayerNorm or GroupNorm, or freeze its "
                "running statistics with .eval()."
            )
        if has_ratios and layer.training and _dropout_rate(layer):
            raise ValueError(
                f"The network's {name} has dropout, so PPO's ratios would measure that noise, "
                "and not how far the policy has moved. Set its rate to 0, or call .eval() on it."
            )


def refuse_unsaved_draws(network: nn.Module, build_again: Callable[[], nn.Module]) -> None:
    """A random tensor that no checkpoint holds would be another when the policy is loaded."""

    def loose_tensors(built: nn.Module) -> dict[str, Tensor]:
        return {
            f"{type(copies[0]).__name__}.{name}": torch.as_tensor(value)
            for copies in built.modules()
            if isinstance(copies, Copies)
            for name, value in loose_attributes(copies[0]).items()
            if (isinstance(value, Tensor) and value.is_leaf and not _is_derived(copies[0], name))
            or (isinstance(value, np.ndarray) and value.dtype.kind in "iuf")
        }

    if first := loose_tensors(network):
        for name, tensor in loose_tensors(build_again()).items():
            if not torch.allclose(tensor, first.get(name, tensor), 0, 0, equal_nan=True):
                raise ValueError(
                    f"{name} differs each time that the network is made, and no checkpoint would "
                    "hold it. Make it with register_buffer"
                )


def _is_derived(module: nn.Module, name: str) -> bool:
    """As the `weight` that `weight_norm` works out from `weight_g` and `weight_v`."""
    return any(saved.startswith(f"{name}_") for saved in module.state_dict())


def _dropout_rate(layer: nn.Module) -> float:
    if isinstance(layer, nn.RNNBase | nn.MultiheadAttention):
        return layer.dropout
    return layer.p if isinstance(layer, _DropoutNd) else 0


def _copies(members: int, build: Callable[[], nn.Module], spec: NetworkSpec) -> Copies:
    copies = Copies(members, build, spec)
    if spec.joint and not copies.team:
        raise ValueError(f"its policy is a joint one, but {type(copies[0]).__name__} is not joint")
    return copies


@torch.no_grad()
def _check_rows(copies: Any, spec: NetworkSpec, memory_size: int) -> None:
    """Change half the rows, and watch the rest. Weights are shaken, as a channel may start at 0."""
    module, lead = own_copy(copies[0]).cpu().eval(), (_MIXED, *copies.team)

    def drawn() -> list[Any]:
        obs = _observations(spec, lambda shape: torch.randint(2, shape), lead)
        return [obs, torch.rand(*lead, memory_size)] if memory_size else [obs]

    def mixed(old: Tensor, new: Tensor) -> Tensor:
        return torch.where(is_kept.view(-1, *[1] * (old.ndim - 1)), old, new)

    def outputs(inputs: list[Any]) -> list[Tensor]:
        torch.default_generator.manual_seed(0)  # for any noise of its own
        given = module(*inputs)
        tensors = given.values() if isinstance(given, Mapping) else [given]
        return [tensor[is_kept] for tensor in tensors if tensor.shape[:1] == (_MIXED,)]

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        for weight in module.parameters():
            if weight.is_floating_point():
                weight.add_(torch.randn_like(weight), alpha=0.05)
        first, is_kept = drawn(), torch.rand(_MIXED) < 0.5
        second = [each(mixed, *pair) for pair in zip(first, drawn(), strict=True)]
        pairs = zip(outputs(first), outputs(second), strict=True)
    if all(torch.allclose(*pair, rtol=1e-5, atol=1e-6, equal_nan=True) for pair in pairs):
        return
    name = type(module).__name__
    if copies.team:
        raise ValueError(
            f"In {name}, one world affects another. It gets (worlds, agents, ...), and may mix "
            "only along the second axis"
        )
    raise ValueError(
        f"In {name}, one row of a batch affects another, but a batch's rows are any agents of any "
        "worlds. For a network over a whole team, give it joint = True. It then gets (worlds, "
        "agents, ...)"
    )


def _observations(spec: NetworkSpec, fill: Callable[..., Tensor], lead: tuple[int, ...]) -> Any:
    """As the game would give them, but for their values."""
    kinds = {name: torch.from_numpy(np.zeros(0, i.dtype)).dtype for name, i in spec.inputs.items()}
    return as_given({k: fill((*lead, *i.shape)).to(kinds[k]) for k, i in spec.inputs.items()})


def _rows(lead: tuple[int, ...]) -> str:
    return f"{lead[0]} worlds of {lead[1]} agents" if lead[1:] else f"{lead[0]} observations"
