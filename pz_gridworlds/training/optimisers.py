"""Adam, or Muon for the hidden layers and Adam for the rest. Both treat each member apart."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..policies.networks.layers import Dense
from ..policies.networks.network import Network, Tensors

_MUON_RATE = 5.0  # times the recipe's learning rate
_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Optimiser:
    def __init__(self, network: Network, kind: str) -> None:
        self._named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        dense = (module.weight for module in network.modules() if isinstance(module, Dense))
        width = network.spec.hidden
        square = {w for w in dense if kind == "muon" and min(w.shape[1:]) >= width}
        self._matrices = [p for p in self._named.values() if p in square]
        self._adam = torch.optim.Adam(
            [p for p in self._named.values() if p not in square], eps=1e-5, fused=True
        )
        self._momenta = {weight: torch.zeros_like(weight) for weight in self._matrices}
        self.learning_rate = 0.0

    def zero_grad(self) -> None:
        for parameter in self._named.values():
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        self._adam.param_groups[0]["lr"] = self.learning_rate
        self._adam.step()
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
                weight.sub_(direction, alpha=_MUON_RATE * self.learning_rate)

    def state_of(self, member: int) -> Tensors:
        state: Tensors = {}
        for name, parameter in self._named.items():
            parts = self._adam.state.get(parameter) or {}
            if parameter in self._momenta:
                parts = {"momentum": self._momenta[parameter]}
            state |= {
                f"{name}/{key}": t if key == "step" else t[member] for key, t in parts.items()
            }
        return state

    def restore(self, members: list[Tensors]) -> None:
        """A member that had not learnt yet has no state."""
        for name, parameter in self._named.items():
            if parameter in self._momenta:
                self._momenta[parameter] = _stacked(parameter, members, f"{name}/momentum")
            elif steps := [each[f"{name}/step"] for each in members if f"{name}/step" in each]:
                state: Any = {"step": torch.stack(steps).max().float().to(parameter.device)}
                for key in ("exp_avg", "exp_avg_sq"):
                    state[key] = _stacked(parameter, members, f"{name}/{key}")
                self._adam.state[parameter] = state


def _stacked(parameter: Tensor, members: list[Tensors], key: str) -> Tensor:
    stacked = torch.zeros_like(parameter)
    for own, saved in zip(stacked, members, strict=True):
        if key in saved:
            own.copy_(saved[key])
    return stacked


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Muon's step (Jordan et al. 2024): all singular values are brought close to one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x  # type: ignore[no-any-return]
