"""Adam, or Muon for the hidden layers and Adam for the rest. Both treat each member apart."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from ..policies.networks.copies import shares_of
from ..policies.networks.layers import Dense
from ..policies.networks.network import Network, Tensors

_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-5, "weight_decay": 0.0}
_ADAM |= {"amsgrad": False, "maximize": False}
_MUON_RATE = 5.0  # times the recipe's learning rate
_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Optimiser:
    def __init__(self, network: Network, kind: str) -> None:
        self._named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        dense = (module.weight for module in network.modules() if isinstance(module, Dense))
        width = network.spec.hidden
        square = {w for w in dense if kind == "muon" and min(w.shape[1:]) >= width}
        self._states: dict[Tensor, Tensors] = {
            p: _first_state(p, p in square) for p in self._named.values()
        }
        self._shares = [shares_of(network, self._named, k) for k in range(network.members)]

    @torch.no_grad()
    def step(self, learning_rate: float | Tensor, max_gradient_norm: float) -> None:
        """It uses up the gradients."""
        self._clip(max_gradient_norm)
        for_adam = []
        for weight, state in self._states.items():
            if (gradient := weight.grad) is None:
                continue
            weight.grad = None
            if "momentum" in state:
                momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
                direction = _orthogonalised(gradient.lerp(momentum, _MOMENTUM))
                if isinstance(learning_rate, Tensor):
                    weight.addcmul_(direction, learning_rate, value=-_MUON_RATE)
                else:
                    weight.sub_(direction, alpha=_MUON_RATE * learning_rate)
            else:
                for_adam.append((weight, gradient, *state.values()))
        if for_adam:
            _adam_step(for_adam, learning_rate)

    def state_of(self, member: int) -> Tensors:
        return {
            f"{name}/{key}": tensor if key == "step" else share.of(tensor)
            for name, share in self._shares[member].items()
            for key, tensor in self._states[share.tensor].items()
        }

    def restore(self, members: list[Tensors]) -> None:
        """A member that had not learnt yet may have no state."""
        for shares, saved in zip(self._shares, members, strict=True):
            for name, share in shares.items():
                for key, tensor in self._states[share.tensor].items():
                    if (old := saved.get(f"{name}/{key}")) is None:
                        continue
                    own = tensor if key == "step" else share.of(tensor)
                    if old.shape != own.shape:
                        raise ValueError(
                            f"its optimiser has no {name}/{key} shaped {(*own.shape,)}"
                        )
                    if key == "step":  # members that share a tensor share its count
                        own.clamp_(min=float(old))
                    else:
                        own.copy_(old)

    def _clip(self, most: float) -> None:
        """Each member's whole gradient is scaled down to this length, if it is longer."""
        shares = [
            (member, share.tensor.grad, share.row)
            for member, own in enumerate(self._shares)
            for share in own.values()
            if share.tensor.grad is not None
        ]
        stacked = [grad.view(len(grad), -1) for _, grad, row in shares if row == 0]
        apart = [(member, grad) for member, grad, row in shares if row is None]
        lengths = [torch.linalg.vector_norm(each, dim=1) for each in stacked]
        squares = torch.stack(lengths or [shares[0][1].new_zeros(len(self._shares))])
        squares = squares.square_().sum(dim=0)
        for member, grad in apart:
            squares[member] += torch.linalg.vector_norm(grad).square_()
        scales = (most / (squares.sqrt_() + 1e-6)).clamp_(max=1)[:, None]
        for gradient in stacked:
            gradient.mul_(scales)
        for member, grad in apart:
            grad.mul_(scales[member, 0])


def _first_state(weight: Tensor, is_muons: bool) -> Tensors:
    if is_muons:
        return {"momentum": torch.zeros_like(weight)}
    moments = {key: torch.zeros_like(weight) for key in ("exp_avg", "exp_avg_sq")}
    return moments | {"step": torch.zeros((), device=weight.device)}


def _adam_step(entries: list[tuple[Tensor, ...]], learning_rate: Any) -> None:
    """As a function, since the class `torch.optim.Adam` takes longer than its kernel does."""
    weights, gradients, means, squares, steps = map(list, zip(*entries, strict=True))
    adam(weights, gradients, means, squares, [], steps, fused=True, lr=learning_rate, **_ADAM)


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
